#pragma once

#include <array>
#include <kjit/kjit.hpp>

#include "benchmarks/measure.hpp"
#include "tests/harness/bare_driver.hpp"

namespace bench {

template <class T>
CUdeviceptr address_of(const kjit::Array<T>& array) {
  return reinterpret_cast<CUdeviceptr>(array.data());
}

/// Samples the device time of `work`. It follows `before` on `stream`.
inline Sample timed_after(const kjit::Stream& stream, std::function<void()> before,
                          std::function<void()> work) {
  return [stream, before = std::move(before), work = std::move(work), start = kjit::Event(),
          end = kjit::Event()] {
    before();
    start.record(stream);
    work();
    end.record(stream);
    return 1000 * kjit::elapsed_milliseconds(start, end);
  };
}

/// A first call keeps the device busy while the timed one is queued.
inline Sample timed_on(const kjit::Stream& stream, const std::function<void()>& work) {
  return timed_after(stream, work, work);
}

/// Columns, then rows.
using Dimensions = std::array<unsigned, 2>;

template <class... A>
void bare_launch(CUfunction function, CUstream stream, Dimensions grid, Dimensions block,
                 A... arguments) {
  std::array<void*, sizeof...(A)> pointers = {static_cast<void*>(&arguments)...};
  BARE(cuLaunchKernel, function, grid[0], grid[1], 1, block[0], block[1], 1, 0, stream,
       pointers.data(), nullptr);
}

/// The hand-written kernels, through the bare driver, in kjit's context.
class ByHand {
 public:
  ByHand() {
    BARE(cuCtxSetCurrent, kjit::current_device().native_handle());
    BARE(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
    BARE(cuModuleLoadData, &module_, baseline_file("by_hand").data());
    axpy_ = function("axpy");
  }
  ByHand(const ByHand&) = delete;
  ByHand& operator=(const ByHand&) = delete;
  ~ByHand() {  // NOLINT(bugprone-exception-escape): the constructor found this driver.
    BARE_FUNCTION(cuModuleUnload)(module_);
    BARE_FUNCTION(cuStreamDestroy)(stream_);
  }

  CUstream stream() const { return stream_; }

  CUfunction function(const char* name) const {
    CUfunction found = nullptr;
    BARE(cuModuleGetFunction, &found, module_, name);
    return found;
  }

  void axpy(float a, const float* x, float* y, int n) const {
    bare_launch(axpy_, stream_, {static_cast<unsigned>(n + 255) / 256, 1}, {256, 1}, a, x, y, n);
  }

 private:
  CUstream stream_ = nullptr;
  CUmodule module_ = nullptr;
  CUfunction axpy_ = nullptr;
};

}  // namespace bench
