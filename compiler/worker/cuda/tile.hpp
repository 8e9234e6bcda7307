#pragma once

// NVIDIA's tile C++. NVRTC turns it into Tile IR, and the program tileiras turns that into a cubin.

#include "compiler/artifact/image/image.hpp"
#include "compiler/worker/cuda/nvrtc.hpp"
#include "support/function_ref.hpp"

namespace kjit {

/// Calls `compile`, which must run NVRTC under FileHooks. If the preprocessor meets a tile kernel
/// or `cuda_tile.h`, calls it again with tile C++ enabled. The output's `binary` then holds the
/// tile kernels too, and its `ptx` only the ordinary ones.
///
/// Throws CompileError if there is a tile kernel that the toolkit or the target cannot take.
Nvrtc::Output compile_with_tiles(const Request& request, Nvrtc::Input input,
                                 FunctionRef<Nvrtc::Output(const Nvrtc::Input&)> compile);

/// The tile kernels of such an output, and those of their variables that can be written.
Image tile_code_of(const Nvrtc::Output& output);

}  // namespace kjit
