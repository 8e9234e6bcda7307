#include "compiler/client/options/link_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>

namespace kjit {
namespace {

/// The last value of a flag; empty for a flag that takes none.
std::optional<std::string> value_in(const UnfinishedPart& part, std::string_view name) {
  std::optional<std::string> value;
  for (const std::string& flag : part.flags) {
    if (flag.substr(0, flag.find('=')) == name)
      value = flag.substr(std::min(flag.size(), name.size() + 1));
  }
  return value;
}

/// A choice between exact and quick arithmetic.
struct Arithmetic {
  std::string_view flag;
  std::string_view link_name;
  bool usual;
  /// What `-use_fast_math` implies. The other value is the strict one.
  bool fast;
};

constexpr auto arithmetic = std::to_array<Arithmetic>({{"-fmad", "-fma", true, true},
                                                       {"-ftz", "-ftz", false, true},
                                                       {"-prec-div", "-prec-div", true, false},
                                                       {"-prec-sqrt", "-prec-sqrt", true, false}});

void add_arithmetic(LinkOptions& link, const Arithmetic& choice,
                    const std::vector<UnfinishedPart>& parts) {
  std::set<bool> asked;
  for (const UnfinishedPart& part : parts) {
    if (!part.is_lto) continue;
    const bool implied = value_in(part, "-use_fast_math") ? choice.fast : choice.usual;
    const std::optional<std::string> value = value_in(part, choice.flag);
    asked.insert(value ? *value == "true" : implied);
  }
  if (asked.empty()) return;
  const bool chosen = asked.size() == 1 ? *asked.begin() : !choice.fast;
  if (chosen != choice.usual)
    link.options.push_back(fmt::format("{}={:d}", choice.link_name, chosen));
  if (asked.size() > 1) {
    link.warnings.push_back(
        fmt::format("the parts with -dlto differ in {0}, so the linker is given {0}={1} for all",
                    choice.flag, chosen));
  }
}

/// For a flag with a value, of which the least is kept.
void add_least(LinkOptions& link, std::string_view flag, std::string_view link_name,
               const std::vector<UnfinishedPart>& parts) {
  std::set<std::pair<std::size_t, std::string>> asked;  // Numbers sort by their length first.
  for (const UnfinishedPart& part : parts) {
    if (const auto value = value_in(part, flag)) asked.emplace(value->size(), *value);
  }
  if (asked.empty()) return;
  link.options.push_back(fmt::format("{}={}", link_name, asked.begin()->second));
  if (asked.size() > 1) {
    link.warnings.push_back(fmt::format("the parts differ in {0}, so the linker is given {0}={1}",
                                        flag, asked.begin()->second));
  }
}

}  // namespace

LinkOptions link_options(const std::vector<UnfinishedPart>& parts) {
  LinkOptions link;
  std::vector<UnfinishedPart> lto_parts = parts;
  std::erase_if(lto_parts, [](const UnfinishedPart& part) { return !part.is_lto; });
  const auto any_has = [](const std::vector<UnfinishedPart>& some, std::string_view flag) {
    return std::ranges::any_of(some, [&](const UnfinishedPart& part) {
      return value_in(part, flag).value_or("false") != "false";
    });
  };

  for (const Arithmetic& choice : arithmetic) add_arithmetic(link, choice, parts);
  add_least(link, "-maxrregcount", "-maxrregcount", parts);
  add_least(link, "-jtd", "-jump-table-density", lto_parts);
  add_least(link, "-split-compile", "-split-compile", lto_parts);
  add_least(link, "-Ofc", "-Ofc", lto_parts);
  if (any_has(parts, "-G")) {
    link.options.emplace_back("-g");
  } else if (any_has(parts, "-lineinfo")) {
    link.options.emplace_back("-lineinfo");
  }

  // A list may hold an option and then its value, so only whole lists are compared.
  std::set<std::vector<std::string>> lists;
  for (const UnfinishedPart& part : parts) {
    std::vector<std::string> list = part.flags;
    std::erase_if(list, [](const std::string& flag) { return !flag.starts_with("-Xptxas="); });
    if (lists.insert(list).second)
      link.options.insert(link.options.end(), list.begin(), list.end());
  }

  for (const char* flag : {"-extra-device-vectorization", "-device-stack-protector"}) {
    if (any_has(lto_parts, flag))
      link.warnings.push_back(fmt::format("{} is ignored with -dlto: nvJitLink refuses it", flag));
  }
  return link;
}

bool is_for_linker(std::string_view name) {
  constexpr std::array others = {
      "-use_fast_math", "-maxrregcount", "-jtd",  "-split-compile", "-Ofc", "-G",
      "-lineinfo",      "-Xptxas",       "-dlto", "-rdc",           "-dc"};
  return std::ranges::count(arithmetic, name, &Arithmetic::flag) > 0 ||
         std::ranges::count(others, name) > 0;
}

}  // namespace kjit
