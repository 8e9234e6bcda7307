#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include "kjit/array.hpp"
#include "kjit/error.hpp"

// New arrays. Each is allocated and initialised on the current stream of its device, and none of
// these functions waits for it. They throw ArgumentError for a size that overflows, and
// OutOfMemoryError.
namespace kjit {

/// Uninitialised elements, contiguous or with the strides given.
KJIT_API AnyArray empty(DType type, const Shape& shape, const Place& place = {});
KJIT_API AnyArray empty(DType type, const Shape& shape, const Strides& strides,
                        const Place& place = {});
KJIT_API AnyArray zeros(DType type, const Shape& shape, const Place& place = {});

/// A copy of host memory, which may be reused as soon as this returns.
KJIT_API AnyArray from_bytes(DType type, const Shape& shape, std::span<const std::byte> bytes,
                             const Place& place = {});

/// Memory that the program owns, with no copy. Empty `strides` mean contiguous. `deleter` runs once
/// the last handle and the last queued work that uses the memory have gone, inside a later call
/// into kjit if need be, and never in a driver callback. It does not run if this throws.
KJIT_API AnyArray wrap(DType type, void* data, const Shape& shape, const Strides& strides,
                       Device device, std::function<void()> deleter = {});

/// One logical 1-D array over contiguous 1-D arrays of one type and device, with no copy. It has a
/// gradient if all of them have.
KJIT_API AnyArray bucketed(const std::vector<AnyArray>& buckets);

/// Contiguous arrays of the same type, shape, device and pinnedness.
inline AnyArray empty_like(const AnyArray& model) {
  return empty(model.dtype(), model.shape(), model.place());
}
inline AnyArray zeros_like(const AnyArray& model) {
  return zeros(model.dtype(), model.shape(), model.place());
}

template <class T>
Array<T> empty(const Shape& shape, const Place& place = {}) {
  return Array<T>(empty(dtype_of<T>(), shape, place));
}

template <class T>
Array<T> empty(const Shape& shape, const Strides& strides, const Place& place = {}) {
  return Array<T>(empty(dtype_of<T>(), shape, strides, place));
}

template <class T>
Array<T> zeros(const Shape& shape, const Place& place = {}) {
  return Array<T>(zeros(dtype_of<T>(), shape, place));
}

template <class T>
Array<T> full(const Shape& shape, const T& value, const Place& place = {}) {
  Array<T> array = empty<T>(shape, place);
  array.fill(value);
  return array;
}

template <class T>
Array<std::remove_const_t<T>> empty_like(const Array<T>& model) {
  return empty<std::remove_const_t<T>>(model.shape(), model.place());
}

template <class T>
Array<std::remove_const_t<T>> zeros_like(const Array<T>& model) {
  return zeros<std::remove_const_t<T>>(model.shape(), model.place());
}

template <class T>
Array<std::remove_const_t<T>> full_like(const Array<T>& model,
                                        const typename Array<T>::value_type& value) {
  return full(model.shape(), value, model.place());
}

/// A 1-D copy of host values.
template <class T>
Array<std::remove_const_t<T>> from_span(std::span<T> values, const Place& place = {}) {
  return Array<std::remove_const_t<T>>(
      from_bytes(dtype_of<T>(), values.size(), std::as_bytes(values), place));
}

template <class T>
Array<T> from_vector(const std::vector<T>& values, const Place& place = {}) {
  if constexpr (std::is_same_v<T, bool>) {  // std::vector<bool> packs bits.
    return from_vector(std::vector<unsigned char>(values.begin(), values.end()), place)
        .template reinterpret<bool>();
  } else {
    return from_span(std::span(values), place);
  }
}

template <class T>
Array<T> from_vector(std::initializer_list<T> values, const Place& place = {}) {
  return from_span(std::span(values.begin(), values.size()), place);
}

template <class T>
Array<T> wrap(T* data, const Shape& shape, const Strides& strides, Device device,
              std::function<void()> deleter = {}) {
  return Array<T>(wrap(dtype_of<T>(), const_cast<std::remove_const_t<T>*>(data), shape, strides,
                       device, std::move(deleter)));
}

template <class T>
Array<T> wrap(T* data, const Shape& shape, Device device, std::function<void()> deleter = {}) {
  return wrap(data, shape, {}, device, std::move(deleter));
}

template <class T>
Array<T> bucketed(const std::vector<Array<T>>& buckets) {
  return Array<T>(bucketed(std::vector<AnyArray>(buckets.begin(), buckets.end())));
}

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

/// `start`, `start + step`, ... up to but without `stop`.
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
