#pragma once

#include "runtime/module/packing.hpp"

namespace kjit::detail {

/// A dense View in a launch's packed arguments. Every convention writes a pointer, and then the
/// extents. All here is inline and divides nothing, as a small launch would feel that.
class PackedView {
 public:
  [[gnu::always_inline]] PackedView(const PackingPlan::Step& step, const std::byte* buffer)
      : step_(&step), words_(buffer + step.offset), size_(extent(0)) {
    for (int d = 1; d < step.rank; ++d) size_ *= extent(d);
  }

  std::uintptr_t address() const { return static_cast<std::uintptr_t>(word(0)); }
  std::int64_t extent(int dimension) const { return word(1 + dimension); }
  std::int64_t size() const { return size_; }
  std::size_t bytes() const { return static_cast<std::size_t>(size_) * step_->dtype.size(); }

  /// Whether another View of the launch shares a byte with it. Unless this one `is_written`, only
  /// those that are writable count.
  [[gnu::always_inline]] bool meets_another(const PackingPlan& plan, const std::byte* buffer,
                                            bool is_written) const {
    for (const PackingPlan::Step& step : plan.steps) {
      if (&step == step_ || step.kind != Parameter::Kind::view || (!is_written && !step.writable))
        continue;
      const PackedView other(step, buffer);
      if (address() < other.address() + other.bytes() && other.address() < address() + bytes())
        return true;
    }
    return false;
  }

 private:
  std::int64_t word(std::ptrdiff_t number) const {
    std::int64_t value = 0;
    std::memcpy(&value, words_ + (number * std::ptrdiff_t{sizeof value}), sizeof value);
    return value;
  }

  const PackingPlan::Step* step_;
  const std::byte* words_;
  std::int64_t size_;
};

}  // namespace kjit::detail
