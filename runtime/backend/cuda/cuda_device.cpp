#include "runtime/backend/cuda/cuda_device.hpp"

#include <array>

#include "compiler/artifact/convention/convention.hpp"
#include "compiler/artifact/image/cubin.hpp"
#include "compiler/artifact/image/ptx.hpp"
#include "runtime/backend/cuda/cuda_backend.hpp"
#include "runtime/backend/cuda/cuda_graph.hpp"
#include "runtime/backend/cuda/cuda_library.hpp"
#include "runtime/backend/cuda/cuda_pool.hpp"
#include "runtime/backend/cuda/cuda_queue.hpp"
#include "runtime/backend/cuda/cuda_tensor_map.hpp"
#include "runtime/backend/cuda/cuda_texels.hpp"
#include "runtime/backend/cuda/tile_library.hpp"
#include "support/fail.hpp"

namespace kjit::detail {

namespace {

/// CUDA 12.x brought PTX 8.x and 13.x brought 9.x, and no release has brought a later minor version
/// than its own. What slips through, the driver refuses.
void check_ptx_version(int version, const std::string& name) {
  const int needed = (((version / 10) + 4) * 1000) + (version % 10 * 10);
  if (version >= 80 && needed > driver().version) {
    fail<LoadError>(
        "{} is PTX {}.{}, which needs a driver for CUDA {} or later, but this one is for {}; "
        "update it, or use a cubin",
        name, version / 10, version % 10, version_text(needed), version_text(driver().version));
  }
}

/// The driver's own error does not say this. A cubin runs on all drivers of its major version.
void check_cubin_release(std::string_view cubin, const std::string& name) try {
  if (const int release = release_of_cubin(cubin); release / 1000 > driver().version / 1000) {
    fail<LoadError>(
        "{} is a cubin from CUDA {}, which needs a driver for CUDA {} or later, but this one is "
        "for {}; update it, or compile with an older toolkit",
        name, version_text(release), release / 1000, version_text(driver().version));
  }
} catch (const DecodeError&) {
  fail<LoadError>("cannot load {}: it is truncated or damaged", name);
}

/// They come from the binary itself, so they hold for code from any source. The dialect's own
/// kernels make none.
CudaLibrary::DemandsBySymbol demands_in(const Artifact& artifact, const std::string& name) try {
  CudaLibrary::DemandsBySymbol demands;
  if (artifact.entries.empty() || artifact.entries.front().abi != plain_convention) return demands;
  if (artifact.target.starts_with("sm_")) return demands_in_cubin(artifact.binary);
  for (const Image& image : read_images(artifact.binary)) {
    for (const Image::Kernel& kernel : image.kernels)
      demands.emplace(kernel.symbol, kernel.demands);
  }
  return demands;
} catch (const LoadError& error) {
  fail<LoadError>("cannot load {}: {}", name, error.what());
} catch (const DecodeError&) {
  fail<LoadError>("cannot load {}: it is truncated or damaged", name);
}

CUlimit limit_for(Reserve reserve) {
  if (reserve == Reserve::heap) return CU_LIMIT_MALLOC_HEAP_SIZE;
  return reserve == Reserve::stack ? CU_LIMIT_STACK_SIZE : CU_LIMIT_PRINTF_FIFO_SIZE;
}

}  // namespace

int cuda_device_count() { return driver().device_count; }
int cuda_driver_version() { return driver().version; }
int cuda_capability(int ordinal) { return Context(ordinal).capability(); }

ContextIdentity identify_context(void* context) {
  auto* handle = static_cast<CUcontext>(context);
  unsigned long long id = 0;
  if (const CUresult result = driver().cuCtxGetId(handle, &id); result != CUDA_SUCCESS) {
    fail<ArgumentError>("{} is not a live CUDA context: {}", context, describe(result));
  }
  CUdevice device = 0;
  CUcontext other = nullptr;
  KJIT_CUDA(cuCtxPushCurrent, handle);
  const CUresult result = driver().cuCtxGetDevice(&device);
  KJIT_CUDA(cuCtxPopCurrent, &other);
  check(result, "cuCtxGetDevice");

  unsigned flags = 0;
  int primary_exists = 0;
  KJIT_CUDA(cuDevicePrimaryCtxGetState, device, &flags, &primary_exists);
  if (primary_exists == 0) return {device, id, false};
  KJIT_CUDA(cuDevicePrimaryCtxRetain, &other, device);
  KJIT_CUDA(cuDevicePrimaryCtxRelease, device);
  return {device, id, other == handle};
}

std::unique_ptr<DeviceBackend> make_cuda_backend(int ordinal) {
  return std::make_unique<CudaDevice>(ordinal);
}

std::unique_ptr<DeviceBackend> make_cuda_backend(void* context, const ContextIdentity& identity) {
  return std::make_unique<CudaDevice>(identity.ordinal, static_cast<CUcontext>(context),
                                      identity.id);
}

MemoryPlace locate_memory(const void* data) {
  const Driver* api = open_driver();
  unsigned type = 0;
  unsigned is_managed = 0;
  int ordinal = -1;
  std::array names = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                      CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 3> values = {&type, &is_managed, &ordinal};
  if (api == nullptr ||
      api->cuPointerGetAttributes(3, names.data(), values.data(), address(data)) != CUDA_SUCCESS)
    return {};
  return {true, type == CU_MEMORYTYPE_HOST && is_managed == 0, is_managed != 0,
          type == CU_MEMORYTYPE_DEVICE ? ordinal : -1};
}

Properties CudaDevice::properties() {
  std::array<char, 256> name{};
  KJIT_CUDA(cuDeviceGetName, name.data(), name.size() - 1, context_.device());
  Properties properties{
      .id = fmt::format("cuda:{}", context_.ordinal()),
      .name = name.data(),
      .ordinal = context_.ordinal(),
      .capability = {context_.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                     context_.attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)},
      .multiprocessors = context_.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .has_pools = context_.attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0,
      .is_primary = context_.is_primary()};
  KJIT_CUDA(cuDeviceTotalMem, &properties.total_memory, context_.device());
  if (!context_.is_primary()) properties.id += fmt::format(" (context {})", native_handle());
  return properties;
}

