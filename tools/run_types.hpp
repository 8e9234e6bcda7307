#pragma once

#include <kjit/dtype.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

#include "npy.hpp"

// Element types, as `kjit run` reads and prints them.
namespace tools {

/// A word that is wrong whatever the kernel and the files are.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A number type by its NumPy or C++ name, or a Vec or a Mat of one. Throws UsageError.
kjit::DType parse_type(std::string_view text);

/// With NumPy's names for numbers: `float32`, `Vec<float32, 3>`.
std::string type_text(kjit::DType type);

/// The component of a Vec or a Mat; any other type itself.
inline kjit::DType innermost(kjit::DType type) {
  return type.has_components() ? type.component() : type;
}

/// The dimensions within one element: {3} for a vec3, {2, 4} for a Mat<T, 2, 4>, and else none.
Extents inner_extents(kjit::DType type);

}  // namespace tools
