#pragma once

// The CUDA driver as another library would call it. It is opened at run time, so that programs
// still start where there is none.

#include <cuda.h>
#include <dlfcn.h>

#include <kjit/info.hpp>
#include <stdexcept>
#include <string>

namespace testing_kjit {

inline void* driver_symbol(const char* name) {
  static void* const library = ::dlopen(kjit::installation().driver.path.c_str(), RTLD_NOW);
  void* symbol = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (symbol == nullptr) throw std::runtime_error(std::string("the driver has no ") + name);
  return symbol;
}

inline void check_driver(CUresult result, const char* call) {
  if (result != CUDA_SUCCESS)
    throw std::runtime_error(std::string(call) + " failed with " + std::to_string(result));
}

}  // namespace testing_kjit

// Two steps, so that cuda.h's macros give the versioned name.
#define BARE_NAME(name) #name
#define BARE_FUNCTION(name)                                                                  \
  [] {                                                                                       \
    static const auto function =                                                             \
        reinterpret_cast<decltype(&(name))>(::testing_kjit::driver_symbol(BARE_NAME(name))); \
    return function;                                                                         \
  }()
/// Calls the driver, and throws if that fails.
#define BARE(name, ...) ::testing_kjit::check_driver(BARE_FUNCTION(name)(__VA_ARGS__), #name)

namespace testing_kjit {

/// A further context on a GPU. The current one stays current.
inline CUcontext create_context(int ordinal) {
  CUcontext context = nullptr;
  const auto create = reinterpret_cast<CUresult (*)(CUcontext*, unsigned, CUdevice)>(
      driver_symbol("cuCtxCreate_v2"));
  check_driver(create(&context, 0, ordinal), "cuCtxCreate");
  BARE(cuCtxPopCurrent, &context);
  return context;
}

}  // namespace testing_kjit
