#pragma once

#include <memory>

#include "runtime/backend/cuda/cuda_device.hpp"

namespace kjit::detail {

std::unique_ptr<Queue> make_cuda_queue(CudaDevice& device, int priority);

/// Throws ArgumentError for a stream of another context.
std::unique_ptr<Queue> wrap_cuda_queue(CudaDevice& device, CUstream stream);

std::unique_ptr<Marker> make_cuda_marker(Context& context, bool timing);

}  // namespace kjit::detail
