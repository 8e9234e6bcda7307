#pragma once

#include <string_view>

namespace kjit::print {

/// The CUDA definition of `kjit_NAME`, for a native or a C function that CUDA lacks; else empty.
std::string_view helper_named(std::string_view name);

}  // namespace kjit::print
