#include "runtime/backend/cuda/cuda_library.hpp"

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
      own_cluster_(attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                   attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                   attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)),
      allowed_shared_(attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)) {}

int CudaFunction::attribute(CUfunction_attribute name) const {
  const RelaxedScope scope(*context_);
  int value = 0;
  KJIT_CUDA(cuFuncGetAttribute, &value, name, handle_);
  return value;
}

void CudaFunction::allow_shared(std::int64_t bytes, const std::string& name) {
  if (bytes <= allowed_shared_.load(std::memory_order_acquire)) return;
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
  allow_shared(grid.shared_bytes, name);
  if (own_cluster_.x != 0 || has_clusters(grid)) check_cluster(grid, name);
  if (!grid.cooperative) return;
  const std::int64_t at_once = std::int64_t{occupancy(threads, grid.shared_bytes, name)} *
                               context_->attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  if (grid.blocks.x * grid.blocks.y > at_once / grid.blocks.z) {
    fail<ArgumentError>(
        "{}: a cooperative grid of {} blocks is beyond the limit of {} that can run at once", name,
        text_of(grid.blocks), at_once);
  }
}

void CudaFunction::check_cluster(const Grid& grid, const std::string& name) {
  if (context_->attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0)
    fail<UnsupportedError>("{}: cuda:{} has no clusters, which need compute capability 9.0", name,
                           context_->ordinal());
  const Dim3& cluster = has_clusters(grid) ? grid.cluster : own_cluster_;
  if (own_cluster_.x != 0 && (exceeds(cluster, own_cluster_) || exceeds(own_cluster_, cluster))) {
    fail<ArgumentError>("{}: it is compiled for clusters of {}, got {}", name,
                        text_of(own_cluster_), text_of(cluster));
  }
  constexpr int portable = 8;
  constexpr int most = 16;
  const std::int64_t size =
      exceeds(cluster, {most, most, most}) ? 0 : cluster.x * cluster.y * cluster.z;
  if (size == 0 || size > most)
    fail<ArgumentError>("{}: a cluster of {} blocks is beyond the limit of 1 to {}", name,
                        text_of(cluster), most);
  if (grid.blocks.x % cluster.x != 0 || grid.blocks.y % cluster.y != 0 ||
      grid.blocks.z % cluster.z != 0) {
    fail<ArgumentError>("{}: a grid of {} blocks is no multiple of its cluster, {}", name,
                        text_of(grid.blocks), text_of(cluster));
  }
  const RelaxedScope scope(*context_);
  if (size > portable)
    KJIT_CUDA(cuFuncSetAttribute, handle_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

KernelAttributes CudaFunction::attributes() {
  return {attribute(CU_FUNC_ATTRIBUTE_NUM_REGS), attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
          attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
          attribute(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES), static_cast<int>(most_threads_in_all_)};
}

int CudaFunction::occupancy(std::int64_t threads, std::int64_t shared_bytes,
                            const std::string& name) {
  if (threads == 0 || threads > most_threads_in_all_)
    fail<ArgumentError>("{}: a block has 1 to {} threads, got {}", name, most_threads_in_all_,
                        threads);
  allow_shared(shared_bytes, name);
  const RelaxedScope scope(*context_);
  int blocks = 0;
  KJIT_CUDA(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, handle_,
            static_cast<int>(threads), static_cast<std::size_t>(shared_bytes));
  return blocks;
}

int CudaFunction::suggested_block_size(std::int64_t shared_bytes, const std::string& name) {
  allow_shared(shared_bytes, name);
  const RelaxedScope scope(*context_);
  int blocks = 0;
  int threads = 0;
  KJIT_CUDA(cuOccupancyMaxPotentialBlockSize, &blocks, &threads, handle_, nullptr,
            static_cast<std::size_t>(shared_bytes), 0);
  return threads;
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

std::span<std::byte> CudaLibrary::variable(const std::string& symbol) {
  const RelaxedScope scope(module_.context());
  CUdeviceptr data = 0;
  std::size_t size = 0;
  KJIT_CUDA(cuModuleGetGlobal, &data, &size, module_.get(), symbol.c_str());
  return {static_cast<std::byte*>(pointer(data)), size};
}

std::unique_ptr<Function> CudaLibrary::function(const EntryPoint& entry) {
  return std::make_unique<CudaFunction>(module_.context(), find(entry.symbol));
}

}  // namespace kjit::detail
