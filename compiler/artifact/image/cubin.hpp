#pragma once

#include "compiler/artifact/image/image.hpp"

namespace kjit {

/// Checks that all that the ELF headers point to lies within `bytes`, and reads the outline.
/// Throws LoadError or DecodeError.
Image read_cubin(std::string_view bytes);

}  // namespace kjit
