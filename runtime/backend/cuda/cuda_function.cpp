#include "runtime/backend/cuda/cuda_function.hpp"

#include "support/fail.hpp"

namespace kjit::detail {

CudaFunction::CudaFunction(Context& context, CUfunction handle, const LaunchDemands& demands)
    : handle_(handle),
      context_(&context),
      allowed_shared_(attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)),
      rules_(rules_of(demands)) {}

GridRules CudaFunction::rules_of(const LaunchDemands& demands) const {
  const auto limit = [&](CUdevice_attribute name) { return context_->attribute(name); };
  GridRules rules{.most_blocks = {limit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                                  limit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                                  limit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
                  .most_threads = {limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                                   limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                                   limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
                  .most_threads_in_all = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                  .has_clusters = limit(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0,
                  .has_dependent_launch = limit(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 9,
                  .needs_cluster = attribute(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET) != 0,
                  .grid_counts_clusters = demands.grid_counts_clusters};
  if (const auto& [x, y, z] = demands.threads; x != 0) rules.required_threads = Dim3(x, y, z);
  if (const int width = attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH); width != 0) {
    rules.required_cluster = Dim3(width, attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                                  attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH));
  }
  if (const auto most = static_cast<int>(demands.most_cluster_blocks); most > 0)
    rules.most_cluster_blocks = most;
  return rules;
}

int CudaFunction::attribute(CUfunction_attribute name) const {
  const RelaxedScope scope(*context_);
  int value = 0;
  KJIT_CUDA(cuFuncGetAttribute, &value, name, handle_);
  return value;
}

void CudaFunction::set_attribute(CUfunction_attribute name, int value) {
  const RelaxedScope scope(*context_);
  KJIT_CUDA(cuFuncSetAttribute, handle_, name, value);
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
  set_attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, limit - fixed);
  allowed_shared_ = limit - fixed;
}

[[gnu::hot]] GridPlan CudaFunction::prepare(const Grid& grid, const std::string& name) {
  if (grid.shared_bytes <= allowed_shared_.load(std::memory_order_acquire) &&
      is_plain(grid, rules_)) [[likely]]
    return plan_without_clusters(grid, grid.threads, rules_);
  return prepare_in_general(grid, name);
}

[[gnu::noinline]] GridPlan CudaFunction::prepare_in_general(const Grid& grid,
                                                            const std::string& name) {
  allow_shared(grid.shared_bytes, name);
  const GridPlan plan = plan_grid(grid, rules_, name);
  if (!plan.cooperative && plan.cluster_blocks() <= portable_cluster_blocks) return plan;
  const std::int64_t at_once =
      plan.cluster_blocks() != 0
          ? clusters_at_once(plan)
          : std::int64_t{occupancy(plan.block_threads(), plan.shared_bytes, name)} *
                context_->attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  check_residency(grid, plan, at_once, name);
  return plan;
}

/// Also opts in to a cluster of that size.
int CudaFunction::clusters_at_once(GridPlan plan) {
  if (plan.cluster_blocks() > portable_cluster_blocks)
    set_attribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  plan.grid = plan.cluster;  // The query wants whole clusters, counted in blocks for any kernel.
  plan.cooperative = plan.dependent = false;
  const RelaxedScope scope(*context_);
  int clusters = 0;
  const CUresult result =
      driver().cuOccupancyMaxActiveClusters(&clusters, handle_, LaunchConfig(plan, nullptr).get());
  if (result == CUDA_ERROR_INVALID_CLUSTER_SIZE) return 0;
  check(result, "cuOccupancyMaxActiveClusters");
  return clusters;
}

KernelAttributes CudaFunction::attributes() {
  const int fixed = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  const int carveout = attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT);
  return {.registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS),
          .static_shared_bytes = fixed,
          .local_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
          .constant_bytes = attribute(CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES),
          .max_threads_per_block =
              required_thread_count().value_or(static_cast<int>(rules_.most_threads_in_all)),
          .ptx_version = attribute(CU_FUNC_ATTRIBUTE_PTX_VERSION),
          .binary_version = attribute(CU_FUNC_ATTRIBUTE_BINARY_VERSION),
          .caches_loads_in_l1 = attribute(CU_FUNC_ATTRIBUTE_CACHE_MODE_CA) != 0,
          .max_dynamic_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
          .dynamic_shared_capacity =
              context_->attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - fixed,
          .shared_carveout = carveout >= 0 ? std::optional(carveout) : std::nullopt,
          .required_threads = rules_.required_threads,
          .required_cluster = rules_.required_cluster,
          .needs_cluster = rules_.needs_cluster,
          .max_blocks_per_cluster = rules_.most_cluster_blocks,
          .allows_non_portable_cluster =
              attribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) != 0,
          .cluster_scheduling = static_cast<KernelAttributes::ClusterScheduling>(
              attribute(CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE))};
}

int CudaFunction::occupancy(std::int64_t threads, std::int64_t shared_bytes,
                            const std::string& name) {
  if (threads == 0 || threads > rules_.most_threads_in_all) {
    fail<ArgumentError>("{}: a block has 1 to {} threads, got {}", name, rules_.most_threads_in_all,
                        threads);
  }
  allow_shared(shared_bytes, name);
  const RelaxedScope scope(*context_);
  int blocks = 0;
  KJIT_CUDA(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks, handle_,
            static_cast<int>(threads), static_cast<std::size_t>(shared_bytes));
  return blocks;
}

int CudaFunction::cluster_occupancy(const Grid& grid, const std::string& name) {
  allow_shared(grid.shared_bytes, name);
  return clusters_at_once(plan_one_cluster(grid, rules_, name));
}

std::optional<int> CudaFunction::required_thread_count() const {
  if (!rules_.required_threads) return std::nullopt;
  const auto& [x, y, z] = *rules_.required_threads;
  return static_cast<int>(x * y * z);
}

int CudaFunction::suggested_block_size(std::int64_t shared_bytes, const std::string& name) {
  allow_shared(shared_bytes, name);
  if (const std::optional<int> required = required_thread_count()) return *required;
  const RelaxedScope scope(*context_);
  int blocks = 0;
  int threads = 0;
  KJIT_CUDA(cuOccupancyMaxPotentialBlockSize, &blocks, &threads, handle_, nullptr,
            static_cast<std::size_t>(shared_bytes), 0);
  return threads;
}

void CudaFunction::set_shared_carveout(std::optional<int> percent) {
  set_attribute(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                percent.value_or(CU_SHAREDMEM_CARVEOUT_DEFAULT));
}

}  // namespace kjit::detail
