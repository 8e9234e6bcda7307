#include "compiler/client/options/flags.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

enum class Use { both, nvrtc, nvcc_habit, refused };

struct Known {
  std::string_view name;
  std::string_view long_name;
  bool has_value;
  Use use = Use::both;
};

constexpr auto known_flags = std::to_array<Known>({
    {"-D", "--define-macro", true},
    {"-U", "--undefine-macro", true},
    {"-I", "--include-path", true},
    {"-isystem", "--system-include", true},
    {"-include", "--pre-include", true, Use::nvrtc},
    {"-arch", "--gpu-architecture", true},
    {"-std", "--std", true},
    {"-use_fast_math", "--use_fast_math", false},
    {"-fmad", "--fmad", true},
    {"-ftz", "--ftz", true},
    {"-prec-div", "--prec-div", true},
    {"-prec-sqrt", "--prec-sqrt", true},
    {"-maxrregcount", "--maxrregcount", true},
    {"-lineinfo", "--generate-line-info", false},
    {"-G", "--device-debug", false},
    {"-dopt", "--dopt", true},
    {"-rdc", "--relocatable-device-code", true},
    {"-dc", "--device-c", false},
    {"-dlto", "--dlink-time-opt", false, Use::nvrtc},
    {"-restrict", "--restrict", false},
    {"-extra-device-vectorization", "--extra-device-vectorization", false},
    {"-w", "--disable-warnings", false},
    {"-diag-suppress", "--diag-suppress", true},
    {"-Xptxas", "--ptxas-options", true, Use::nvrtc},
    {"-expt-relaxed-constexpr", "--expt-relaxed-constexpr", false},
    {"-extended-lambda", "--extended-lambda", false},
    {"-expt-extended-lambda", "--expt-extended-lambda", false},
    {"-O", "--optimize", true, Use::nvcc_habit},
    {"-g", "--debug", false, Use::nvcc_habit},
    {"-m64", "--machine=64", false, Use::nvcc_habit},
    {"-Wall", "-Wextra", false, Use::nvcc_habit},
    {"-Wno-deprecated-gpu-targets", "--Wno-deprecated-gpu-targets", false, Use::nvcc_habit},
    {"-Xcompiler", "--compiler-options", true, Use::nvcc_habit},
    {"-gencode", "--generate-code", true, Use::nvcc_habit},
    // These read or write files behind the cache's back.
    {"-pch", "--pch", false, Use::refused},
    {"-use-pch", "--use-pch", true, Use::refused},
    {"-create-pch", "--create-pch", true, Use::refused},
});

/// What follows the flag's name in `item`; nothing if it is another flag.
std::optional<std::string_view> match(const Known& flag, std::string_view item) {
  for (const std::string_view name : {flag.long_name, flag.name}) {
    if (!item.starts_with(name)) continue;
    const std::string_view rest = item.substr(name.size());
    if (rest.empty()) return rest;
    if (flag.has_value && (rest[0] == '=' || rest[0] == ' ')) return trimmed(rest.substr(1));
    if (flag.has_value && name.size() == 2 && !item.starts_with("-Ofc")) return rest;
  }
  return std::nullopt;
}

bool is_plain_word(std::string_view value) {
  return std::ranges::all_of(
      value, [](char c) { return (c > 0 && is_identifier_character(c)) || c == '+' || c == ','; });
}

}  // namespace

std::vector<Flag> read_flags(const std::vector<std::string>& items) {
  std::vector<Flag> flags;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (printable(items[i]) != items[i])
      fail<ArgumentError>("'{}' is not a compiler flag", printable(items[i]));
    const std::string_view item = trimmed(items[i]);
    const auto* known = std::ranges::find_if(
        known_flags, [&](const Known& flag) { return match(flag, item).has_value(); });
    if (known == known_flags.end()) {
      if (!item.empty()) flags.push_back({std::string(item)});
      continue;
    }
    if (known->use == Use::refused)
      fail<ArgumentError>(
          "{} cannot be used: NVRTC's precompiled headers serve stale code after an edit", item);
    std::string value(*match(*known, item));
    if (known->has_value && value.empty()) {
      if (++i == items.size()) fail<ArgumentError>("the flag {} needs a value", item);
      value = items[i];
    }
    if (known->use != Use::nvcc_habit)
      flags.push_back(
          {std::string(known->name), value, known->use == Use::both && is_plain_word(value)});
  }
  return flags;
}

}  // namespace kjit
