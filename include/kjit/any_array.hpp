#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kjit/dtype.hpp"
#include "kjit/shape.hpp"
#include "kjit/slice.hpp"
#include "kjit/stream.hpp"

namespace kjit {

template <class T>
class Array;

enum class Layout : std::uint8_t {
  contiguous,  ///< Row-major with no gaps.
  strided,
  indexed,   ///< At least one dimension goes through an index array; it may be bucketed too.
  bucketed,  ///< One dimension over several buffers.
};

/// Asks for page-locked host memory, which a GPU copies to and from without waiting.
struct Pinned {};
inline constexpr Pinned pinned;

/// Where a new array goes: a Device, or `kjit::pinned`.
struct KJIT_API Place {
  Place(Device where = current_device()) : device(where) {}
  Place(Pinned);

  Device device;
  bool is_pinned = false;
};

/// An array whose element type is known only at run time; `Array<T>` is the typed form.
///
/// It is a shared handle: copies and views refer to the same elements, and the memory goes when
/// the last handle and the last queued work that uses it have gone. A default-constructed one has
/// no elements, and most members then throw. Wrong arguments are ArgumentErrors. No member waits
/// for the device unless it says so.
class KJIT_API AnyArray {
 public:
  AnyArray() = default;

  explicit operator bool() const { return state_ != nullptr; }

  DType dtype() const;
  Device device() const;
  /// The device, and whether the memory is pinned.
  Place place() const;
  int rank() const;
  const Shape& shape() const;
  std::int64_t shape(int dimension) const { return shape()[dimension]; }
  Strides strides() const;
  /// The number of elements, and their size in bytes.
  std::int64_t size() const;
  std::size_t size_bytes() const;
  Layout layout() const;
  bool is_contiguous() const { return layout() == Layout::contiguous; }
  bool is_pinned() const;
  bool is_read_only() const { return read_only_; }

  /// The address of the first element of a contiguous or strided array. Work through it is foreign
  /// work, which the caller must order.
  void* data() const;

  /// Throws unless T is the element type, and const if the array is read-only.
  template <class T>
  Array<T> as() const;
  AnyArray read_only() const { return {state_, true}; }

  // Views. They share the elements, and carry the gradient along.

  AnyArray slice(const Slice& first, const Slice& second = {}, const Slice& third = {},
                 const Slice& fourth = {}) const;
  /// Fixes one dimension at `index`, and drops it.
  AnyArray select(int dimension, std::int64_t index) const;
  /// Reverses the dimensions, or puts them in the order given.
  AnyArray transpose() const;
  AnyArray transpose(const Shape& order) const;
  /// Throws where the strides would need a copy.
  AnyArray reshape(const Shape& shape) const;
  /// Goes through a 1-D array of `int32` or `int64`, on the same device, for each dimension; an
  /// empty handle leaves a dimension as it is. The view follows later changes to the indices.
  AnyArray indexed(const std::vector<AnyArray>& indices) const;
  /// The same bytes as another type. A smaller type adds a last dimension. A larger one takes up
  /// the last dimensions if they make exactly one, and else divides the last.
  AnyArray reinterpret(DType type) const;

  // The gradient is storage only. All handles to this array, and views made later, see it.

  bool has_grad() const;
  /// An empty handle if there is none.
  AnyArray grad() const;
  /// It must match in type, shape, device and layout. An empty handle detaches.
  void set_grad(const AnyArray& gradient) const;
  /// Attaches a gradient of zeros, unless there is one.
  void enable_grad() const;

  // Work, queued on the stream given or else on the current stream of the array's device.

  void zero() const;
  void zero(const Stream& stream) const;
  /// Sets each element to `element`, which has `dtype().size()` bytes.
  void fill_bytes(std::span<const std::byte> element) const;
  void fill_bytes(std::span<const std::byte> element, const Stream& stream) const;

  /// A contiguous, writable copy, with a copy of the gradient.
  AnyArray clone() const;
  /// This array if it is there already, else such a copy there.
  AnyArray to(const Place& place) const;

  /// Waits for the work on this array, and copies its elements in row-major order.
  void read_bytes(std::span<std::byte> destination) const;
  /// Waits for kjit's queued work on this array.
  void synchronize() const;

 protected:
  /// Throws unless the elements, if any, are of `type`, and writable if `writable`.
  void expect(DType type, bool writable) const;

 private:
  friend detail::Access;
  AnyArray(std::shared_ptr<detail::ArrayState> state, bool read_only)
      : state_(std::move(state)), read_only_(read_only) {}

  std::shared_ptr<detail::ArrayState> state_;
  bool read_only_ = false;
};

}  // namespace kjit
