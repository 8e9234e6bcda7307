#pragma once

#include "runtime/backend/backend.hpp"
#include "runtime/backend/cpu/simt/grid_run.hpp"

namespace kjit::detail {

/// A kernel that the CPU's scheduler runs: plain CUDA, or the dialect under the race check or a
/// debugger. It has the limits of an H100, so that what runs there runs here.
class ScheduledFunction : public Function {
 public:
  ScheduledFunction(const simt::KernelFacts& facts, std::string name, std::uint64_t stack_bytes);

  /// It stays valid as long as its library is loaded.
  const std::shared_ptr<const LoadedKernel>& kernel() const { return kernel_; }

  bool is_scheduled() const override { return true; }
  GridPlan prepare(const Grid& grid, const std::string& name) override;
  KernelAttributes attributes() override;
  /// One block for each core.
  int occupancy(std::int64_t threads, std::int64_t shared_bytes, const std::string& name) override;
  int cluster_occupancy(const Grid& grid, const std::string& name) override;
  int suggested_block_size(std::int64_t shared_bytes, const std::string& name) override;
  void set_shared_carveout(std::optional<int> percent) override;
  void* native_handle() override { return nullptr; }

 private:
  int static_shared_bytes() const;
  /// Also refuses the dialect, which has no grids.
  void check_shared(std::int64_t bytes, const std::string& name) const;

  std::shared_ptr<const LoadedKernel> kernel_;
  GridRules rules_;
  std::atomic<int> carveout_ = -1;
};

}  // namespace kjit::detail
