#pragma once

#include <set>
#include <string>
#include <string_view>

namespace kjit {

/// What Tile IR, NVRTC's output for tile code, tells and its cubin does not.
struct TileIr {
  bool has_kernels = false;
  /// The symbols of its variables that cannot be written. Each `constexpr` variable is one.
  std::set<std::string> constants;
};

/// IR in a later format is taken to have kernels and no constants.
TileIr read_tile_ir(std::string_view bytes);

}  // namespace kjit
