#include "compiler/worker/reading/macros.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kjit/target.hpp"
#include "support/text.hpp"

namespace kjit::reading {
namespace {

constexpr const char* left_to_nvrtc =
    "__host__ __device__ __global__ __tile_global__ __tile__ __shared__ __constant__ __managed__ "
    "__grid_constant__ "
    "__forceinline__ __inline_hint__ __launch_bounds__ __maxnreg__ __cluster_dims__ __align__ "
    "__builtin_align__ __location__ __device_builtin__ __CUDACC_VER_BUILD__";

/// With the guards of the headers that are built into NVRTC.
constexpr const char* always_one =
    "__CUDACC__ __LP64__ __NVCC_DIAG_PRAGMA_SUPPORT__ __CUDA_RUNTIME_H__ __CUDA_RUNTIME_API_H__ "
    "__HOST_DEFINES_H__ __HOST_CONFIG_H__ __MATH_FUNCTIONS_H__ __DEVICE_FUNCTIONS_H__ "
    "__VECTOR_FUNCTIONS_H__ __NV_BUILTIN_INITIALIZER_LIST __NV_BUILTIN_MOVE_FORWARD";

bool has_flag(const Job& job, std::string_view flag) {
  return std::ranges::find(job.source.flags, flag) != job.source.flags.end();
}

}  // namespace

int standard_of(const Job& job) {
  for (const int year : {3, 11, 14, 20}) {
    if (has_flag(job, fmt::format("-std=c++{:02}", year))) return 2000 + year;
  }
  return 2017;
}

bool is_relocatable(const Job& job) { return has_flag(job, "-rdc=true") || has_flag(job, "-dlto"); }

std::string cuda_macros(const Job& job, std::string_view version) {
  std::string lines;
  const auto define = [&](std::string_view name, const auto& value) {
    lines += fmt::format("#define {} {}\n", name, value);
  };
  for (const std::string_view name : split(left_to_nvrtc, ' ')) define(name, name);
  for (const std::string_view name : split(always_one, ' ')) define(name, 1);
  // Its argument is expanded here, and may then hold commas.
  define("assert(...)", "assert((__VA_ARGS__))");

  const int major = std::stoi(std::string(version));
  const int minor = std::stoi(std::string(version.substr(version.find('.') + 1)));
  for (const std::string_view stem : {"__CUDACC_VER_", "__CUDA_API_VER_"}) {
    define(fmt::format("{}MAJOR__", stem), major);
    define(fmt::format("{}MINOR__", stem), minor);
  }
  const int number = (major * 1000) + (minor * 10);
  define("CUDART_VERSION", number);
  if (number >= 12080) define("__CUDACC_DEVICE_ATOMIC_BUILTINS__", 1);

  const Target target(job.target);
  const int architecture = target.architecture() * 10;
  define("__CUDA_ARCH__", architecture);
  define("__CUDA_ARCH_LIST__", architecture);
  if (target.suffix() == 'a')
    define(fmt::format("__CUDA_ARCH_FEAT_SM{}_ALL", architecture / 10), 1);
  if (target.suffix() == 'a' && number >= 12090) define("__CUDA_ARCH_SPECIFIC__", architecture);
  if (target.suffix() != 0 && number >= 12090)
    define("__CUDA_ARCH_FAMILY_SPECIFIC__", architecture);
  if (is_relocatable(job)) define("__CUDACC_RDC__", 1);
  if (has_flag(job, "-G")) define("__CUDACC_DEBUG__", 1);
  return lines;
}

}  // namespace kjit::reading
