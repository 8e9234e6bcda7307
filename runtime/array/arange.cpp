#include <cmath>

#include "kjit/create.hpp"
#include "runtime/plan/numbers.hpp"
#include "support/fail.hpp"

namespace kjit {

std::int64_t detail::range_size(std::int64_t start, std::int64_t stop, std::int64_t step,
                                DType type) {
  if (step == 0) fail<ArgumentError>("arange's step cannot be 0");
  if (step > 0 ? stop <= start : stop >= start) return 0;
  const auto magnitude = [&](std::uint64_t value) { return step > 0 ? value : 0 - value; };
  const std::uint64_t steps =
      (magnitude(static_cast<std::uint64_t>(stop) - static_cast<std::uint64_t>(start)) - 1) /
      magnitude(static_cast<std::uint64_t>(step));
  const auto last = static_cast<std::int64_t>(static_cast<std::uint64_t>(start) +
                                              (steps * static_cast<std::uint64_t>(step)));
  for (const std::int64_t value : {start, last}) {
    if (!holds_exactly(type, value))
      fail<ArgumentError>("arange would reach {}, which {} cannot hold", value, type.name());
  }
  return checked(steps + 1);
}

std::int64_t detail::range_size(double start, double stop, double step, DType) {
  const double steps = std::ceil((stop - start) / step);
  if (!std::isfinite(steps) || steps >= 0x1p62)
    fail<ArgumentError>("arange from {} to {} by {} has no end", start, stop, step);
  return steps > 0 ? static_cast<std::int64_t>(steps) : 0;
}

}  // namespace kjit
