#pragma once

// How slices, reshapes and other views change where elements lie. These throw ArgumentError.

#include "runtime/plan/walk.hpp"

namespace kjit::detail {

Walk sliced(Walk walk, int dimension, const Slice& slice);
Walk selected(Walk walk, int dimension, std::int64_t index);
Walk permuted(const Walk& walk, const Shape& order);
Walk reshaped(const Walk& walk, const Shape& shape);
/// `index` is a contiguous or strided 1-D array of integers.
Walk indexed(Walk walk, int dimension, const Walk& index);
Walk reinterpreted(const Walk& walk, DType from, DType to);

}  // namespace kjit::detail
