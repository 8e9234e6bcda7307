#include "runtime/backend/cuda/cuda_pool.hpp"

#include <bit>

#include "runtime/backend/cuda/cuda_device.hpp"

namespace kjit::detail {
namespace {

CUmemLocation location_of(const Context& context) {
  CUmemLocation location{};
  location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  location.id = context.ordinal();
  return location;
}

CUstream stream_of(Queue& queue) { return static_cast<CUstream>(queue.native_handle()); }

class CudaPool final : public Pool {
 public:
  explicit CudaPool(Context& context) : context_(&context) {
    const RelaxedScope scope(context);
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = location_of(context);
    KJIT_CUDA(cuMemPoolCreate, &pool_, &properties);
    KJIT_CUDA(cuDeviceTotalMem, &total_, context.device());
    step_bits_ = std::countr_zero(std::bit_floor(total_ / 64));
    set_release_threshold(std::nullopt);
  }

  [[gnu::hot]] void* allocate(std::size_t bytes, Queue& queue) override {
    if (bytes > total_) return nullptr;  // The driver would first map all that it can.
    const RelaxedScope scope(*context_);
    CUdeviceptr data = 0;
    if (!got_memory(driver().cuMemAllocFromPoolAsync(&data, bytes, pool_, stream_of(queue)),
                    "cuMemAllocFromPoolAsync"))
      return nullptr;
    count(bytes);
    return pointer(data);
  }

  void free(void* data, std::size_t bytes, Queue& queue) override {
    const RelaxedScope scope(*context_);
    KJIT_CUDA(cuMemFreeAsync, address(data), stream_of(queue));
    count(-bytes);
  }

  std::uint64_t release_threshold() override {
    return attribute(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  }

  void set_release_threshold(std::optional<std::uint64_t> bytes) override {
    const RelaxedScope scope(*context_);
    const std::lock_guard lock(mutex_);
    chosen_ = bytes;
    check(apply_threshold(), "cuMemPoolSetAttribute");
  }

  PoolUsage usage() override {
    return {attribute(CU_MEMPOOL_ATTR_USED_MEM_CURRENT),
            attribute(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)};
  }

  void trim(std::size_t keep) override {
    const RelaxedScope scope(*context_);
    KJIT_CUDA(cuMemPoolTrimTo, pool_, keep);
  }

  bool is_accessible_from(DeviceBackend& accessor) override {
    const RelaxedScope scope(*context_);
    CUmemAccess_flags flags = CU_MEM_ACCESS_FLAGS_PROT_NONE;
    CUmemLocation location = location_of(CudaDevice::of(accessor).context());
    KJIT_CUDA(cuMemPoolGetAccess, &flags, pool_, &location);
    return flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
  }

  void set_accessible_from(DeviceBackend& accessor, bool enabled) override {
    const RelaxedScope scope(*context_);
    const CUmemAccessDesc access{
        location_of(CudaDevice::of(accessor).context()),
        enabled ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE};
    KJIT_CUDA(cuMemPoolSetAccess, pool_, &access, 1);
  }

 private:
  /// The driver's threshold counts the bytes in use, and with nothing spare the first allocation
  /// after each wait takes milliseconds. So the default follows them, in steps.
  CUresult apply_threshold() {
    std::uint64_t bytes = chosen_.value_or((total_ / 8) + (used_ >> step_bits_ << step_bits_));
    return driver().cuMemPoolSetAttribute(pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &bytes);
  }

  /// `change` wraps around for a free. It cannot fail, as the memory has changed hands.
  void count(std::size_t change) {
    const std::size_t before = used_.fetch_add(change, std::memory_order_relaxed);
    if (before >> step_bits_ == (before + change) >> step_bits_) return;
    const std::lock_guard lock(mutex_);
    if (!chosen_) apply_threshold();
  }

  std::uint64_t attribute(CUmemPool_attribute name) {
    const RelaxedScope scope(*context_);
    std::uint64_t value = 0;
    KJIT_CUDA(cuMemPoolGetAttribute, pool_, name, &value);
    return value;
  }

  Context* context_;
  CUmemoryPool pool_ = nullptr;
  std::size_t total_ = 0;
  int step_bits_ = 0;
  std::atomic<std::size_t> used_ = 0;
  Mutex mutex_;
  std::optional<std::uint64_t> chosen_;
};

}  // namespace

std::unique_ptr<Pool> make_cuda_pool(Context& context) {
  return std::make_unique<CudaPool>(context);
}

}  // namespace kjit::detail
