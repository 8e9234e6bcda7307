#pragma once

#include "kjit/kernel/abi.hpp"

namespace kjit {

// The steps from an index to an element. kjit's passes know them by name, and inline them last.
namespace native {

extern "C" inline long kjit_resolve(const void* index, long index_stride, long index_bytes,
                                    long i) {
  return abi::resolve({0, 0, index, index_stride, index_bytes, 0}, i);
}

extern "C" inline long kjit_offset(long before, long stride, long index) {
  return before + (stride * index);
}

extern "C" inline void* kjit_locate(void* data, long bucket_count, long origin, long offset,
                                    long size, long has_byte_strides) {
  if (bucket_count == 0)
    return static_cast<char*>(data) + (offset * (has_byte_strides != 0 ? 1 : size));
  const abi::Bucket* bucket = abi::find_bucket(data, bucket_count, offset + origin);
  return static_cast<char*>(bucket->data) + ((offset + origin - bucket->first) * size);
}

/// Becomes a check of the indices, or nothing.
extern "C" void kjit_index(const void* data, const abi::Axis* axes, const long* at, int rank);

}  // namespace native

template <class T, int N = 1>
class View;

/// A read-only array of rank N and any layout. For the contiguous variant, the layout is a
/// constant, and its tests fold away.
template <class T, int N>
class View<const T, N> {
  static_assert(N >= 1 && N <= abi::max_rank, "a View has rank 1 to 4");

 public:
  using value_type = T;
  static constexpr int rank = N;

  explicit View(const abi::Descriptor<N>& array) : array_(array) {}

  explicit View(const abi::Dense<N>& dense) : array_{dense.data, 0, 0, 0, {{dense.shape[0], 1}}} {
    if constexpr (N > 1) {
      abi::Int64 stride = 1;
      for (int d = N - 1; d >= 0; --d) {
        array_.axes[d].extent = dense.shape[d];
        array_.axes[d].stride = stride;
        stride *= dense.shape[d];
      }
    }
  }

  /// The extent of one dimension; 1 beyond the rank.
  abi::Int64 shape(int dimension) const {
    abi::Int64 extent = 1;  // A select, as a variable index would push the View into memory.
    for (int d = 0; d < N; ++d) extent = d == dimension ? array_.axes[d].extent : extent;
    return extent;
  }

  abi::Int64 size() const {
    abi::Int64 count = 1;
    for (int d = 0; d < N; ++d) count *= array_.axes[d].extent;
    return count;
  }

  template <class I>
  const T& operator[](I i) const {
    return *locate(i);
  }
  template <class... I>
  const T& operator()(I... i) const {
    return *locate(i...);
  }

  /// The elements whose first index is `i`, with one dimension fewer.
  template <class I>
  auto row(I i) const {
    return row_as<const T>(i);
  }

 protected:
  template <class Element, class I>
  auto row_as(I i) const {
    static_assert(N > 1, "a View of rank 1 has elements, and no rows");
    static_assert(requires { i % 1; }, "a View's indices must be integers");
    const auto at = static_cast<abi::Int64>(i);
#ifdef __KJIT__
    native::kjit_index(array_.data, array_.axes, &at, 1);
#endif
    constexpr int rest = N > 1 ? N - 1 : 1;
    const abi::Int64 offset = native::kjit_offset(0, array_.axes[0].stride, resolve(0, at));
    abi::Descriptor<rest> part{
        native::kjit_locate(array_.data, 0, 0, offset, sizeof(T), has_byte_strides()), 0, 0,
        array_.has_byte_strides};
    for (int d = 1; d < N; ++d) part.axes[d - 1] = array_.axes[d];
    return View<Element, rest>(part);
  }

  template <class... I>
  T* locate(I... i) const {
    static_assert(sizeof...(I) == N, "a View takes one index for each of its dimensions");
    static_assert((requires { i % 1; } && ...), "a View's indices must be integers");
    const abi::Int64 at[] = {static_cast<abi::Int64>(i)...};
#ifdef __KJIT__
    native::kjit_index(array_.data, array_.axes, at, N);
#endif
    constexpr abi::Int64 size = sizeof(T);
    const abi::Int64 in_bytes = has_byte_strides();
    void* element = nullptr;
    if constexpr (N == 1) {
      element = native::kjit_locate(array_.data, array_.bucket_count, array_.origin,
                                    array_.axes[0].stride * resolve(0, at[0]), size, in_bytes);
    } else {
      abi::Int64 offset = 0;
      int d = 0;
      ((offset = native::kjit_offset(offset, array_.axes[d].stride, resolve(d, at[d])), ++d,
        static_cast<void>(i)),
       ...);
      element = native::kjit_locate(array_.data, 0, 0, offset, size, in_bytes);
    }
    return static_cast<T*>(element);
  }

 private:
  /// Strides keep elements aligned, so they are whole elements where the alignment is the size.
  abi::Int64 has_byte_strides() const {
    return alignof(T) == sizeof(T) ? 0 : array_.has_byte_strides;
  }

  abi::Int64 resolve(int d, abi::Int64 i) const {
    const abi::Axis& axis = array_.axes[d];
    return native::kjit_resolve(axis.index, axis.index_stride, axis.index_bytes, i);
  }

  abi::Descriptor<N> array_;
};

/// A writable array. It derives from the read-only form so that it passes to a helper that takes
/// `View<const T>`, also where T is deduced.
template <class T, int N>
class View : public View<const T, N> {
 public:
  explicit View(const abi::Descriptor<N>& array) : View<const T, N>(array) {}
  explicit View(const abi::Dense<N>& dense) : View<const T, N>(dense) {}

  template <class I>
  T& operator[](I i) const {
    return *this->locate(i);
  }
  template <class... I>
  T& operator()(I... i) const {
    return *this->locate(i...);
  }
  template <class I>
  auto row(I i) const {
    return this->template row_as<T>(i);
  }
};

}  // namespace kjit
