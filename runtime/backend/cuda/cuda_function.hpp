#pragma once

#include <array>
#include <atomic>

#include "compiler/artifact/image/image.hpp"
#include "runtime/backend/backend.hpp"
#include "runtime/backend/cuda/context.hpp"

namespace kjit::detail {

/// A plan as the driver takes it.
class LaunchConfig {
 public:
  LaunchConfig(const GridPlan& plan, CUstream stream)
      : config_{
            plan.grid[0],    plan.grid[1],      plan.grid[2], plan.threads[0],    plan.threads[1],
            plan.threads[2], plan.shared_bytes, stream,       attributes_.data(), 0} {
    if (plan.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
    if (plan.dependent)
      add(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
          .programmaticStreamSerializationAllowed = 1;
    if (plan.cluster[0] != 0)
      add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {plan.cluster[0], plan.cluster[1],
                                                               plan.cluster[2]};
  }
  LaunchConfig(const LaunchConfig&) = delete;
  LaunchConfig& operator=(const LaunchConfig&) = delete;
  ~LaunchConfig() = default;

  const CUlaunchConfig* get() const { return &config_; }

 private:
  CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
    CUlaunchAttribute& added = attributes_[config_.numAttrs++];
    added.id = id;
    return added.value;
  }

  std::array<CUlaunchAttribute, 3> attributes_;
  CUlaunchConfig config_;
};

class CudaFunction : public Function {
 public:
  CudaFunction(Context& context, CUfunction handle, const LaunchDemands& demands);

  CUfunction handle() const { return handle_; }
  GridPlan prepare(const Grid& grid, const std::string& name) override;
  KernelAttributes attributes() override;
  int occupancy(std::int64_t threads, std::int64_t shared_bytes, const std::string& name) override;
  int cluster_occupancy(const Grid& grid, const std::string& name) override;
  int suggested_block_size(std::int64_t shared_bytes, const std::string& name) override;
  void set_shared_carveout(std::optional<int> percent) override;
  void* native_handle() override { return handle_; }

 private:
  int attribute(CUfunction_attribute name) const;
  void set_attribute(CUfunction_attribute name, int value);
  GridRules rules_of(const LaunchDemands& demands) const;
  std::optional<int> required_thread_count() const;
  void allow_shared(std::int64_t bytes, const std::string& name);
  GridPlan prepare_in_general(const Grid& grid, const std::string& name);
  int clusters_at_once(GridPlan plan);

  CUfunction handle_;
  Context* context_;
  /// The dynamic shared memory that the function has been opted in to.
  std::atomic<std::int64_t> allowed_shared_;
  GridRules rules_;
};

}  // namespace kjit::detail
