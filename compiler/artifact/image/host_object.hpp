#pragma once

// The device code in what `nvcc -c` and `ar` make. The readers throw LoadError or DecodeError.

#include "compiler/artifact/image/image.hpp"

namespace kjit {

/// Whether it is an ELF object file for a host's processor.
bool is_host_object(std::string_view bytes);

/// A unit for each fatbin in it.
std::vector<CodeUnit> read_host_object(std::string_view bytes);

/// One unit, which the linker takes whole.
CodeUnit read_archive(std::string_view bytes);

}  // namespace kjit
