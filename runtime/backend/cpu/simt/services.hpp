#pragma once

#include "compiler/artifact/convention/simt.hpp"

namespace kjit::detail {

/// What generated code calls. None throws, as the code between could not unwind.
const simt::Services& kernel_services();

}  // namespace kjit::detail
