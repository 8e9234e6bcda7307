#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include "kjit/array.hpp"
#include "kjit/error.hpp"

// Functions that make arrays.
namespace kjit {

/// A new contiguous array with uninitialised elements, allocated on the current stream of its
/// device. It waits only if memory has run out. Throws ArgumentError for a size that overflows,
/// OutOfMemoryError, and in a capture with the pool off, UnsupportedError.
KJIT_API AnyArray empty(DType type, const Shape& shape, const Place& place = {});
/// The same, with the strides given.
KJIT_API AnyArray empty(DType type, const Shape& shape, const Strides& strides,
                        const Place& place = {});
/// A new contiguous array of zeros. It waits and throws as `empty` does.
KJIT_API AnyArray zeros(DType type, const Shape& shape, const Place& place = {});

/// A new array with a copy of host memory. It returns once it has read `bytes`, which for a large
/// copy means waiting for the stream. Throws as `empty` does, and ArgumentError if `bytes` has the
/// wrong size.
KJIT_API AnyArray from_bytes(DType type, const Shape& shape, std::span<const std::byte> bytes,
                             const Place& place = {});

/// An array over memory that the program owns, with no copy. Empty `strides` mean contiguous.
///
/// `deleter` runs once the last handle is gone and the queued work on the memory has finished. That
/// may be inside a later call into kjit, but is never in a driver callback.
///
/// Throws ArgumentError if `data` is null, misaligned, or memory of another device. The deleter
/// does not run then.
KJIT_API AnyArray wrap(DType type, void* data, const Shape& shape, const Strides& strides,
                       Device device, std::function<void()> deleter = {});

/// One 1-D array over several contiguous 1-D arrays, with no copy. It has a gradient if all of them
/// have. Throws ArgumentError if there are none, or they differ in type or device.
KJIT_API AnyArray bucketed(const std::vector<AnyArray>& buckets);

/// `empty`, with the model's type, shape and place.
inline AnyArray empty_like(const AnyArray& model) {
  return empty(model.dtype(), model.shape(), model.place());
}
/// `zeros`, with the model's type, shape and place.
inline AnyArray zeros_like(const AnyArray& model) {
  return zeros(model.dtype(), model.shape(), model.place());
}

/// The typed form of `empty`.
template <class T>
Array<T> empty(const Shape& shape, const Place& place = {}) {
  return Array<T>(empty(dtype_of<T>(), shape, place));
}

/// The typed form of `empty`, with the strides given.
template <class T>
Array<T> empty(const Shape& shape, const Strides& strides, const Place& place = {}) {
  return Array<T>(empty(dtype_of<T>(), shape, strides, place));
}

/// The typed form of `zeros`.
template <class T>
Array<T> zeros(const Shape& shape, const Place& place = {}) {
  return Array<T>(zeros(dtype_of<T>(), shape, place));
}

/// A new contiguous array with every element set to `value`. It waits and throws as `empty` does.
template <class T>
Array<T> full(const Shape& shape, const T& value, const Place& place = {}) {
  Array<T> array = empty<T>(shape, place);
  array.fill(value);
  return array;
}

/// The typed form of `empty_like`. The result is writable.
template <class T>
Array<std::remove_const_t<T>> empty_like(const Array<T>& model) {
  return empty<std::remove_const_t<T>>(model.shape(), model.place());
}

/// The typed form of `zeros_like`. The result is writable.
template <class T>
Array<std::remove_const_t<T>> zeros_like(const Array<T>& model) {
  return zeros<std::remove_const_t<T>>(model.shape(), model.place());
}

/// `full`, with the model's type, shape and place.
template <class T>
Array<std::remove_const_t<T>> full_like(const Array<T>& model,
                                        const typename Array<T>::value_type& value) {
  return full(model.shape(), value, model.place());
}

/// A new 1-D array with a copy of host values. It waits and throws as `from_bytes` does.
template <class T>
Array<std::remove_const_t<T>> from_span(std::span<T> values, const Place& place = {}) {
  return Array<std::remove_const_t<T>>(
      from_bytes(dtype_of<T>(), values.size(), std::as_bytes(values), place));
}

/// `from_span`, for a vector.
template <class T>
Array<T> from_vector(const std::vector<T>& values, const Place& place = {}) {
  if constexpr (std::is_same_v<T, bool>) {  // std::vector<bool> packs bits.
    return from_vector(std::vector<unsigned char>(values.begin(), values.end()), place)
        .template reinterpret<bool>();
  } else {
    return from_span(std::span(values), place);
  }
}

/// `from_span`, for a braced list.
template <class T>
Array<T> from_vector(std::initializer_list<T> values, const Place& place = {}) {
  return from_span(std::span(values.begin(), values.size()), place);
}

/// The typed form of `wrap`. A pointer to const gives a read-only array.
template <class T>
Array<T> wrap(T* data, const Shape& shape, const Strides& strides, Device device,
              std::function<void()> deleter = {}) {
  return Array<T>(wrap(dtype_of<T>(), const_cast<std::remove_const_t<T>*>(data), shape, strides,
                       device, std::move(deleter)));
}

/// The typed form of `wrap`, for contiguous memory.
template <class T>
Array<T> wrap(T* data, const Shape& shape, Device device, std::function<void()> deleter = {}) {
  return wrap(data, shape, {}, device, std::move(deleter));
}

/// The typed form of `bucketed`.
template <class T>
Array<T> bucketed(const std::vector<Array<T>>& buckets) {
  return Array<T>(bucketed(std::vector<AnyArray>(buckets.begin(), buckets.end())));
}

/// The typed form of `bucketed`, for a braced list.
template <class T>
Array<T> bucketed(std::initializer_list<Array<T>> buckets) {
  return bucketed(std::vector<Array<T>>(buckets));
}

namespace detail {

/// The type in which `arange` takes its bounds.
template <class T>
using RangeBound = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;

/// The number of steps from `start` to before `stop`. Throws ArgumentError if there is no such
/// number.
KJIT_API std::int64_t range_size(std::int64_t start, std::int64_t stop, std::int64_t step,
                                 DType type);
KJIT_API std::int64_t range_size(double start, double stop, double step, DType type);

}  // namespace detail

/// A new 1-D array of `start`, `start + step`, and so on, up to but not including `stop`. The
/// values are computed on the host and then copied. Throws as `empty` does, and ArgumentError for a
/// step of 0, an endless range, or an integer that T cannot hold.
template <class T>
Array<T> arange(detail::RangeBound<T> start, detail::RangeBound<T> stop,
                detail::RangeBound<T> step = 1, const Place& place = {}) {
  const std::int64_t size = detail::range_size(start, stop, step, dtype_of<T>());
  const Array<T> array = empty<T>(size, place.device.is_cpu() ? place : Place(device("cpu")));
  T* values = array.data();
  for (std::int64_t i = 0; i < size; ++i) {
    if constexpr (std::is_integral_v<T>) {  // Unsigned, as i * step may pass through overflow.
      values[i] =
          static_cast<T>(static_cast<std::uint64_t>(start) +
                         (static_cast<std::uint64_t>(i) * static_cast<std::uint64_t>(step)));
    } else {
      using Real = std::conditional_t<std::is_same_v<T, double> || sizeof(T) == 16, double, float>;
      values[i] = T(static_cast<Real>(start + (static_cast<double>(i) * step)));
    }
  }
  return array.to(place);
}

/// `arange` from 0 up to but not including `count`.
template <class T>
Array<T> arange(Count count, const Place& place = {}) {
  return arange<T>(0, static_cast<detail::RangeBound<T>>(count), 1, place);
}

/// 0, 1, 2, ... in row-major order, in the model's shape and place.
template <class T>
Array<std::remove_const_t<T>> arange_like(const Array<T>& model) {
  return arange<std::remove_const_t<T>>(model.size(), model.place()).reshape(model.shape());
}

}  // namespace kjit
