#include "runtime/cuda/cuda_library.hpp"

#include <array>

#include "support/fail.hpp"

namespace kjit::detail {
namespace {

bool exceeds(const Dim3& size, const Dim3& limit) {
  return size.x > limit.x || size.y > limit.y || size.z > limit.z;
}

std::string text_of(const Dim3& size) {
  return fmt::format("{} x {} x {}", size.x, size.y, size.z);
}

}  // namespace

CudaFunction::CudaFunction(Context& context, CUfunction handle)
    : context_(&context),
      handle_(handle),
      most_blocks_(context.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                   context.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                   context.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)),
      most_threads_(context.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                    context.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                    context.attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)),
      most_threads_in_all_(attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)),
      allowed_shared_(attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) {}

int CudaFunction::attribute(CUfunction_attribute name) const {
  const RelaxedScope scope(*context_);
  int value = 0;
  KJIT_CUDA(cuFuncGetAttribute, &value, name, handle_);
  return value;
}

void CudaFunction::allow_shared(std::int64_t bytes, const std::string& name) {
  const int fixed = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  const int limit = context_->attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  if (bytes > limit - fixed) {
    fail<ArgumentError>(
        "{}: {} bytes of dynamic shared memory is beyond the limit of {} (the device's {}, less {} "
        "static)",
        name, bytes, limit - fixed, limit, fixed);
  }
  // To the limit at once: two spellings of one kernel share the setting, and neither may lower it.
  const RelaxedScope scope(*context_);
  KJIT_CUDA(cuFuncSetAttribute, handle_, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
            limit - fixed);
  allowed_shared_ = limit - fixed;
}

void CudaFunction::prepare(const Grid& grid, const std::string& name) {
  if (exceeds(grid.blocks, most_blocks_)) {
    fail<ArgumentError>("{}: a grid of {} blocks is beyond the limit of {}", name,
                        text_of(grid.blocks), text_of(most_blocks_));
  }
  const std::int64_t threads =
      exceeds(grid.threads, most_threads_) ? 0 : grid.threads.x * grid.threads.y * grid.threads.z;
  if (threads == 0 || threads > most_threads_in_all_) {
    fail<ArgumentError>(
        "{}: a block of {} threads is beyond the limits: 1 to {} threads for this kernel, within "
        "{}",
        name, text_of(grid.threads), most_threads_in_all_, text_of(most_threads_));
  }
  if (grid.shared_bytes > allowed_shared_.load(std::memory_order_acquire))
    allow_shared(grid.shared_bytes, name);
}

CudaLibrary::CudaLibrary(Context& context, const void* image, std::string name)
    : module_(context), name_(std::move(name)) {
  const RelaxedScope scope(context);
  std::array<char, 4096> log{};
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, 2> values = {log.data(), pointer(log.size() - 1)};
  const CUresult result =
      driver().cuModuleLoadDataEx(module_.out(), image, 2, options.data(), values.data());
  const bool blames_image =
      (result >= CUDA_ERROR_INVALID_IMAGE && result < CUDA_ERROR_INVALID_HANDLE &&
       result != CUDA_ERROR_INVALID_CONTEXT);
  if (blames_image) {
    fail<LoadError>("the driver (CUDA {}) cannot load {} on cuda:{}: {}{}{}",
                    version_text(driver().version), name_, context.ordinal(), describe(result),
                    log[0] != 0 ? "\n" : "", log.data());
  }
  check(result, "cuModuleLoadDataEx");
}

CUfunction CudaLibrary::find(const std::string& symbol) const {
  const RelaxedScope scope(module_.context());
  CUfunction function = nullptr;
  const CUresult result = driver().cuModuleGetFunction(&function, module_.get(), symbol.c_str());
  if (result == CUDA_ERROR_NOT_FOUND) fail<LoadError>("{} lacks the kernel {}", name_, symbol);
  check(result, "cuModuleGetFunction");
  return function;
}

std::unique_ptr<Function> CudaLibrary::function(const EntryPoint& entry) {
  return std::make_unique<CudaFunction>(module_.context(), find(entry.symbol));
}

}  // namespace kjit::detail
