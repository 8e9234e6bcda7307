#pragma once

#include <memory>
#include <string>

#include "compiler/artifact/image/tile_cubin.hpp"
#include "runtime/backend/backend.hpp"
#include "runtime/backend/cuda/context.hpp"

namespace kjit::detail {

/// Loads a binary that has tile kernels, and perhaps ordinary ones too. Throws LoadError.
std::unique_ptr<Library> load_tile_library(Context& context, const Cubins& cubins,
                                           const std::string& name);

}  // namespace kjit::detail
