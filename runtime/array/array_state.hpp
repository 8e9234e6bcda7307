#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kjit/any_array.hpp"
#include "runtime/memory/allocation.hpp"
#include "runtime/plan/walk.hpp"
#include "support/mutex.hpp"
#include "support/small_list.hpp"

namespace kjit::detail {

/// Addresses [begin, end).
struct Bytes {
  std::uintptr_t begin;
  std::uintptr_t end;
};

/// A block that an indexed or bucketed array lies in, or finds its elements through.
struct Part {
  std::shared_ptr<Allocation> memory;
  Bytes bytes;
  bool is_table;
};

/// Where a module's variable lies now. A reload can move it.
struct VariablePlace {
  Mutex mutex;
  std::shared_ptr<Allocation> memory;
  std::byte* start = nullptr;
  /// Whether the host has asked for it.
  std::atomic<bool> is_given_out = false;
};

/// What an array is, but for its gradient. It never changes once a handle has it.
struct Elements {
  DType dtype;
  DeviceState* device = nullptr;
  bool is_pinned = false;
  /// Its `memory` is loaded code. Launches claim that only to read, yet may write the variable.
  bool is_variable = false;
  /// Null for a bucketed array.
  std::shared_ptr<Allocation> memory;
  std::vector<Part> parts;
  /// For a module's variable, or a view of one: its place, and where it started when this was made.
  std::shared_ptr<VariablePlace> place{};
  const std::byte* variable_start = nullptr;

  // Set together, by `arrange`.
  Layout layout = Layout::contiguous;
  std::int64_t size = 0;
  /// A scalar's has one dimension of one element, so only views need know of rank 0.
  Walk walk{};
  Shape shape;

  void arrange(const Walk& new_walk);
  /// `walk` at the rank of `shape`.
  Walk arrangement() const;
  /// Makes this a contiguous array over `all`, which has room for it.
  void cover(std::shared_ptr<Allocation> all, DType type, const Shape& extents,
             bool in_pinned_memory);

  Need need(bool writes) const { return {memory.get(), writes || is_variable}; }
  void* data() const { return walk.array.data; }
  std::size_t bytes() const { return static_cast<std::size_t>(size) * dtype.size(); }
  bool is_narrow() const { return walk.rank < 2 || size <= most_narrow_elements; }
  bool is_dense_aligned() const {
    return (reinterpret_cast<std::uintptr_t>(data()) & (dense_alignment(dtype.size()) - 1)) == 0;
  }
  bool is_pageable() const { return !device->is_cuda() && !is_pinned; }
  /// Where the elements of an array that is not bucketed lie.
  Bytes extent_in_memory() const {
    const auto address = reinterpret_cast<std::uintptr_t>(data());
    const Span span =
        layout == Layout::contiguous ? Span{0, size * walk.element_bytes} : span_of(walk);
    return {address + static_cast<std::uintptr_t>(span.low),
            address + static_cast<std::uintptr_t>(span.high)};
  }
  /// Such as `Array<float> of shape [3, 4]`.
  std::string describe(bool read_only = false) const;
};

/// All that the usual launch asks of an array, close together, and with one number for most checks.
struct Summary {
  static constexpr std::uint64_t rank_bits = 0xf;
  static std::uint64_t form_of(DType type, int rank) {
    return (type.id() << 4) | static_cast<std::uint64_t>(rank);
  }

  /// 0 for an array that needs more care.
  std::uint64_t form = 0;
  const DeviceState* device = nullptr;
  Resource* memory = nullptr;
  abi::Dense<1> start{};
};

struct ArrayState : Elements {
  explicit ArrayState(Elements elements) : Elements(std::move(elements)) { summarise(); }
  ArrayState(std::shared_ptr<Allocation> all, DType type, const Shape& extents,
             bool in_pinned_memory) {
    cover(std::move(all), type, extents, in_pinned_memory);
    summarise();
  }

  const Summary& summary() const { return summary_; }

  /// Itself; or for a variable that has moved, the same view of where it is now.
  ArrayState& current() { return place ? after_moves() : *this; }

  std::shared_ptr<ArrayState> gradient() const {
    if (!has_gradient_.load(std::memory_order_acquire)) return nullptr;
    const std::lock_guard lock(mutex_);
    return gradient_;
  }
  void set_gradient(std::shared_ptr<ArrayState> gradient);

 private:
  ArrayState& after_moves();

  void summarise() {
    if (layout != Layout::contiguous || is_variable || place || !is_narrow() || !is_dense_aligned())
      return;
    summary_ = {Summary::form_of(dtype, walk.rank),
                device,
                memory.get(),
                {data(), {walk.array.axes[0].extent}}};
  }

  Summary summary_;
  std::atomic<bool> has_gradient_ = false;
  mutable Mutex mutex_;
  std::shared_ptr<ArrayState> gradient_;
  /// The last that `current` gave, which holds the one before: another thread may be using that.
  std::shared_ptr<ArrayState> moved_;
};

using Needs = SmallList<Need, 72>;

inline void add_needs(Needs& needs, const Elements& array, bool writes) {
  if (array.memory) needs.push_back(array.need(writes));
  for (const Part& part : array.parts)
    needs.push_back({part.memory.get(), writes && !part.is_table});
}

/// Blocks until the host may read, or write, the array. It throws none of the work's errors.
void wait_on_host(const Elements& array, bool writes);

/// For a call that has waited for these: throws the error of any work that wrote one.
void throw_failure_in(std::initializer_list<const Elements*> arrays);

/// Whether a kernel on `device` can use the array: it is there, or all of it is pinned.
bool is_within_reach(const Elements& array, const DeviceState& device);

/// Whether writing `destination` could change what is read from `source`, or how either is found.
bool overlaps(const Elements& destination, const Elements& source);

/// A contiguous array over all of `memory`.
Elements elements_over(std::shared_ptr<Allocation> memory, DType type, const Shape& shape,
                       bool is_pinned);

/// Pageable or pinned memory of the caller's, for the length of one call.
Elements borrow_host(const void* data, DType type, const Shape& shape);

inline ArrayState& state_of(const AnyArray& array) {
  return Access::state(array, "Array").current();
}

/// Throws ArgumentError, naming `action`, if the array is read-only.
inline ArrayState& writable_state_of(const AnyArray& array, const char* action) {
  ArrayState& state = state_of(array);
  if (array.is_read_only()) [[unlikely]]
    fail<ArgumentError>("{} needs a writable array, got {}", action, state.describe(true));
  return state;
}

AnyArray make_array(Elements elements, bool read_only = false);

}  // namespace kjit::detail
