#include "compiler/client/options/options.hpp"

#include <algorithm>

#include "compiler/artifact/names/name_expression.hpp"
#include "compiler/client/options/flags.hpp"
#include "compiler/client/options/link_options.hpp"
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

void undefine(Source& source, std::string_view name) {
  if (name.empty() || !std::ranges::all_of(name, is_identifier_character) ||
      (name[0] >= '0' && name[0] <= '9'))
    fail<ArgumentError>("-U: '{}' is not a macro's name", name);
  const bool was_users = std::erase_if(source.defines, [&](const auto& define) {
                           return define.first.substr(0, define.first.find('(')) == name;
                         }) > 0;
  const bool may_be_compilers = !was_users || name.starts_with("__");
  if (may_be_compilers && std::ranges::count(source.undefines, name) == 0)
    source.undefines.emplace_back(name);
}

void drop_flags(Source& source, std::string_view prefix) {
  std::erase_if(source.flags, [&](const std::string& flag) { return flag.starts_with(prefix); });
}

/// Takes out the flags that every compiler needs, and that the cache must understand.
void add_flag(Input& input, Flag flag) {
  const std::string& value = flag.value;
  if (flag.name == "-I" || flag.name == "-isystem") return add_root(input, value);
  if (flag.name == "-dc" || flag.name == "-dw")
    flag = {"-rdc", flag.name == "-dc" ? "true" : "false", true};
  if (flag.name == "-D") {
    const std::size_t equals = value.find('=');
    input.source.defines[value.substr(0, equals)] =
        equals == std::string::npos ? "1" : value.substr(equals + 1);
  } else if (flag.name == "-U") {
    for (const std::string_view name : split(value, ',')) undefine(input.source, name);
  } else if (flag.name == "-arch") {
    input.targets.clear();
    if (value != "native") input.targets.emplace_back(value);
  } else if (input.uses_nvcc && !flag.suits_nvcc) {
    fail<ArgumentError>(
        "'{}' is not among the flags that kjit passes to nvcc, which would run it through a shell",
        flag.text());
  } else if (input.uses_nvcc || flag.suits_nvrtc) {
    if (flag.name == "-std" || flag.name == "-rdc") drop_flags(input.source, flag.name + '=');
    if (flag.text() != "-rdc=false") input.source.flags.push_back(flag.text());
  }
}

}  // namespace

Checks wanted_checks(const CompileOptions& options) {
  const Checks for_all = settings::checks.get();
  return {options.checks.bounds || for_all.bounds || options.check_bounds ||
              settings::check_bounds.get(),
          options.checks.races || for_all.races, options.checks.nan || for_all.nan};
}

std::string names_of(const Checks& checks) {
  std::vector<std::string> names;
  if (checks.bounds) names.emplace_back("bounds");
  if (checks.races) names.emplace_back("races");
  if (checks.nan) names.emplace_back("nan");
  return join(names, ",");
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
              .checks = wanted_checks(options),
              .is_for_debugger = options.debug,
              .runs_gpu_code_on_cpu = settings::gpu_code_on_cpu.get(),
              .max_variants = options.specialize ? options.max_variants : 0,
              .strict_math = options.strict_math,
              .widen = options.widen};
  if (!is_file && !options.name.empty()) input.source.name = printable(options.name);
  for (const std::filesystem::path& folder : options.include_dirs) add_root(input, folder);
  input.uses_nvcc = options.backend == Backend::nvcc;
  Flags flags = read_flags(options.flags);
  for (Flag& flag : flags.kept) add_flag(input, std::move(flag));
  if (options.strict_math) {
    drop_flags(input.source, "-fmad=");
    add_flag(input, {"-fmad", "false", true});
  }
  if (options.line_info || options.debug) add_flag(input, {"-lineinfo", "", true});
  input.flags = {std::move(flags.offered), input.source.flags, std::move(flags.warnings)};
  for (const auto& [name, value] : input.source.defines) check_define(name, value);

  std::vector<std::string>& names = input.source.name_expressions;
  for (const std::string& expression : options.name_expressions) {
    std::string name = normalise_name_expression(expression);
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return input;
}

Input suit_to_dialect(Input input) {
  std::erase_if(input.source.flags, [&](const std::string& flag) {
    const bool is_standard = flag.starts_with("-std=");
    if (!is_standard && flag != "-dlto" && !flag.starts_with("-include=")) return false;
    if (flag != "-std=c++20") {
      input.flags.warnings.push_back(
          fmt::format("{} is ignored: {}", flag,
                      is_standard ? "the dialect is always C++20" : "it is only for plain CUDA"));
    }
    return true;
  });
  input.flags.compiled_with = input.source.flags;
  std::erase(input.flags.compiled_with, "-rdc=true");  // No kernel of the dialect is linked.
  return input;
}

FlagSummary flags_for_prebuilt(const CompileOptions& options, bool has_lto) {
  FlagSummary summary;
  std::vector<std::string> ignored;
  try {
    Flags flags = read_flags(options.flags);
    if (options.strict_math && has_lto) flags.kept.push_back({"-fmad", "false"});
    for (const Flag& flag : flags.kept) {
      const bool is_linkers = has_lto && is_for_linker(flag.name);
      if (flag.suits_nvrtc) (is_linkers ? summary.compiled_with : ignored).push_back(flag.text());
    }
    if (!flags.offered.empty()) ignored.emplace_back("-gencode");
    summary.warnings = std::move(flags.warnings);
  } catch (const ArgumentError&) {
    ignored = options.flags;
  }
  if (!ignored.empty()) {
    summary.warnings.push_back("it is already compiled, so these flags are ignored: " +
                               printable(join(ignored, " ")));
  }
  return summary;
}

}  // namespace kjit
