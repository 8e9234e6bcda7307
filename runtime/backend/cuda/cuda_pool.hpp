#pragma once

#include <memory>

#include "runtime/backend/backend.hpp"
#include "runtime/backend/cuda/context.hpp"

namespace kjit::detail {

/// A pool of kjit's own: the device's default pool is shared with the rest of the process, whose
/// settings are not ours to change.
std::unique_ptr<Pool> make_cuda_pool(Context& context);

}  // namespace kjit::detail
