#include "compiler/worker/cuda/quoted_paths.hpp"

#include <algorithm>
#include <set>

#include "support/text.hpp"

namespace kjit {
namespace {

/// Adds the parts of the path that it changes to `changed`.
void hide_quotes(std::string& path, std::set<std::string>& changed) {
  std::ranges::replace(path, '"', stand_in_for_quote);
  for (const std::string_view part : split(path, '/')) {
    if (part.find(stand_in_for_quote) != std::string_view::npos) changed.emplace(part);
  }
}

void replace_in_lines(std::string& text, std::string_view start, std::string_view from,
                      std::string_view to) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    lines.emplace_back(line);
    if (line.starts_with(start)) replace_all(lines.back(), from, to);
  }
  text = join(lines, "\n");
}

}  // namespace

Nvrtc::Output compile_at_any_path(const Nvrtc::Input& input,
                                  FunctionRef<Nvrtc::Output(const Nvrtc::Input&)> compile) {
  if (std::ranges::none_of(input.options, [](const std::string& option) {
        return option == "-lineinfo" || option == "-G";
      }))
    return compile(input);
  Nvrtc::Input plain = input;
  std::set<std::string> changed;
  hide_quotes(plain.name, changed);
  for (std::string& option : plain.options) {
    if (option.starts_with("-I")) hide_quotes(option, changed);
  }
  replace_in_lines(plain.text, "#line ", "\\\"", "\\177");

  Nvrtc::Output output = compile(plain);
  const bool is_ptx = output.binary == output.ptx;
  std::ranges::replace(output.log, stand_in_for_quote, '"');
  replace_in_lines(output.ptx, "\t.file", "\\177", "\\042");
  if (is_ptx) output.binary = output.ptx;
  for (const std::string& part : changed) {
    std::string real = part;
    std::ranges::replace(real, stand_in_for_quote, '"');
    replace_all(output.binary, part, real);
  }
  return output;
}

}  // namespace kjit
