#pragma once

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {

/// Adds 1 to each element, after `WASTE` thousand steps that change nothing. WRONG spoils that.
inline constexpr const char* bump_dialect = R"(
#ifndef WRONG
#define WRONG 0
#endif
template <int WASTE, class T>
[[kjit::kernel]] void bump(kjit::View<T> y) {
  static_assert(WASTE >= 0, "no negative waste");
  unsigned h = unsigned(kjit::tid());
  for (int i = 0; i < WASTE * 1000; ++i) h = (h ^ (h >> 7)) * 747796405u + 1;
  y[kjit::tid()] += T(WASTE > 0 && h == 12345u ? 5 : 1) + T(WRONG);
})";

inline constexpr const char* bump_cuda = R"(
template <int WASTE>
__global__ void bump(float* y, int n) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned h = at;
  for (int i = 0; i < WASTE * 1000; ++i) h = (h ^ (h >> 7)) * 747796405u + 1;
  if (at < n) y[at] += WASTE > 0 && h == 12345u ? 5 : 1;
})";

inline auto blocks_for(int n) {
  return [n](const kjit::Choice& choice) {
    return kjit::Grid{.blocks = {(n + choice["BLOCK"] - 1) / choice["BLOCK"]},
                      .threads = {choice["BLOCK"]}};
  };
}

/// Why each candidate of the last launch was dropped.
inline std::vector<std::string> reasons(const kjit::Tuner& tuner) {
  std::vector<std::string> all;
  for (const kjit::TuningCandidate& each : tuner.last().candidates) all.push_back(each.dropped);
  return all;
}

}  // namespace testing_kjit
