#include "runtime/module/widened_launch.hpp"

#include <algorithm>

namespace kjit::detail {
namespace {

struct Passed {
  Passed(const PackingPlan& plan, const PackingPlan::Step& step, const std::byte* buffer)
      : dense(plan.convention->read_dense_view(buffer + step.offset, step.rank)) {
    for (int d = 0; d < step.rank; ++d) size *= dense.shape[d];
    begin = reinterpret_cast<std::uintptr_t>(dense.data);
    end = begin + (static_cast<std::size_t>(size) * step.dtype.size());
  }

  abi::Dense<abi::max_rank> dense;
  std::int64_t size = 1;
  std::uintptr_t begin;
  std::uintptr_t end;
};

}  // namespace

std::int64_t widened_threads(const Widening& widening, const abi::LaunchContext& launch,
                             const PackingPlan& plan, const std::byte* buffer) {
  std::int64_t count =
      widening.is_narrow ? std::min<std::int64_t>(launch.count, 0x7fffffff) : launch.count;
  for (const Widening::Leaf& leaf : widening.leaves) {
    const PackingPlan::Step& step = plan.steps[leaf.index];
    const Passed array(plan, step, buffer);
    if (array.begin % (step.dtype.size() * static_cast<std::size_t>(widening.width)) != 0 ||
        !std::equal(array.dense.shape + 1, array.dense.shape + step.rank, launch.extent + 1))
      return 0;
    count = std::min(count, array.size);
    for (const PackingPlan::Step& other : plan.steps) {
      if (&other == &step || other.kind != Parameter::Kind::view ||
          (!leaf.is_written && !other.writable))
        continue;
      if (const Passed second(plan, other, buffer);
          array.begin < second.end && second.begin < array.end)
        return 0;
    }
  }
  return count / widening.width;
}

}  // namespace kjit::detail
