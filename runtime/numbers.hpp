#pragma once

#include <cstdint>
#include <string>

#include "kjit/dtype.hpp"

// Converts a number that was passed to the type that a parameter has.
namespace kjit::detail {

bool is_number(DType type);

/// Whether an integer or boolean type has this value.
bool holds_exactly(DType type, std::int64_t value);

/// Writes `value` as a `to`. A floating type takes any number, rounded, short of overflow; an
/// integer type only a value that it holds exactly; and only a complex type takes a complex number.
/// False if the value does not fit. Both types are numbers.
bool convert_number(DType from, const void* value, DType to, void* result);

/// Such as `the double 2.5`.
std::string describe_number(DType type, const void* value);

}  // namespace kjit::detail
