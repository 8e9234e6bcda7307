#pragma once

#include <string>
#include <vector>

#include "kjit/target.hpp"

namespace kjit {

/// A compiler option, whichever way it was spelled.
struct Flag {
  /// NVRTC's short name, such as `-maxrregcount`; for one that kjit does not know, the name given.
  std::string name;
  std::string value;
  /// Whether nvcc takes it, and a shell would find nothing special in it.
  bool suits_nvcc = false;
  bool suits_nvrtc = true;

  std::string text() const { return value.empty() ? name : name + '=' + value; }
};

struct Flags {
  /// `-Xptxas` comes once for each option in its list.
  std::vector<Flag> kept;
  /// What the `-gencode` entries ask for.
  std::vector<Target> offered;
  /// One for each flag that was left out, and that could have changed device code.
  std::vector<std::string> warnings;
};

/// Reads options in each spelling that NVRTC or nvcc takes. Those that concern only the host, such
/// as `-O3`, are left out. Throws ArgumentError.
Flags read_flags(const std::vector<std::string>& items);

}  // namespace kjit
