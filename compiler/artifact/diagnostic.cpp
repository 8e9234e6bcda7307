#include "compiler/artifact/diagnostic.hpp"

#include <fmt/core.h>

namespace kjit {

std::string format_diagnostic(const SourceLocation& where, std::string_view severity,
                              std::string_view message) {
  std::string text = where.file;
  if (where.line > 0) text += fmt::format(":{}", where.line);
  if (where.line > 0 && where.column > 0) text += fmt::format(":{}", where.column);
  text += fmt::format("{}{}: {}\n", text.empty() ? "" : ": ", severity, message);

  constexpr std::size_t longest_shown = 1000;  // Generated sources can be one enormous line.
  if (where.source_line.empty() || where.source_line.size() > longest_shown) return text;
  text += fmt::format("{:5} | {}\n", where.line, where.source_line);
  if (where.column <= 0) return text;
  text += "      | ";
  for (const char c : where.source_line.substr(0, static_cast<std::size_t>(where.column - 1))) {
    const bool continues_a_character = (static_cast<unsigned char>(c) & 0xc0U) == 0x80U;
    if (!continues_a_character) text += c == '\t' ? '\t' : ' ';
  }
  return text + "^\n";
}

}  // namespace kjit
