#pragma once

// Algorithms over whole arrays.
//
// Each takes arrays of any rank and layout, and goes through their elements in row-major order. It
// runs on the arrays' device, on its current stream. None needs a compiler, all can be captured,
// and on one device the same input gives the same bits every time. None waits for a GPU, except to
// load its kernels at its first call.
//
// Each throws ArgumentError for arrays of the wrong shape or type, or on different devices, and
// OutOfMemoryError if it cannot get its working memory. It has then written nothing.

#include <concepts>
#include <cstdint>

#include "kjit/array.hpp"

namespace kjit {

/// The sum of the elements, in an array of their type and of shape [1]; 0 if there are none.
/// Integers wrap around, and `bool`s add up to whether any is true. Floating-point types shorter
/// than `float` are added as `float`s, and rounded once.
KJIT_API AnyArray sum(const AnyArray& x);

/// The sum of the products of two arrays of one shape and type. Nothing is conjugated.
KJIT_API AnyArray dot(const AnyArray& x, const AnyArray& y);

/// The least element, in an array of shape [1]. NaNs are ignored, unless every element is one. With
/// no elements it is the type's greatest value, which is infinity if it has that. Complex numbers
/// have no order, and are refused.
KJIT_API AnyArray minimum(const AnyArray& x);
/// The greatest element, likewise.
KJIT_API AnyArray maximum(const AnyArray& x);

/// The typed form of kjit::sum.
template <class T>
Array<std::remove_const_t<T>> sum(const Array<T>& x) {
  return Array<std::remove_const_t<T>>(sum(static_cast<const AnyArray&>(x)));
}
/// The typed form of kjit::dot.
template <class T, std::derived_from<AnyArray> Other>
Array<std::remove_const_t<T>> dot(const Array<T>& x, const Other& y) {
  return Array<std::remove_const_t<T>>(dot(static_cast<const AnyArray&>(x), y));
}
/// The typed form of kjit::minimum.
template <class T>
Array<std::remove_const_t<T>> minimum(const Array<T>& x) {
  return Array<std::remove_const_t<T>>(minimum(static_cast<const AnyArray&>(x)));
}
/// The typed form of kjit::maximum.
template <class T>
Array<std::remove_const_t<T>> maximum(const Array<T>& x) {
  return Array<std::remove_const_t<T>>(maximum(static_cast<const AnyArray&>(x)));
}

/// Sets each element of `out` to the sum of those of `x` up to its position, that one included. It
/// adds as kjit::sum does. The arrays have one shape and type, and may be the same or overlap.
KJIT_API void inclusive_scan(const AnyArray& out, const AnyArray& x);
/// The same, without the element at that position: `out` starts with 0.
KJIT_API void exclusive_scan(const AnyArray& out, const AnyArray& x);

/// Sorts numbers into ascending order, in place. It is stable. The two zeros are equal, and NaNs
/// come last. Complex numbers are refused.
KJIT_API void sort(const AnyArray& keys);
/// The same, and moves each of `values` with its key. They have the keys' shape and any type, and
/// share no element with them.
KJIT_API void sort(const AnyArray& keys, const AnyArray& values);

/// Copies each element of `x` whose flag is not 0 to the start of `out`, in order, and returns how
/// many there are, in an array of shape [1]. The rest of `out` stays as it is.
///
/// `x` and `out` have one type, which may be any, and may be the same or overlap. `out` has room
/// for all of `x`. The flags have the shape of `x`, and are `bool`s or integers.
KJIT_API Array<std::int64_t> select(const AnyArray& out, const AnyArray& x, const AnyArray& flags);

}  // namespace kjit
