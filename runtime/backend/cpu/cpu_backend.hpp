#pragma once

#include <memory>

#include "runtime/backend/backend.hpp"

namespace kjit::detail {

std::unique_ptr<DeviceBackend> make_cpu_backend();

}  // namespace kjit::detail
