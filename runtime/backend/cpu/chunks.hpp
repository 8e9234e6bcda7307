#pragma once

#include <algorithm>

#include "runtime/backend/cpu/thread_pool.hpp"
#include "runtime/plan/algorithm_plan.hpp"
#include "support/float_mode.hpp"

namespace kjit::detail {

/// Equal parts of an array, but for the last.
class Chunks {
 public:
  Chunks(std::int64_t elements, std::int64_t least_size, std::int64_t most_chunks)
      : elements_(elements), size_(std::max(least_size, parts_of(elements, most_chunks))) {}

  std::int64_t count() const { return parts_of(elements_, size_); }

  /// Calls `work(chunk, begin, end)` for each, on all cores.
  void for_each(FunctionRef<void(std::int64_t, std::int64_t, std::int64_t)> work) const {
    parallel_for(count(), 1, [&](std::int64_t first, std::int64_t last) {
      const DefaultFloatMode mode;
      for (std::int64_t chunk = first; chunk < last; ++chunk)
        work(chunk, chunk * size_, std::min(elements_, (chunk + 1) * size_));
    });
  }

 private:
  std::int64_t elements_;
  std::int64_t size_;
};

}  // namespace kjit::detail