std::size_t CudaDevice::free_memory() {
  const RelaxedScope scope(context_);
  std::size_t free = 0;
  std::size_t total = 0;
  KJIT_CUDA(cuMemGetInfo, &free, &total);
  return free;
}

void CudaDevice::synchronize() {
  const WaitingScope scope(context_);
  check(driver().cuCtxSynchronize(), "cuCtxSynchronize");
}

std::size_t CudaDevice::reserved(Reserve reserve) {
  const RelaxedScope scope(context_);
  std::size_t bytes = 0;
  KJIT_CUDA(cuCtxGetLimit, &bytes, limit_for(reserve));
  return bytes;
}

bool CudaDevice::try_reserve(Reserve reserve, std::size_t bytes) {
  const RelaxedScope scope(context_);
  const CUresult result = driver().cuCtxSetLimit(limit_for(reserve), bytes);
  return result != CUDA_ERROR_INVALID_VALUE && got_memory(result, "cuCtxSetLimit");
}

void CudaDevice::run_in_context(const std::function<void()>& work) {
  const WaitingScope scope(context_);
  work();
}

std::unique_ptr<Queue> CudaDevice::create_queue(int priority) {
  return make_cuda_queue(*this, priority);
}
std::unique_ptr<Queue> CudaDevice::wrap_queue(void* handle) {
  return wrap_cuda_queue(*this, static_cast<CUstream>(handle));
}
std::unique_ptr<Marker> CudaDevice::create_marker(bool timing) {
  return make_cuda_marker(context_, timing);
}

