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

/// How an array's elements lie in memory.
enum class Layout : std::uint8_t {
  contiguous,  ///< Row-major with no gaps.
  strided,     ///< A fixed step between neighbours in each dimension.
  indexed,     ///< At least one dimension goes through an index array; it may be bucketed too.
  bucketed,    ///< One dimension over several buffers.
};

/// The type of `kjit::pinned`.
struct Pinned {};
/// Asks for pinned (page-locked) host memory, which a GPU can copy to and from while the program
/// goes on.
inline constexpr Pinned pinned;

/// Where a new array goes: a Device, or `kjit::pinned`.
struct KJIT_API Place {
  /// The ordinary memory of a device.
  Place(Device where = current_device()) : device(where) {}
  /// Pinned host memory. Its device is the CPU.
  Place(Pinned);

  /// The device that the array belongs to.
  Device device;
  /// Whether the memory is pinned.
  bool is_pinned = false;
};

/// An array whose element type is known only at run time. `Array<T>` is the typed form.
///
/// It is a shared handle: copies and views refer to the same elements. The memory is freed once the
/// last handle is gone and the queued work that uses it has finished. Dropping a handle never
/// waits.
///
/// Members throw ArgumentError for wrong arguments, and most do so for an empty handle. No member
/// waits for the device unless it says so.
class KJIT_API AnyArray {
 public:
  /// An empty handle, which refers to no array.
  AnyArray() = default;

  /// False for an empty handle.
  explicit operator bool() const { return state_ != nullptr; }

  /// The element type.
  DType dtype() const;
  /// The device whose memory holds the elements.
  Device device() const;
  /// The device, and whether the memory is pinned.
  Place place() const;
  /// The number of dimensions, from 0 for a scalar to `max_array_rank`; 0 for an empty handle.
  int rank() const;
  /// The extent of each dimension.
  const Shape& shape() const;
  /// The extent of one dimension. Throws ArgumentError if there is no such dimension.
  std::int64_t shape(int dimension) const { return shape()[dimension]; }
  /// The step between neighbours in each dimension, in elements. Throws ArgumentError if a step
  /// is not a whole number of them, which only `reinterpret` can cause.
  Strides strides() const;
  /// The same steps, in bytes.
  Strides byte_strides() const;
  /// The number of elements.
  std::int64_t size() const;
  /// The number of elements times the size of one.
  std::size_t size_bytes() const;
  /// How the elements lie in memory.
  Layout layout() const;
  /// Whether the elements are in row-major order with no gaps.
  bool is_contiguous() const { return layout() == Layout::contiguous; }
  /// Whether the array is in pinned host memory.
  bool is_pinned() const;
  /// Whether this handle refuses writes.
  bool is_read_only() const { return read_only_; }

  /// The address of the first element. kjit cannot see work that is done through it, so the caller
  /// must order that work. Throws ArgumentError for an indexed or bucketed array.
  void* data() const;

  /// This array as an `Array<T>`. Throws ArgumentError unless T is the element type, and is const
  /// if the array is read-only.
  template <class T>
  Array<T> as() const;
  /// A handle to the same elements that refuses writes.
  AnyArray read_only() const { return {state_, true}; }

  /// A view of part of each dimension. Throws ArgumentError for a bound out of range, or a step of
  /// 0.
  AnyArray slice(const Slice& first, const Slice& second = {}, const Slice& third = {},
                 const Slice& fourth = {}) const;
  /// A view of part of one dimension. Throws as `slice` does, or if there is no such dimension.
  AnyArray slice_along(int dimension, const Slice& part) const;
  /// A view with one dimension fixed at `index` and removed. A negative index counts from the end.
  /// Throws ArgumentError for an index out of range, or an indexed dimension.
  AnyArray select(int dimension, std::int64_t index) const;
  /// A view with the dimensions in reverse order.
  AnyArray transpose() const;
  /// A view with the dimensions in the order given. Throws ArgumentError unless `order` names each
  /// once.
  AnyArray transpose(const Shape& order) const;
  /// A view with another shape. Throws ArgumentError if the number of elements differs, or if the
  /// strides would need a copy.
  AnyArray reshape(const Shape& shape) const;
  /// A view of the positions that `indices` list. For each dimension, pass a 1-D array of `int32`
  /// or `int64` on the same device, or an empty handle to leave it as it is. The view sees later
  /// changes to the indices.
  AnyArray indexed(const std::vector<AnyArray>& indices) const;
  /// A view of the same bytes as another type. A smaller type adds a last dimension. A larger type
  /// replaces the last dimensions if they make up exactly one element, and otherwise divides the
  /// last. Padding between the new elements is kept. Throws ArgumentError if the sizes, strides or
  /// alignment do not allow it.
  AnyArray reinterpret(DType type) const;

  /// Whether a gradient is attached.
  bool has_grad() const;
  /// The gradient, or an empty handle if there is none.
  AnyArray grad() const;
  /// Attaches a gradient, which every handle to this array, and each view made later, then sees.
  /// `Tape::backward` adds to it. An empty handle detaches it. Throws ArgumentError unless it is
  /// writable and matches in type, shape, device and layout.
  void set_grad(const AnyArray& gradient) const;
  /// Attaches a gradient of zeros, unless there is one. Throws OutOfMemoryError.
  void enable_grad() const;

  /// Sets every byte to zero, on the current stream of the array's device. Throws ArgumentError for
  /// a read-only array.
  void zero() const;
  /// The same, on `stream`.
  void zero(const Stream& stream) const;
  /// Sets each element to `element`, on the current stream of the array's device. Throws
  /// ArgumentError for a read-only array, or unless `element` has `dtype().size()` bytes.
  void fill_bytes(std::span<const std::byte> element) const;
  /// The same, on `stream`.
  void fill_bytes(std::span<const std::byte> element, const Stream& stream) const;

  /// A contiguous, writable copy, with a copy of the gradient. Throws OutOfMemoryError.
  AnyArray clone() const;
  /// This array if it is in `place` already, and otherwise a clone there. It waits when
  /// `kjit::copy` would. Throws OutOfMemoryError.
  AnyArray to(const Place& place) const;

  /// Waits for the work on this array, and copies its elements in row-major order. Throws
  /// ArgumentError unless `destination` has `size_bytes()` bytes, UnsupportedError during a
  /// capture, and the error of any work that wrote it.
  void read_bytes(std::span<std::byte> destination) const;
  /// Waits for kjit's queued work on this array. Throws the error of any work that wrote it,
  /// such as a BoundsError.
  void synchronize() const;

 protected:
  /// Throws ArgumentError unless the elements, if any, are of `type`, and writable if `writable`.
  void expect(DType type, bool writable) const;

 private:
  friend detail::Access;
  AnyArray(std::shared_ptr<detail::ArrayState> state, bool read_only)
      : state_(std::move(state)), read_only_(read_only) {}

  std::shared_ptr<detail::ArrayState> state_;
  bool read_only_ = false;
};

}  // namespace kjit
