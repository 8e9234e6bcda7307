#include "compiler/client/options/flag_summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/artifact/target.hpp"
#include "support/text.hpp"

namespace kjit {

bool FlagSummary::is_relocatable() const {
  return std::ranges::any_of(compiled_with, [](const std::string& flag) {
    return flag == "-rdc=true" || flag == "-dlto";
  });
}

std::vector<std::string> FlagSummary::warnings_for(const Target& target,
                                                   const std::vector<Target>& fixed,
                                                   bool is_linked) const {
  std::vector<std::string> all = warnings;
  if (!target.is_cuda()) return all;
  const auto is_followed = [&](const Target& asked) {
    return as_kind(asked, target.kind()) == target;
  };
  if (std::ranges::none_of(fixed, is_followed) && std::ranges::none_of(offered, is_followed)) {
    if (!fixed.empty()) {
      all.push_back(fmt::format("-arch={} is ignored, as the target is {}", fixed.front().name(),
                                target.name()));
    }
    if (!offered.empty()) {
      all.push_back(fmt::format(
          "-gencode is ignored, as none of its targets ({}) suits both {} and this NVRTC",
          join(names_of(offered)), target.name()));
    }
  }
  if (target.kind() != Target::Kind::ptx || is_linked) return all;
  for (const std::string& flag : compiled_with) {
    if (flag.starts_with("-maxrregcount=") || flag.starts_with("-Xptxas=")) {
      all.push_back(
          fmt::format("{} is ignored, as the target {} is PTX, which the driver assembles", flag,
                      target.name()));
    }
  }
  return all;
}

}  // namespace kjit
