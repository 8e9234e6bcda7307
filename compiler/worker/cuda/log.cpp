#include "compiler/worker/cuda/log.hpp"

#include <charconv>
#include <optional>

#include "compiler/artifact/protocol/diagnostic.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

constexpr std::string_view name_map = "__nv_name_map";

struct Heading {
  std::string path;
  int line = 0;
  bool is_error = false;
  std::string message;
};

/// Reads `PATH(LINE): SEVERITY: MESSAGE`.
std::optional<Heading> read_heading(std::string_view text) {
  for (const std::string_view severity :
       {"): error", "): catastrophic error", "): warning", "): remark"}) {
    const std::size_t close = text.find(severity);
    if (close == std::string_view::npos || text.starts_with(' ')) continue;
    const std::size_t open = text.rfind('(', close);
    const std::size_t colon = text.find(": ", close + severity.size());
    if (open == std::string_view::npos || colon == std::string_view::npos) continue;
    Heading heading{.path = std::string(text.substr(0, open)),
                    .is_error = severity.ends_with("error"),
                    .message = std::string(text.substr(colon + 2))};
    std::from_chars(&text[open + 1], &text[close], heading.line);
    return heading;
  }
  return std::nullopt;
}

bool is_caret(std::string_view line) {
  return line.ends_with('^') && line.find_first_not_of(" \t") == line.size() - 1;
}

}  // namespace

Diagnostics read_log(const std::string& log, SourceFiles& files) {
  using Severity = Diagnostic::Severity;
  Diagnostics result;
  const std::vector<std::string_view> lines = split(log, '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    std::optional<Heading> heading = read_heading(lines[i]);
    if (!heading) {
      if (!lines[i].empty())
        result.all.push_back(
            {.message = SourceFiles::without_virtual_folders(std::string(lines[i]))});
      continue;
    }
    // Further lines of the message come next, then the source line indented by two, and a caret.
    std::size_t caret = i + 1;
    while (caret < lines.size() && lines[caret].starts_with(' ') && !is_caret(lines[caret]))
      ++caret;
    SourceLocation where{.file = heading->path, .line = heading->line};
    if (caret < lines.size() && caret >= i + 2 && is_caret(lines[caret])) {
      for (++i; i + 1 < caret; ++i) heading->message.append("\n").append(lines[i]);
      where.source_line =
          lines[caret - 1].substr(std::min<std::size_t>(2, lines[caret - 1].size()));
      where.column = static_cast<int>(lines[caret].size()) - 2;
      i = caret;
    }
    const bool in_name_map = heading->path == name_map;
    if (in_name_map) {
      where = {.file = std::string(name_expression_file)};
    } else if (heading->path == files.main_path() || files.record().contains(heading->path) ||
               SourceFiles::is_virtual(heading->path)) {
      if (const std::string* text = files.find(heading->path))
        where.source_line = line_of(*text, where.line);
    }
    where.file = SourceFiles::without_virtual_folders(where.file);
    result.all.push_back({heading->is_error ? Severity::error : Severity::warning,
                          SourceFiles::without_virtual_folders(heading->message), where,
                          in_name_map});
  }
  return result;
}

}  // namespace kjit
