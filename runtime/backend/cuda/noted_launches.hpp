#pragma once

#include <vector>

#include "runtime/backend/cuda/cuda_function.hpp"

namespace kjit::detail {

/// Launches, one after another, that the driver has not seen. To give them to the nodes of a graph
/// that exists takes half the time of capturing another.
class NotedLaunches {
 public:
  NotedLaunches() {
    launches_.reserve(16);
    bytes_.reserve(1000);
    offsets_.reserve(64);
  }

  /// False, with nothing done, for a launch that has attributes.
  bool add(const Launch& launch);

  std::size_t size() const { return launches_.size(); }

  /// Calls `use` with the parameters of each.
  template <class Use>
  void for_each(const Use& use) const {
    std::vector<void*> arguments;
    arguments.reserve(offsets_.size());
    for (const std::size_t offset : offsets_)
      arguments.push_back(const_cast<std::byte*>(bytes_.data() + offset));
    for (const auto& [noted, first_argument] : launches_) {
      CUDA_KERNEL_NODE_PARAMS parameters = noted;
      parameters.kernelParams = arguments.data() + first_argument;
      use(parameters);
    }
  }

 private:
  std::vector<std::pair<CUDA_KERNEL_NODE_PARAMS, std::size_t>> launches_;
  std::vector<std::byte> bytes_;
  std::vector<std::size_t> offsets_;
};

inline bool NotedLaunches::add(const Launch& launch) {
  const GridPlan plan = grid_of(launch);
  if (plan.cooperative || plan.dependent || plan.cluster[0] != 0) return false;
  const auto& [x, y, z] = plan.grid;
  const auto& [width, height, depth] = plan.threads;
  launches_.emplace_back(
      CUDA_KERNEL_NODE_PARAMS{static_cast<CudaFunction*>(launch.function)->handle(), x, y, z, width,
                              height, depth, plan.shared_bytes},
      offsets_.size());
  if (launch.grid == nullptr) offsets_.push_back(bytes_.size());
  for (const std::uint32_t offset : launch.offsets) offsets_.push_back(bytes_.size() + offset);
  bytes_.insert(bytes_.end(), launch.arguments.begin(), launch.arguments.end());
  return true;
}

}  // namespace kjit::detail
