#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kjit {

/// One part of a link, of which the linker has still to make machine code.
struct UnfinishedPart {
  /// As `FlagSummary::compiled_with`.
  std::vector<std::string> flags;
  /// Else it is PTX, in which the arithmetic is settled.
  bool is_lto = false;
};

struct LinkOptions {
  /// For nvJitLink.
  std::vector<std::string> options;
  std::vector<std::string> warnings;
};

/// The linker has one set of options for all parts. Where they disagree, the stricter one wins.
LinkOptions link_options(const std::vector<UnfinishedPart>& parts);

/// Whether `link_options` makes anything of the flag with this name.
bool is_for_linker(std::string_view name);

}  // namespace kjit
