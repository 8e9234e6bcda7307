#pragma once

#include <cstdint>

#include "support/function_ref.hpp"

namespace kjit::detail {

/// The most threads that share one piece of work, the caller's among them.
std::int64_t pool_threads();

/// Calls `work(begin, end)` over parts of [0, count), on the pool's threads and the caller's,
/// and returns when all are done. No part is smaller than `grain`, but for the last. While another
/// thread has the pool, the caller does all the work. `work` must not throw.
void parallel_for(std::int64_t count, std::int64_t grain,
                  FunctionRef<void(std::int64_t, std::int64_t)> work);

}  // namespace kjit::detail
