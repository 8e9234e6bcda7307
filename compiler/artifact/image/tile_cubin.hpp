#pragma once

// Tile kernels get a cubin of their own, which cannot be linked with that of a source's ordinary
// kernels. So the binary of a source with both kinds is the two cubins, joined:
//
//   joined = ordinary cubin, tile cubin, u64 size of the tile cubin, "kjittile"
//
// Bundles store this, so it must not change.

#include <string>
#include <string_view>

#include "compiler/artifact/image/image.hpp"

namespace kjit {

/// Either may be empty.
struct Cubins {
  std::string_view ordinary;
  std::string_view tile;
};

std::string join_cubins(const Cubins& cubins);

/// Takes a lone cubin of either kind too. Throws LoadError.
Cubins split_cubins(std::string_view bytes);

/// One image of all that a lone or joined cubin holds. Throws DecodeError or LoadError.
Image read_cubins(std::string_view bytes);

/// Adds the kernels and variables of `more`.
void add_contents(Image& image, const Image& more);

}  // namespace kjit
