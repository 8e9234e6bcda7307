#pragma once

// Without -enable-tile, NVRTC takes a tile kernel for some other kind of function. This makes one
// fail the compile instead, and look for a file, which tile.cpp notices.
#undef __tile_global__
#define __tile_global__ __has_include("/<kjit>/tile-kernel")
