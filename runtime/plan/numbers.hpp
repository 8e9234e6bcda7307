#pragma once

#include <cstdint>
#include <string>

#include "support/numbers.hpp"

// Converts a number that was passed to the type that a parameter has.
namespace kjit::detail {

/// Whether an integer or boolean type has this value.
bool holds_exactly(DType type, std::int64_t value);

/// Writes `value` as a `to`, by the rule of `number_as`; only a complex type takes a complex
/// number. False if the value does not fit. Both types are numbers.
bool convert_number(DType from, const void* value, DType to, void* result);

/// Such as `the double 2.5`.
std::string describe_number(DType type, const void* value);

}  // namespace kjit::detail
