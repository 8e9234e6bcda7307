#pragma once

#include <string>
#include <vector>

namespace kjit {

/// A compiler option, whichever way it was spelled.
struct Flag {
  /// NVRTC's short name, such as `-maxrregcount`; for one that kjit does not know, its whole text.
  std::string name;
  std::string value;
  /// Whether it is one of those that nvcc may be given.
  bool suits_nvcc = false;

  std::string text() const { return value.empty() ? name : name + '=' + value; }
};

/// Reads options in each spelling that NVRTC takes: short or long, with the value attached, after
/// `=` or a space, or in the next item. nvcc habits that mean nothing here, such as `-O3`, are
/// dropped. Throws ArgumentError.
std::vector<Flag> read_flags(const std::vector<std::string>& items);

}  // namespace kjit
