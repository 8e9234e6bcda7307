#include "compiler/worker/reading/stand_ins.hpp"

#include <fmt/core.h>

#include <array>
#include <span>
#include <unordered_map>

#include "support/embedded_file.hpp"
#include "support/text.hpp"

namespace kjit {

std::span<const EmbeddedFile> embedded_headers();

namespace reading {
namespace {

constexpr std::string_view embedded_prefix = "cuda/";

/// Each of their macros and global typedefs has a line of its own, which `yield_to` relies on.
constexpr std::array<std::string_view, 12> c_headers = {
    "cstddef", "cstdint", "cmath",     "cfloat", "climits",     "cstdlib",
    "cstring", "cstdio",  "cinttypes", "ctime",  "sys/types.h", "kjit_gnu.h"};

/// Other headers include these, and use their names.
constexpr std::array<std::string_view, 5> basic_headers = {"limits", "type_traits", "utility",
                                                           "algorithm", "iterator"};

std::string_view text_of(std::string_view header) {
  for (const EmbeddedFile& file : embedded_headers()) {
    if (file.name.starts_with(embedded_prefix) &&
        file.name.substr(embedded_prefix.size()) == header)
      return file.bytes;
  }
  return {};
}

std::string yielded(std::string_view line, const OwnNames& names) {
  if (line.starts_with("#define ")) {
    const std::string_view rest = line.substr(line.find(' ') + 1);
    if (names.declared.contains(rest.substr(0, rest.find(' ')))) return {};
  } else if (line.starts_with("typedef ") && line.ends_with(';')) {
    const std::string_view name =
        line.substr(line.rfind(' ') + 1, line.size() - line.rfind(' ') - 2);
    if (const auto own = names.typedefs.find(name); own != names.typedefs.end())
      return fmt::format("typedef {} {};", own->second, name);
    if (names.global.contains(name)) return {};
  }
  // These are declared in `std` itself, so that a source can specialise them.
  if (line.starts_with("__KJIT_OPEN(") &&
      names.in_std.contains(line.substr(line.find('(') + 1, line.find(',') - line.find('(') - 1)))
    return {};
  if (line.starts_with("template <class __T> class numeric_limits") &&
      names.in_std.contains("numeric_limits"))
    return {};
  return std::string(line);
}

}  // namespace

Names names_in_stand_in(std::string_view header) {
  Names names;
  for (std::string_view line : split(text_of(header), '\n')) {
    line = trimmed(line.substr(0, line.find("//")));
    if (line.starts_with("#include") || line.starts_with("#if")) continue;
    for (std::size_t start = 0, end = 0; start < line.size(); start = end + 1) {
      for (end = start; end < line.size() && is_identifier_character(line[end]);) ++end;
      const bool is_used = start >= 2 && line.substr(start - 2, 2) == "::" &&
                           !(line.starts_with("using ::") && line.substr(end) == ";");
      if (end > start && !is_used) names.insert(line.substr(start, end - start));
    }
  }
  return names;
}

std::string stand_in_folder() { return std::string(SourceFiles::builtin_folder) + "/cuda"; }

bool is_host_header(std::string_view path) {
  const std::string folder = stand_in_folder() + '/';
  return path.starts_with(folder) &&
         text_of(path.substr(folder.size())).find_first_not_of('\n') == std::string_view::npos;
}

bool is_c_header(std::string_view header) {
  return std::ranges::find(c_headers, header) != c_headers.end();
}

std::string_view supplier_of(std::string_view name) {
  static const auto suppliers = [] {
    std::unordered_map<std::string_view, std::string_view> all;
    const auto add = [&](std::string_view header) {
      for (const std::string_view each : names_in_stand_in(header)) all.emplace(each, header);
    };
    std::ranges::for_each(c_headers, add);
    std::ranges::for_each(basic_headers, add);
    for (const EmbeddedFile& file : embedded_headers()) {
      const std::string_view header = file.name.substr(embedded_prefix.size());
      if (file.name.starts_with(embedded_prefix) &&
          header.find_first_of("./") == std::string_view::npos)
        add(header);
    }
    return all;
  }();
  const auto found = suppliers.find(name);
  return found != suppliers.end() ? found->second : std::string_view();
}

bool is_thrust_algorithm(std::string_view name) {
  static const Names names = names_in_stand_in("kjit_thrust.h");
  return names.contains(name);
}

void yield_to(const OwnNames& names, SourceFiles& files) {
  const auto yield = [&](std::string_view header) {
    const std::string path = fmt::format("{}/{}", stand_in_folder(), header);
    std::vector<std::string> lines;
    for (const std::string_view line : split(text_of(header), '\n'))
      lines.push_back(yielded(line, names));
    files.replace(path, join(lines, "\n"));
  };
  std::ranges::for_each(c_headers, yield);
  for (const char* header : {"limits", "type_traits"}) yield(header);
}

}  // namespace reading
}  // namespace kjit
