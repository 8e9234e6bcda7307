#include "compiler/client/options/options.hpp"

#include <algorithm>

#include "compiler/artifact/names/name_expression.hpp"
#include "compiler/client/options/flags.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/settings.hpp"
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
void add_flag(Input& input, Flag flag) {
  const std::string& value = flag.value;
  if (flag.name == "-I" || flag.name == "-isystem") return add_root(input, value);
  if (flag.name == "-dc") flag = {"-rdc", "true", true};
  const bool is_nvccs_alone = flag.name.starts_with("-expt-") || flag.name == "-extended-lambda";
  if (flag.name == "-D") {
    const std::size_t equals = value.find('=');
    input.source.defines[value.substr(0, equals)] =
        equals == std::string::npos ? "1" : value.substr(equals + 1);
  } else if (flag.name == "-U") {
    input.source.defines.erase(value);
  } else if (flag.name == "-arch") {
    input.targets.clear();
    if (value != "native") input.targets.emplace_back(value);
  } else if (input.uses_nvcc && !flag.suits_nvcc) {
    fail<ArgumentError>(
        "'{}' is not among the flags that kjit passes to nvcc, which would run it through a shell",
        flag.text());
  } else if (input.uses_nvcc || !is_nvccs_alone) {
    if (flag.name == "-std")
      std::erase_if(input.source.flags,
                    [](const std::string& other) { return other.starts_with("-std="); });
    input.source.flags.push_back(flag.text());
  }
}

}  // namespace

bool wants_bounds_checks(const CompileOptions& options) {
  return options.check_bounds || settings::check_bounds.get();
}

Input make_input(std::string text, const std::filesystem::path& file,
                 const CompileOptions& options) {
  const bool is_file = file.is_absolute();
  Input input{.source = {.name = file.filename(),
                         .text = std::move(text),
                         .defines = options.defines,
                         .headers = options.headers,
                         .reading = options.reading},
              .roots = {is_file ? file.parent_path().string() : ""},
              .specialize = options.specialize,
              .check_bounds = wants_bounds_checks(options),
              .max_variants = options.specialize ? options.max_variants : 0,
              .strict_math = options.strict_math,
              .widen = options.widen};
  if (!is_file && !options.name.empty()) input.source.name = printable(options.name);
  for (const std::filesystem::path& folder : options.include_dirs) add_root(input, folder);
  input.uses_nvcc = options.backend == Backend::nvcc;
  for (Flag& flag : read_flags(options.flags)) add_flag(input, std::move(flag));
  if (options.strict_math) {
    std::erase_if(input.source.flags,
                  [](const std::string& flag) { return flag.starts_with("-fmad="); });
    add_flag(input, {"-fmad", "false", true});
  }
  if (options.line_info) add_flag(input, {"-lineinfo", "", true});
  for (const auto& [name, value] : input.source.defines) check_define(name, value);

  std::vector<std::string>& names = input.source.name_expressions;
  for (const std::string& expression : options.name_expressions) {
    std::string name = normalise_name_expression(expression);
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return input;
}

}  // namespace kjit
