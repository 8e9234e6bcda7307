#include "runtime/backend/cuda/cuda_library.hpp"

#include <array>

#include "runtime/backend/cuda/cuda_function.hpp"
#include "support/fail.hpp"

namespace kjit::detail {

CudaLibrary::CudaLibrary(Context& context, const void* image, std::string name,
                         DemandsBySymbol demands)
    : module_(context), name_(std::move(name)), demands_(std::move(demands)) {
  const WaitingScope scope(context);
  std::array<char, 4096> log{};
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values = {log.data(), pointer(log.size() - 1)};
  const CUresult result =
      driver().cuModuleLoadDataEx(module_.out(), image, 2, options.data(), values.data());
  const bool blames_image =
      (result >= CUDA_ERROR_INVALID_IMAGE && result < CUDA_ERROR_INVALID_HANDLE &&
       result != CUDA_ERROR_INVALID_CONTEXT && !loses_context(result));
  if (blames_image) {
    fail<LoadError>("the driver (CUDA {}) cannot load {} on cuda:{}: {}{}{}",
                    version_text(driver().version), name_, context.ordinal(), describe(result),
                    log[0] != 0 ? "\n" : "", log.data());
  }
  check(result, "cuModuleLoadDataEx");
}

CUfunction CudaLibrary::find(const std::string& symbol) const {
  const WaitingScope scope(module_.context());
  CUfunction function = nullptr;
  const CUresult result = driver().cuModuleGetFunction(&function, module_.get(), symbol.c_str());
  if (result == CUDA_ERROR_NOT_FOUND) fail<LoadError>("{} lacks the kernel {}", name_, symbol);
  check(result, "cuModuleGetFunction");
  return function;
}

std::span<std::byte> CudaLibrary::variable(const std::string& symbol) {
  const RelaxedScope scope(module_.context());
  CUdeviceptr data = 0;
  std::size_t size = 0;
  KJIT_CUDA(cuModuleGetGlobal, &data, &size, module_.get(), symbol.c_str());
  return {static_cast<std::byte*>(pointer(data)), size};
}

std::unique_ptr<Function> CudaLibrary::function(const EntryPoint& entry) {
  const auto known = demands_.find(entry.symbol);
  return std::make_unique<CudaFunction>(module_.context(), find(entry.symbol),
                                        known != demands_.end() ? known->second : LaunchDemands());
}

}  // namespace kjit::detail
