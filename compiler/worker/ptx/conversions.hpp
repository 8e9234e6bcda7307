#pragma once

#include "compiler/worker/ptx/instruction.hpp"

namespace kjit::ptx {

/// The nearest integer to `value` that the type `range` holds. It keeps the width of `value`.
Value* saturated(Builder& to, Value* value, bool is_signed, DataType range);

}  // namespace kjit::ptx
