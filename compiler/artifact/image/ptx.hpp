#pragma once

#include "compiler/artifact/image/image.hpp"

namespace kjit {

/// Whether it starts, after any comments and line markers, with a `.version` directive.
bool looks_like_ptx(std::string_view text);

/// Reads the directives outside function bodies. Throws LoadError if `text` is not whole PTX.
Image read_ptx(std::string_view text);

/// Whether anything in the PTX but its declaration names that variable.
bool uses_variable(std::string_view ptx, std::string_view symbol);

}  // namespace kjit
