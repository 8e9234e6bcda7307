#pragma once

// Tile kernels need a newer toolkit than a GPU's host may have, so they can come as a bundle.

#include <kjit/kjit.hpp>
#include <optional>

#include "tests/harness/scratch.hpp"

namespace testing_kjit {

inline bool toolkit_has_tiles() {
  const std::string version = kjit::installation().nvrtc.version;
  if (version.empty()) return false;
  const int minor = std::stoi(version.substr(version.find('.') + 1));
  return std::pair(std::stoi(version), minor) >= std::pair(13, 3);
}

/// The source `share/tile/NAME.cu` if the toolkit can compile it; else the bundle `NAME.kjb` beside
/// it, which scripts/gpu-bundle makes; else nothing.
inline std::optional<kjit::Module> tile_module(const std::string& name) {
  const std::string stem = built("share/tile/" + name);
  if (toolkit_has_tiles()) return kjit::Module::from_file(stem + ".cu");
  if (std::filesystem::exists(stem + ".kjb")) return kjit::Module::from_file(stem + ".kjb");
  return std::nullopt;
}

inline std::string why_no_tile_module(const std::string& name) {
  return "the toolkit is older than CUDA 13.3, and there is no " +
         built("share/tile/" + name + ".kjb");
}

}  // namespace testing_kjit
