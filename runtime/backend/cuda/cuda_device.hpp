#pragma once

#include <memory>
#include <set>

#include "runtime/backend/backend.hpp"
#include "runtime/backend/cuda/algorithm_kernels.hpp"
#include "runtime/backend/cuda/context.hpp"
#include "runtime/backend/cuda/element_kernels.hpp"
#include "runtime/backend/cuda/pinned_ring.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

/// The back end of one context.
class CudaDevice : public DeviceBackend {
 public:
  template <class... ContextArguments>
  explicit CudaDevice(ContextArguments... arguments)
      : context_(arguments...),
        element_kernels_(context_),
        algorithm_kernels_(context_),
        control_kernels_(context_, "control", "kjit's kernels for branches and profiles"),
        pinned_ring_(context_) {}

  static CudaDevice& of(DeviceBackend& backend) { return static_cast<CudaDevice&>(backend); }

  Context& context() { return context_; }
  ElementKernels& element_kernels() { return element_kernels_; }
  AlgorithmKernels& algorithm_kernels() { return algorithm_kernels_; }
  /// One of kernels/control.cu. The context must be current.
  CUfunction control_kernel(std::string_view name) {
    return control_kernels_.find("control", name, 0);
  }
  PinnedRing& pinned_ring() { return pinned_ring_; }

  Properties properties() override;
  std::size_t free_memory() override;
  void* native_handle() override { return context_.handle(); }
  bool is_gone() override { return context_.is_gone(); }
  bool is_usable() override { return open_driver() != nullptr && !is_gone(); }
  void synchronize() override;
  std::size_t reserved(Reserve reserve) override;
  bool try_reserve(Reserve reserve, std::size_t bytes) override;
  void run_in_context(const std::function<void()>& work) override;

  std::unique_ptr<Queue> create_queue(int priority) override;
  std::unique_ptr<Queue> wrap_queue(void* handle) override;
  std::unique_ptr<Marker> create_marker(bool timing) override;
  std::unique_ptr<Executable> instantiate(const std::vector<Piece>& pieces,
                                          Executable* replaced) override;
  std::unique_ptr<TexelStorage> create_texels(const Texels& texels) override;
  LinearTextureLimits linear_texture_limits() override;
  std::unique_ptr<LinearTexture> create_texture(const LinearTexturePlan& plan,
                                                const TextureOptions& options) override;
  void encode_tensor_map(const TensorMapPlan& plan,
                         std::span<std::byte, TensorMap::size_bytes> map) override;
  std::unique_ptr<Library> load(const Artifact& artifact, const std::string& name) override;

  void* allocate(std::size_t bytes) override;
  void free(void* data) override;
  void* allocate_pinned(std::size_t bytes) override;
  void free_pinned(void* data) override;
  Pool& pool() override;

  bool can_reach(DeviceBackend& owner) override;
  bool reaches(DeviceBackend& owner) override;
  void set_reaches(DeviceBackend& owner, bool enabled) override;

 private:
  Context context_;
  ElementKernels element_kernels_;
  AlgorithmKernels algorithm_kernels_;
  BuiltInLibrary control_kernels_;
  PinnedRing pinned_ring_;
  Mutex mutex_;
  std::unique_ptr<Pool> owned_pool_;
  std::atomic<Pool*> pool_ = nullptr;
  /// The driver has no query for peer access.
  std::set<DeviceBackend*> reached_;
};

}  // namespace kjit::detail
