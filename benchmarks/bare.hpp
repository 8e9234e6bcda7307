#pragma once

#include <array>
#include <kjit/kjit.hpp>

#include "benchmarks/measure.hpp"
#include "tests/harness/bare_driver.hpp"

namespace bench {

/// The hand-written axpy, through the bare driver on a stream of its own, in kjit's context.
class BareAxpy {
 public:
  BareAxpy() {
    BARE(cuCtxSetCurrent, kjit::current_device().native_handle());
    BARE(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
    BARE(cuModuleLoadData, &module_, baseline_file("by_hand").data());
    BARE(cuModuleGetFunction, &function_, module_, "axpy");
  }
  BareAxpy(const BareAxpy&) = delete;
  BareAxpy& operator=(const BareAxpy&) = delete;
  ~BareAxpy() {  // NOLINT(bugprone-exception-escape): the constructor found this driver.
    BARE_FUNCTION(cuModuleUnload)(module_);
    BARE_FUNCTION(cuStreamDestroy)(stream_);
  }

  CUstream stream() const { return stream_; }

  void launch(float a, const float* x, float* y, int n) const {
    std::array<void*, 4> arguments = {&a, static_cast<void*>(&x), static_cast<void*>(&y), &n};
    BARE(cuLaunchKernel, function_, static_cast<unsigned>(n + 255) / 256, 1, 1, 256, 1, 1, 0,
         stream_, arguments.data(), nullptr);
  }

 private:
  CUstream stream_ = nullptr;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
};

}  // namespace bench
