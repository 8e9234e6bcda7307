// From the start of a process to its first result, beside the bare driver with a built-in cubin.

#include <algorithm>
#include <cstdio>

#include "benchmarks/bare.hpp"
#include "support/shared_library.hpp"
#include "tests/harness/process.hpp"

namespace bench {
namespace {

constexpr int first_size = 10'240;

/// In microseconds, on a clock that processes share.
double now() {
  return std::chrono::duration<double, std::micro>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

int finish(const std::vector<float>& result) {
  std::printf("%f\n", now());
  require(std::ranges::count(result, 7.0F) == first_size, "axpy");
  return 0;
}

SCENARIO(start_with_kjit) {
  const kjit::Module module = kjit::Module::from_dialect(axpy_source);
  const kjit::Array<float> x = kjit::from_vector(std::vector<float>(first_size, 2));
  const kjit::Array<float> y = kjit::from_vector(std::vector<float>(first_size, 1));
  module.kernel("axpy").launch(first_size, 3.0F, x, y);
  return finish(y.to_vector());
}

// BARE would ask kjit where the driver is, and that takes time.
#define DRIVER(name, ...) \
  testing_kjit::check_driver(driver.find<decltype(name)>(BARE_NAME(name))(__VA_ARGS__), #name)

SCENARIO(start_bare) {
  const kjit::SharedLibrary driver(arguments.at(0));
  if (!driver) throw std::runtime_error(driver.problem());
  CUdevice device = 0;
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  DRIVER(cuInit, 0);
  DRIVER(cuDeviceGet, &device, 0);
  DRIVER(cuDevicePrimaryCtxRetain, &context, device);
  DRIVER(cuCtxSetCurrent, context);
  DRIVER(cuModuleLoadData, &module, baseline_file("by_hand").data());
  DRIVER(cuModuleGetFunction, &function, module, "axpy");
  constexpr std::size_t bytes = first_size * sizeof(float);
  const auto upload = [&](float value) {
    CUdeviceptr address = 0;
    DRIVER(cuMemAlloc, &address, bytes);
    DRIVER(cuMemcpyHtoD, address, std::vector<float>(first_size, value).data(), bytes);
    return address;
  };
  CUdeviceptr x = upload(2);
  CUdeviceptr y = upload(1);
  float a = 3;
  int size = first_size;
  std::array<void*, 4> pointers = {&a, &x, &y, &size};
  DRIVER(cuLaunchKernel, function, first_size / 256, 1, 1, 256, 1, 1, 0, nullptr, pointers.data(),
         nullptr);
  std::vector<float> result(first_size);
  DRIVER(cuMemcpyDtoH, result.data(), y, bytes);
  return finish(result);
}

}  // namespace

void measure_startup(Results& results) {
  const std::string driver = kjit::installation().driver.path;
  const auto time = [&](const char* name) {
    const double start = now();
    return in_new_process(name, {driver}) - start;
  };
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int run = 0; run < 16; ++run) {
    ours.push_back(time("start_with_kjit"));
    theirs.push_back(time("start_bare"));
  }
  results.push_back(
      {"start to first result", "bare driver", middle_mean(ours), middle_mean(theirs), {1.10}});
}

}  // namespace bench
