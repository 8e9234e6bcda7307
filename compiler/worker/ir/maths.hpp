#pragma once

#include "compiler/worker/ir/ir.hpp"

// The functions of the C library that both devices have.
namespace kjit::ir {

/// Whether it is one of <cmath>'s, for float or for double.
bool is_maths_function(StringRef name);

/// The function for double that a maths intrinsic stands for; empty for other intrinsics.
StringRef maths_function_of(Intrinsic::ID intrinsic);

/// Whether a kernel may call it, though its source does not define it.
bool is_c_function(StringRef name);

/// Gives each maths call one form, however it was written. One whose result is exact becomes an
/// intrinsic, which LLVM may fold. Any other is a call by name, which only the device evaluates, so
/// that an argument gives the same result whether or not it is a constant.
void normalise_maths(Function& function);

}  // namespace kjit::ir
