#pragma once

#include <memory>
#include <string>

#include "runtime/stream/resource.hpp"

namespace kjit::detail {

/// What each launch of a kernel claims. It keeps `code` until they have all run, and lets the error
/// for a lost context name the kernels that had not.
std::shared_ptr<Resource> track_kernel(DeviceState& device, std::string name,
                                       std::shared_ptr<const void> code);

}  // namespace kjit::detail
