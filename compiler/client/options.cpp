#include "compiler/client/options.hpp"

#include <algorithm>

#include "compiler/artifact/name_expression.hpp"
#include "support/config.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

bool is_one_line(std::string_view text) {
  return text.find_first_of(std::string_view("\n\r\0", 3)) == std::string_view::npos;
}

void check_define(const std::string& name, const std::string& value) {
  const auto rest = std::ranges::find_if_not(name, is_identifier_character);
  const bool has_parameters = rest != name.end() && *rest == '(' && name.ends_with(')') &&
                              name.find('=') == std::string::npos;
  if (rest == name.begin() || (name[0] >= '0' && name[0] <= '9') ||
      (rest != name.end() && !has_parameters) || !is_one_line(name)) {
    fail<ArgumentError>("'{}' is not a macro's name", printable(name));
  }
  if (!is_one_line(value) || value.ends_with('\\')) {
    fail<ArgumentError>(
        "the value of the macro {} must be one line; put longer text in CompileOptions::headers",
        name);
  }
}

void add_root(Input& input, const std::filesystem::path& folder) {
  if (folder.empty() || !is_one_line(folder.native()))
    fail<ArgumentError>("'{}' is not an include folder", printable(folder.native()));
  input.roots.push_back(anchored(folder));
}

/// Takes out the flags that every compiler needs, and that the cache must understand.
void add_flags(Input& input, const std::vector<std::string>& flags) {
  for (const std::string& flag : flags) {
    if (!is_one_line(flag)) fail<ArgumentError>("'{}' is not a compiler flag", printable(flag));
    if (flag.starts_with("-I")) {
      add_root(input, flag.substr(2));
    } else if (flag.starts_with("-D")) {
      const std::size_t equals = flag.find('=');
      input.source.defines[flag.substr(2, equals - 2)] =
          equals == std::string::npos ? "1" : flag.substr(equals + 1);
    } else {
      input.source.flags.push_back(flag);
    }
  }
}

}  // namespace

Input make_input(std::string text, const std::filesystem::path& file,
                 const CompileOptions& options) {
  const bool is_file = file.is_absolute();
  Input input{.source = {.name = file.filename(),
                         .text = std::move(text),
                         .defines = options.defines,
                         .headers = options.headers},
              .roots = {is_file ? file.parent_path().string() : ""},
              .specialize = options.specialize};
  if (!is_file && !options.name.empty()) input.source.name = printable(options.name);
  for (const std::filesystem::path& folder : options.include_dirs) add_root(input, folder);
  add_flags(input, options.flags);
  for (const auto& [name, value] : input.source.defines) check_define(name, value);

  std::vector<std::string>& names = input.source.name_expressions;
  for (const std::string& expression : options.name_expressions) {
    std::string name = normalise_name_expression(expression);
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return input;
}

}  // namespace kjit
