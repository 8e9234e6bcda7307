#pragma once

#include <array>
#include <bit>
#include <span>
#include <type_traits>
#include <vector>

#include "kjit/any_array.hpp"

namespace kjit {

/// An AnyArray whose elements are T. `Array<const T>` is the read-only form. A `const Array<T>` is
/// only a constant handle: its elements can be written.
template <class T>
class Array : public AnyArray {
 public:
  /// The element type, without const.
  using value_type = std::remove_const_t<T>;

  /// An empty handle, which refers to no array.
  Array() = default;

  /// Throws ArgumentError unless the elements are T, and T is const if `array` is read-only. An
  /// empty handle stays empty.
  explicit Array(AnyArray array)
      : AnyArray(std::is_const_v<T> ? array.read_only() : std::move(array)) {
    expect(dtype_of<T>(), !std::is_const_v<T>);
  }

  /// A read-only handle to a writable array.
  template <class U>
    requires std::is_same_v<const U, T> && (!std::is_const_v<U>)
  Array(const Array<U>& array) : AnyArray(array.read_only()) {}

  /// The typed form of AnyArray::data.
  T* data() const { return static_cast<T*>(AnyArray::data()); }

  /// The typed form of AnyArray::slice.
  Array slice(const Slice& first, const Slice& second = {}, const Slice& third = {},
              const Slice& fourth = {}) const {
    return Array(AnyArray::slice(first, second, third, fourth));
  }
  /// The typed form of AnyArray::slice_along.
  Array slice_along(int dimension, const Slice& part) const {
    return Array(AnyArray::slice_along(dimension, part));
  }
  /// The typed form of AnyArray::select.
  Array select(int dimension, std::int64_t index) const {
    return Array(AnyArray::select(dimension, index));
  }
  /// A view with the dimensions in reverse order.
  Array transpose() const { return Array(AnyArray::transpose()); }
  /// The typed form of AnyArray::transpose.
  Array transpose(const Shape& order) const { return Array(AnyArray::transpose(order)); }
  /// The typed form of AnyArray::reshape.
  Array reshape(const Shape& shape) const { return Array(AnyArray::reshape(shape)); }
  /// The typed form of AnyArray::indexed.
  Array indexed(const std::vector<AnyArray>& indices) const {
    return Array(AnyArray::indexed(indices));
  }
  /// The typed form of AnyArray::grad.
  Array grad() const { return Array(AnyArray::grad()); }
  /// The typed form of AnyArray::clone.
  Array<value_type> clone() const { return Array<value_type>(AnyArray::clone()); }
  /// The typed form of AnyArray::to.
  Array to(const Place& place) const { return Array(AnyArray::to(place)); }

  using AnyArray::reinterpret;
  /// The typed form of AnyArray::reinterpret. It keeps T's const.
  template <class U>
  auto reinterpret() const {
    return Array<std::conditional_t<std::is_const_v<T>, const U, U>>(reinterpret(dtype_of<U>()));
  }

  /// Sets each element, on the current stream of the array's device, without waiting. Throws
  /// ArgumentError for a read-only array.
  void fill(const value_type& value) const { fill_bytes(std::as_bytes(std::span(&value, 1))); }
  /// The same, on `stream`.
  void fill(const value_type& value, const Stream& stream) const {
    fill_bytes(std::as_bytes(std::span(&value, 1)), stream);
  }

  /// Waits for the work on this array, and returns its elements in row-major order. Throws as
  /// AnyArray::read_bytes does.
  std::vector<value_type> to_vector() const {
    const auto count = static_cast<std::size_t>(size());
    if constexpr (std::is_same_v<value_type, bool>) {  // std::vector<bool> packs bits.
      std::vector<unsigned char> bytes(count);
      read_bytes(std::as_writable_bytes(std::span(bytes)));
      return {bytes.begin(), bytes.end()};
    } else {
      // A struct need not have a default constructor.
      std::vector<value_type> values(count,
                                     std::bit_cast<value_type>(std::array<std::byte, sizeof(T)>{}));
      read_bytes(std::as_writable_bytes(std::span(values)));
      return values;
    }
  }
};

template <class T>
Array<T> AnyArray::as() const {
  return Array<T>(*this);
}

}  // namespace kjit
