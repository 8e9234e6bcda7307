#include "runtime/backend/cuda/cuda_pool.hpp"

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
    // At the driver's threshold of 0, the first allocation after each wait takes milliseconds.
    KJIT_CUDA(cuDeviceTotalMem, &total_, context.device());
    set_release_threshold(total_ / 8);
  }

  [[gnu::hot]] void* allocate(std::size_t bytes, Queue& queue) override {
    if (bytes > total_) return nullptr;  // The driver would first map all that it can.
    const RelaxedScope scope(*context_);
    CUdeviceptr data = 0;
    return got_memory(driver().cuMemAllocFromPoolAsync(&data, bytes, pool_, stream_of(queue)),
                      "cuMemAllocFromPoolAsync")
               ? pointer(data)
               : nullptr;
  }

  void free(void* data, Queue& queue) override {
    const RelaxedScope scope(*context_);
    KJIT_CUDA(cuMemFreeAsync, address(data), stream_of(queue));
  }

  std::uint64_t release_threshold() override {
    return attribute(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD);
  }

  void set_release_threshold(std::uint64_t bytes) override {
    const RelaxedScope scope(*context_);
    KJIT_CUDA(cuMemPoolSetAttribute, pool_, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &bytes);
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
  std::uint64_t attribute(CUmemPool_attribute name) {
    const RelaxedScope scope(*context_);
    std::uint64_t value = 0;
    KJIT_CUDA(cuMemPoolGetAttribute, pool_, name, &value);
    return value;
  }

  Context* context_;
  CUmemoryPool pool_ = nullptr;
  std::size_t total_ = 0;
};

}  // namespace

std::unique_ptr<Pool> make_cuda_pool(Context& context) {
  return std::make_unique<CudaPool>(context);
}

}  // namespace kjit::detail
