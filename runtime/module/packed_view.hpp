#pragma once

#include "runtime/module/packing.hpp"

namespace kjit::detail {

/// A dense View, read back from a launch's packed arguments.
struct PackedView {
  PackedView(const PackingPlan& plan, std::size_t leaf, const std::byte* buffer)
      : step(&plan.steps[leaf]),
        dense(plan.convention->read_dense_view(buffer + step->offset, step->rank)) {
    for (int d = 0; d < step->rank; ++d) size *= dense.shape[d];
    begin = reinterpret_cast<std::uintptr_t>(dense.data);
    end = begin + (static_cast<std::size_t>(size) * step->dtype.size());
  }

  /// Whether another View of the launch shares a byte with it. Unless this one `is_written`, only
  /// those that are writable count.
  bool meets_another(const PackingPlan& plan, const std::byte* buffer, bool is_written) const {
    for (std::size_t leaf = 0; leaf < plan.steps.size(); ++leaf) {
      const PackingPlan::Step& other = plan.steps[leaf];
      if (&other == step || other.kind != Parameter::Kind::view || (!is_written && !other.writable))
        continue;
      if (const PackedView second(plan, leaf, buffer); begin < second.end && second.begin < end)
        return true;
    }
    return false;
  }

  const PackingPlan::Step* step;
  abi::Dense<abi::max_rank> dense;
  std::int64_t size = 1;
  std::uintptr_t begin;
  std::uintptr_t end;
};

}  // namespace kjit::detail
