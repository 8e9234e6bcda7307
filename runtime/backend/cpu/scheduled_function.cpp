#include "runtime/backend/cpu/scheduled_function.hpp"

#include "support/fail.hpp"

namespace kjit::detail {
namespace {

[[noreturn]] void refuse_clusters(const std::string& name) {
  fail<UnsupportedError>("{}: the CPU has no clusters", name);
}

}  // namespace

ScheduledFunction::ScheduledFunction(const simt::KernelFacts& facts, std::string name,
                                     std::uint64_t stack_bytes)
    : kernel_(std::make_shared<LoadedKernel>(facts, std::move(name), stack_bytes)),
      rules_{.most_blocks = {0x7fffffff, 65535, 65535},
             .most_threads = {1024, 1024, 64},
             .most_threads_in_all = static_cast<std::int64_t>(
                 facts.most_threads != 0
                     ? std::min<simt::Word>(facts.most_threads, simt::most_block_threads)
                     : simt::most_block_threads)} {
  if (const auto& [x, y, z] = facts.required_threads; x != 0)
    rules_.required_threads = Dim3(x, y, z);
}

int ScheduledFunction::static_shared_bytes() const {
  return static_cast<int>(kernel_->facts.shared_end - simt::shared_start);
}

void ScheduledFunction::check_shared(std::int64_t bytes, const std::string& name) const {
  if ((kernel_->facts.flags & simt::KernelFacts::is_dialect) != 0)
    fail<UnsupportedError>("the CPU has no grids, registers or occupancy to speak of");
  if (const int limit = int{simt::most_shared_bytes} - static_shared_bytes(); bytes > limit) {
    fail<ArgumentError>(
        "{}: {} bytes of dynamic shared memory is beyond the limit of {} (the device's {}, less {} "
        "static)",
        name, bytes, limit, simt::most_shared_bytes, static_shared_bytes());
  }
}

GridPlan ScheduledFunction::prepare(const Grid& grid, const std::string& name) {
  check_shared(grid.shared_bytes, name);
  if (grid.cluster != Dim3()) refuse_clusters(name);
  const GridPlan plan = plan_grid(grid, rules_, name);
  check_residency(grid, plan, most_resident_threads / plan.block_threads(), name);
  return plan;
}

KernelAttributes ScheduledFunction::attributes() {
  check_shared(0, kernel_->name);
  const int capacity = int{simt::most_shared_bytes} - static_shared_bytes();
  const int carveout = carveout_;
  const Dim3 required = rules_.required_threads.value_or(Dim3(rules_.most_threads_in_all));
  return {.static_shared_bytes = static_shared_bytes(),
          .max_threads_per_block = static_cast<int>(required.x * required.y * required.z),
          .max_dynamic_shared_bytes = capacity,
          .dynamic_shared_capacity = capacity,
          .shared_carveout = carveout >= 0 ? std::optional(carveout) : std::nullopt,
          .required_threads = rules_.required_threads};
}

int ScheduledFunction::occupancy(std::int64_t threads, std::int64_t shared_bytes,
                                 const std::string& name) {
  check_shared(shared_bytes, name);
  if (threads == 0 || threads > rules_.most_threads_in_all)
    fail<ArgumentError>("{}: a block has 1 to {} threads, got {}", name, rules_.most_threads_in_all,
                        threads);
  return 1;
}

int ScheduledFunction::cluster_occupancy(const Grid&, const std::string& name) {
  refuse_clusters(name);
}

int ScheduledFunction::suggested_block_size(std::int64_t shared_bytes, const std::string& name) {
  check_shared(shared_bytes, name);
  const int most = attributes().max_threads_per_block;
  return rules_.required_threads ? most : std::min(most, 256);
}

void ScheduledFunction::set_shared_carveout(std::optional<int> percent) {
  check_shared(0, kernel_->name);
  carveout_ = percent.value_or(-1);
}

}  // namespace kjit::detail
