#pragma once

#include <atomic>

#include "runtime/backend/backend.hpp"
#include "runtime/backend/cuda/context.hpp"

namespace kjit::detail {

inline bool has_clusters(const Grid& grid) {
  return grid.cluster.x != 1 || grid.cluster.y != 1 || grid.cluster.z != 1;
}

class CudaFunction : public Function {
 public:
  CudaFunction(Context& context, CUfunction handle);

  CUfunction handle() const { return handle_; }
  void prepare(const Grid& grid, const std::string& name) override;
  KernelAttributes attributes() override;
  int occupancy(std::int64_t threads, std::int64_t shared_bytes, const std::string& name) override;
  int suggested_block_size(std::int64_t shared_bytes, const std::string& name) override;

 private:
  int attribute(CUfunction_attribute name) const;
  void allow_shared(std::int64_t bytes, const std::string& name);
  void check_cluster(const Grid& grid, const std::string& name);

  Context* context_;
  CUfunction handle_;
  Dim3 most_blocks_;
  Dim3 most_threads_;
  std::int64_t most_threads_in_all_;
  /// From `__cluster_dims__`; zeros if it has none.
  Dim3 own_cluster_;
  /// The dynamic shared memory that the function has been opted in to.
  std::atomic<std::int64_t> allowed_shared_;
};

class CudaLibrary : public Library {
 public:
  /// `image` is whole, and ends in NUL if it is PTX. Throws LoadError.
  CudaLibrary(Context& context, const void* image, std::string name);

  CUfunction find(const std::string& symbol) const;
  std::unique_ptr<Function> function(const EntryPoint& entry) override;
  std::span<std::byte> variable(const std::string& symbol) override;

 private:
  Owned<CUmodule, &Driver::cuModuleUnload> module_;
  std::string name_;
};

}  // namespace kjit::detail
