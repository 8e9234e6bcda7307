#pragma once

#include <algorithm>
#include <cmath>
#include <kjit/kernel/matrix.hpp>

#include "benchmarks/bare.hpp"

namespace bench {

/// The kernels of kernels.kj, and a stream for all work, which is current.
struct DialectKernels {
  using Work = std::function<void()>;

  /// Element i is i % period.
  template <class T>
  kjit::Array<T> pattern(std::int64_t size, int period) const {
    kjit::Array<T> array = kjit::empty<T>(size);
    module.kernel("pattern").launch(size, period, array);
    return array;
  }

  /// Spread evenly over [0, end), and rounded down for an integer type.
  template <class T>
  kjit::Array<T> noise(std::int64_t size, int seed, float end) const {
    kjit::Array<T> array = kjit::empty<T>(size);
    module.kernel("noise").launch(size, seed, end, array);
    return array;
  }

  /// The time of one call among several in a row, which is the host's if that is the slower.
  Sample one_of(int calls, const Work& work) const {
    const Sample all = timed_after(stream, work, [=] {
      for (int i = 0; i < calls; ++i) work();
    });
    return [=] { return all() / calls; };
  }

  std::pair<double, double> queued(const Work& ours, const Work& theirs) const {
    // Few calls are enough for slow work.
    theirs();
    const int calls = timed_on(stream, theirs)() > 1000 ? 1 : 20;
    return compare(calls == 1 ? 8 : 200, 2, one_of(calls, ours), one_of(calls, theirs));
  }

  double alone(const Work& work) const {
    std::vector<double> samples(10);
    std::ranges::generate(samples, one_of(20, work));
    return middle_mean(samples);
  }

  kjit::Stream stream;
  kjit::StreamScope scope{stream};
  kjit::Module module = kjit::Module::from_dialect(baseline_file("kernels"));
};

template <class T>
void require_close(const kjit::Array<T>& ours, const kjit::Array<T>& theirs, const char* what,
                   double tolerance = 1e-4) {
  require(std::ranges::equal(
              ours.to_vector(), theirs.to_vector(),
              [=](double a, double b) { return std::abs(a - b) <= tolerance * std::abs(b); }),
          what);
}

}  // namespace bench