std::unique_ptr<TexelStorage> CudaDevice::create_texels(const Texels& texels) {
  return make_cuda_texels(context_, texels);
}
LinearTextureLimits CudaDevice::linear_texture_limits() {
  return cuda_linear_texture_limits(context_);
}
std::unique_ptr<LinearTexture> CudaDevice::create_texture(const LinearTexturePlan& plan,
                                                          const TextureOptions& options) {
  return make_cuda_texture(context_, plan, options);
}
void CudaDevice::encode_tensor_map(const TensorMapPlan& plan,
                                   std::span<std::byte, TensorMap::size_bytes> map) {
  encode_cuda_tensor_map(context_, plan, map);
}

std::unique_ptr<Executable> CudaDevice::instantiate(const std::vector<Piece>& pieces,
                                                    Executable* replaced) {
  return std::make_unique<CudaExecutable>(*this, pieces, static_cast<CudaExecutable*>(replaced));
}

std::unique_ptr<Library> CudaDevice::load(const Artifact& artifact, const std::string& name) {
  if (artifact.target.starts_with("compute_"))
    check_ptx_version(read_ptx(artifact.binary).ptx_version, name);
  const Cubins cubins = split_cubins(artifact.binary);
  try {
    if (!cubins.tile.empty()) return load_tile_library(context_, cubins, name);
    return std::make_unique<CudaLibrary>(context_, artifact.binary.c_str(), name,
                                         demands_in(artifact, name));
  } catch (const LoadError&) {
    if (artifact.target.starts_with("sm_"))
      check_cubin_release(cubins.tile.empty() ? artifact.binary : cubins.tile, name);
    throw;
  }
}

void* CudaDevice::allocate(std::size_t bytes) {
  const RelaxedScope scope(context_);
  CUdeviceptr data = 0;
  return got_memory(driver().cuMemAlloc(&data, bytes), "cuMemAlloc") ? pointer(data) : nullptr;
}

void CudaDevice::free(void* data) {
  const RelaxedScope scope(context_);
  KJIT_CUDA(cuMemFree, address(data));
}

void* CudaDevice::allocate_pinned(std::size_t bytes) {
  const RelaxedScope scope(context_);
  void* data = nullptr;
  return got_memory(driver().cuMemHostAlloc(&data, bytes,
                                            CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP),
                    "cuMemHostAlloc")
             ? data
             : nullptr;
}

void CudaDevice::free_pinned(void* data) {
  const RelaxedScope scope(context_);
  KJIT_CUDA(cuMemFreeHost, data);
}

Pool& CudaDevice::pool() {
  if (Pool* ready = pool_.load(std::memory_order_acquire)) return *ready;
  const std::lock_guard lock(mutex_);
  if (!owned_pool_) owned_pool_ = make_cuda_pool(context_);
  pool_ = owned_pool_.get();
  return *owned_pool_;
}

bool CudaDevice::can_reach(DeviceBackend& owner) {
  int can = 0;
  KJIT_CUDA(cuDeviceCanAccessPeer, &can, context_.device(), of(owner).context_.device());
  return can != 0;
}

bool CudaDevice::reaches(DeviceBackend& owner) {
  const std::lock_guard lock(mutex_);
  return reached_.contains(&owner);
}

void CudaDevice::set_reaches(DeviceBackend& owner, bool enabled) {
  CUcontext peer = of(owner).context_.handle();
  const RelaxedScope scope(context_);
  const std::lock_guard lock(mutex_);
  const CUresult result =
      enabled ? driver().cuCtxEnablePeerAccess(peer, 0) : driver().cuCtxDisablePeerAccess(peer);
  if (result != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED &&
      result != CUDA_ERROR_PEER_ACCESS_NOT_ENABLED)
    check(result, "switching peer access");
  if (enabled) {
    reached_.insert(&owner);
  } else {
    reached_.erase(&owner);
  }
}

}  // namespace kjit::detail
