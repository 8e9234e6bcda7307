#pragma once

#include <map>

#include "compiler/artifact/image/image.hpp"

namespace kjit {

/// Checks that all that the ELF headers point to lies within `bytes`, and reads the outline.
/// Throws LoadError or DecodeError.
Image read_cubin(std::string_view bytes);

/// What launches must satisfy, by each kernel's symbol. It is much quicker than `read_cubin`, as it
/// reads no symbol table. Throws DecodeError too.
std::map<std::string, LaunchDemands> demands_in_cubin(std::string_view bytes);

/// The release of CUDA that made it, 13000 for 13.0; 0 if it does not say. Throws DecodeError too.
int release_of_cubin(std::string_view bytes);

}  // namespace kjit
