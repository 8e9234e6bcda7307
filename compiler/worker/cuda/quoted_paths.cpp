#include "compiler/worker/cuda/quoted_paths.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace kjit {
namespace {

void hide_quotes(std::string& path) { std::ranges::replace(path, '"', stand_in_for_quote); }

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
  hide_quotes(plain.name);
  for (std::string& option : plain.options) {
    if (option.starts_with("-I")) hide_quotes(option);
  }
  replace_in_lines(plain.text, "#line ", "\\\"", "\\177");

  Nvrtc::Output output = compile(plain);
  std::ranges::replace(output.log, stand_in_for_quote, '"');
  return output;
}

}  // namespace kjit
