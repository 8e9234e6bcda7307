// What a failed driver call becomes.

#include <fmt/format.h>

#include <map>

#include "runtime/backend/cuda/cuda_backend.hpp"
#include "runtime/backend/cuda/driver.hpp"
#include "support/fail.hpp"
#include "support/mutex.hpp"
#include "support/process_local.hpp"

namespace kjit::detail {
namespace {

std::string suspects_in(CUcontext context) {
  constexpr std::size_t most_named = 12;
  const auto list = list_kernels_in_flight.load();
  std::set<std::string> names = list != nullptr ? list(context) : std::set<std::string>();
  if (names.empty())
    return "No kernel of kjit's was in flight, so suspect other code, or a wrapped pointer";
  const std::size_t count = names.size();
  while (names.size() > most_named) names.erase(std::prev(names.end()));
  return fmt::format("In flight: {}{}", fmt::join(names, ", "),
                     count > most_named ? fmt::format(" and {} more", count - most_named) : "");
}

/// The first answer is kept. After it, kjit takes all the context's work as ended.
std::string suspects() {
  struct Known {
    Mutex mutex;
    std::map<unsigned long long, std::string> by_context;
  };
  CUcontext context = nullptr;
  unsigned long long id = 0;
  if (driver().cuCtxGetCurrent(&context) == CUDA_SUCCESS && context != nullptr)
    driver().cuCtxGetId(context, &id);
  Known& known = ProcessLocal<Known>::get();
  const std::lock_guard lock(known.mutex);
  std::string& text = known.by_context[id];
  if (text.empty()) text = suspects_in(context);
  return text;
}

}  // namespace

std::atomic<std::set<std::string> (*)(void*)> list_kernels_in_flight = nullptr;

bool loses_context(CUresult result) {
  // By number, as older toolkits' headers lack the last three.
  constexpr int tensor_memory_leak = 721;
  constexpr int contained = 226;
  constexpr int external_device = 911;
  switch (static_cast<int>(result)) {
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case tensor_memory_leak:
    case contained:
    case external_device:
      return true;
    default:
      return false;
  }
}

void throw_driver_error(CUresult result, const char* call) {
  const std::string failure = fmt::format("{} failed: {}", call, describe(result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemoryError(failure);
  if (!loses_context(result)) throw DeviceError(failure, result, false);
  throw DeviceError(
      fmt::format("{}. The GPU's context is lost, with all its memory, and only a new process can "
                  "use the GPU again. {}. To find the cause, compile dialect kernels with "
                  "check_bounds (KJIT_CHECK_BOUNDS=1), which sees plain CUDA on the CPU "
                  "(KJIT_DEVICE=cpu), or run under compute-sanitizer",
                  failure, suspects()),
      result, true);
}

}  // namespace kjit::detail
