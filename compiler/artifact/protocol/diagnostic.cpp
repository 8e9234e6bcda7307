#include "compiler/artifact/protocol/diagnostic.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

namespace kjit {
namespace {

std::string without_last_break(std::string text) {
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

SourceLocation place_of(const Diagnostic* error) {
  return error != nullptr ? error->where : SourceLocation();
}

}  // namespace

std::string Diagnostic::text() const {
  if (severity == Severity::verbatim) return without_last_break(message) + '\n';
  constexpr std::array names = {"error", "warning", "note"};
  std::string text = where.file;
  if (where.line > 0) text += fmt::format(":{}", where.line);
  if (where.line > 0 && where.column > 0) text += fmt::format(":{}", where.column);
  text += fmt::format("{}{}: {}\n", text.empty() ? "" : ": ",
                      names.at(static_cast<std::size_t>(severity)), message);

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

const Diagnostic* Diagnostics::first_error() const {
  const auto found = std::ranges::find(all, Diagnostic::Severity::error, &Diagnostic::severity);
  return found != all.end() ? &*found : nullptr;
}

bool Diagnostics::blames_name_expression() const {
  return first_error() != nullptr && first_error()->is_in_name_expression;
}

std::string Diagnostics::text() const {
  std::string text;
  for (const Diagnostic& each : all) text += each.text();
  return text;
}

CompileFailure::CompileFailure(Diagnostics diagnostics)
    : CompileError(without_last_break(diagnostics.text()), place_of(diagnostics.first_error())),
      diagnostics_(std::make_shared<const Diagnostics>(std::move(diagnostics))) {}

}  // namespace kjit
