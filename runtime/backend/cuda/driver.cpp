#include "runtime/backend/cuda/driver.hpp"

#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <variant>

#include "runtime/backend/cuda/cuda_backend.hpp"
#include "support/fail.hpp"
#include "support/settings.hpp"
#include "support/shared_library.hpp"

namespace kjit::detail {
namespace {

constexpr int oldest_driver = 12040;

using DriverOrError = std::variant<Driver, DeviceError, NoGpuError>;

std::atomic<bool> was_forked = false;

// At load, since a handler that is added while a fork is under way misses that fork.
[[maybe_unused]] const int watches_forks = pthread_atfork(nullptr, nullptr, [] {
  if (usable_driver.exchange(nullptr) != nullptr) was_forked = true;
});

std::string describe_with(const Driver& api, CUresult result) {
  const char* name = nullptr;
  const char* text = nullptr;
  api.cuGetErrorName(result, &name);
  api.cuGetErrorString(result, &text);
  return name != nullptr && text != nullptr
             ? fmt::format("{} ({})", name, text)
             : fmt::format("CUDA error {}", static_cast<int>(result));
}

/// A library that is there but lacks one of its own dependencies gives the same error as one that
/// is not there. With RTLD_NOLOAD, the loader stops once it has found the file.
bool is_absent(const std::string& library) {
  const NoFork scope;
  ::dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  const char* problem = ::dlerror();
  return problem != nullptr && std::string_view(problem).ends_with(std::strerror(ENOENT));
}

SharedLibrary open_library() {
  const std::string chosen = settings::driver.get();
  const std::string name = chosen.empty() ? "libcuda.so.1" : chosen;
  SharedLibrary library(name);
  if (library) return library;
  if (!is_absent(name))
    fail<DeviceError>("the CUDA driver {} cannot be loaded: {}", name, library.problem());
  fail<NoGpuError>("the CUDA driver was not found; looked for {}: {}",
                   chosen.empty() ? "libcuda.so.1 in LD_LIBRARY_PATH and the system's library "
                                    "folders (KJIT_DRIVER names another)"
                                  : chosen,
                   library.problem());
}

[[noreturn]] void refuse_old_driver(const SharedLibrary& library, int version) {
  const std::string problem =
      fmt::format("the driver {} supports CUDA {}, but kjit needs {} or later", library.path(),
                  version_text(version), version_text(oldest_driver));
  const auto start = library.find<std::remove_pointer_t<PFN_cuInit_v2000>>("cuInit");
  if (start != nullptr && start(0) == CUDA_ERROR_NO_DEVICE)
    throw NoGpuError(problem + "; and it sees no GPU");
  throw DeviceError(problem);
}

Driver load() {
  const SharedLibrary library = open_library();
  const auto get_version =
      library.find<std::remove_pointer_t<PFN_cuDriverGetVersion_v2020>>("cuDriverGetVersion");
  const auto get_address =
      library.find<std::remove_pointer_t<PFN_cuGetProcAddress_v12000>>("cuGetProcAddress_v2");
  if (get_version == nullptr) fail<DeviceError>("{} is not a CUDA driver", library.path());
  Driver api{};
  api.path = library.path();
  if (get_version(&api.version) == CUDA_ERROR_STUB_LIBRARY) {
    fail<DeviceError>(
        "{} is the toolkit's stub, not a CUDA driver; take its folder off the library path",
        api.path);
  }
  if (api.version < oldest_driver || get_address == nullptr)
    refuse_old_driver(library, api.version);

  const auto find = [&](const char* name, int version) {
    void* function = nullptr;
    if (get_address(name, &function, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, nullptr) !=
            CUDA_SUCCESS ||
        function == nullptr) {
      fail<DeviceError>("the driver {} has no {}", api.path, name);
    }
    return function;
  };
#define KJIT_FIND(name, version) \
  api.name = reinterpret_cast<PFN_##name##_v##version>(find(#name, version));
  KJIT_DRIVER_FUNCTIONS(KJIT_FIND)
#undef KJIT_FIND

  CUresult result = api.cuInit(0);
  if (result == CUDA_SUCCESS) result = api.cuDeviceGetCount(&api.device_count);
  if (result == CUDA_SUCCESS) return api;
  const std::string problem =
      fmt::format("the driver {} did not start: {}", api.path, describe_with(api, result));
  if (result == CUDA_ERROR_NO_DEVICE) throw NoGpuError(problem);
  throw DeviceError(problem);
}

}  // namespace

std::atomic<const Driver*> usable_driver = nullptr;

const Driver& load_driver() {
  static const auto* const outcome = []() -> DriverOrError* {
    try {
      auto* loaded = new DriverOrError(load());
      usable_driver = &std::get<Driver>(*loaded);
      return loaded;
    } catch (const NoGpuError& error) {
      return new DriverOrError(error);
    } catch (const DeviceError& error) {
      return new DriverOrError(error);
    }
  }();
  if (was_forked) {
    throw DeviceError(
        "CUDA cannot be used after fork, because the parent process had already started the "
        "driver; fork before the first use of a GPU, or exec");
  }
  if (const auto* error = std::get_if<NoGpuError>(outcome)) throw NoGpuError(error->what());
  if (const auto* error = std::get_if<DeviceError>(outcome)) throw DeviceError(error->what());
  return std::get<Driver>(*outcome);
}

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string describe(CUresult result) { return describe_with(driver(), result); }

}  // namespace kjit::detail
