#include "runtime/backend/cuda/algorithm_kernels.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/backend/cuda/kernels/jobs.hpp"
#include "runtime/plan/number_kinds.hpp"

namespace kjit::detail {
namespace {

constexpr int reducing_blocks_a_multiprocessor = 8;

/// As in kernels/groups.cuh.
std::string_view summand_kind(DType type) {
  switch (type.kind()) {
    case DType::Kind::boolean:
      return "bool";
    case DType::Kind::floating:
      return "real";
    case DType::Kind::bfloat:
      return "bfloat";
    case DType::Kind::complex:
      return "complex";
    case DType::Kind::fp8_e4m3:
      return "e4m3";
    case DType::Kind::fp8_e5m2:
      return "e5m2";
    default:
      return "int";
  }
}

std::string_view ordered_kind(const OrderFacts& order) {
  return order.greatest != 0 ? "real" : "int";
}

std::int64_t element_bytes(const AlgorithmPlan& plan) {
  return static_cast<std::int64_t>(plan.type.size());
}

/// Of a partial result.
std::int64_t wide_bytes(const AlgorithmPlan& plan) {
  return std::max<std::int64_t>(element_bytes(plan), 4);
}

/// Before the plan has one, the size that makes the most tiles.
std::size_t selected_word(const AlgorithmPlan& plan) {
  return std::min<std::size_t>(
      plan.word_bytes != 0 ? static_cast<std::size_t>(plan.word_bytes) : plan.type.size(), 8);
}

/// For a scan or a selection.
struct Tiling {
  explicit Tiling(const AlgorithmPlan& plan) {
    const bool selects = plan.kind == AlgorithmPlan::Kind::select;
    const std::int64_t items = selects ? SelectJob::items_a_thread(selected_word(plan))
                                       : ScanJob::groups_a_thread(plan.type.size()) *
                                             std::int64_t{group_bytes} / element_bytes(plan);
    tiles = parts_of(plan.count, items * algorithm_threads);
    tree_bytes = static_cast<std::size_t>(TileTree::start_of(TileTree::levels, tiles) * 2 *
                                          (selects ? 8 : wide_bytes(plan)));
  }

  /// A lone tile reads nothing of it.
  TileTree cleared_tree(const AlgorithmPlan& plan, CUstream stream) const {
    if (tiles > 1) KJIT_CUDA(cuMemsetD32Async, address(plan.workspace), 0, tree_bytes / 4, stream);
    return {reinterpret_cast<unsigned long long*>(plan.workspace)};
  }

  std::int64_t tiles;
  std::size_t tree_bytes;
};

struct SortLayout {
  explicit SortLayout(const AlgorithmPlan& plan)
      : shape(plan.type.size(), plan.second_bytes),
        tile(std::int64_t{shape.threads} * shape.items_a_thread),
        tiles(std::min(parts_of(plan.count, tile), PassJob::most_tiles)) {
    WorkspaceParts parts(plan.workspace);
    flags = parts.take<unsigned>(2);
    starts = parts.take<DigitStarts>(element_bytes(plan));
    counts[0] = parts.take<unsigned>(tiles * digit_count);
    cleared_bytes = parts.bytes();
    counts[1] = parts.take<unsigned>(tiles * digit_count);
    later_starts = parts.take<DigitStarts>(2);
    keys = parts.take<std::byte>(plan.count * element_bytes(plan));
    values = parts.take<std::byte>(plan.count * static_cast<std::int64_t>(plan.second_bytes));
    bytes = parts.bytes();
  }

  PassShape shape;
  std::int64_t tile;
  /// The most in one launch.
  std::int64_t tiles;
  unsigned* flags;
  DigitStarts* starts;
  /// Launches take turns with the two of each of these.
  std::array<unsigned*, 2> counts{};
  DigitStarts* later_starts;
  void* keys;
  void* values;
  std::size_t cleared_bytes;
  std::size_t bytes;
};

}  // namespace

AlgorithmKernels::AlgorithmKernels(Context& context)
    : context_(&context),
      sums_(context, "sums", "kjit's kernels for whole arrays"),
      sorts_(context, "sorts", "kjit's kernels for sorting") {}

std::int64_t AlgorithmKernels::sweeping_blocks(const AlgorithmPlan& plan,
                                               int per_multiprocessor) const {
  if (multiprocessors_ == 0)
    multiprocessors_ = context_->attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  return std::min(parts_of(plan.count * element_bytes(plan), ReduceJob::tile_bytes),
                  std::int64_t{multiprocessors_} * per_multiprocessor);
}

std::size_t AlgorithmKernels::workspace_bytes(const AlgorithmPlan& plan) const {
  using enum AlgorithmPlan::Kind;
  if (plan.kind == sort) return SortLayout(plan).bytes;
  if (plan.kind == inclusive_scan || plan.kind == exclusive_scan || plan.kind == select)
    return Tiling(plan).tree_bytes;
  return static_cast<std::size_t>(sweeping_blocks(plan, reducing_blocks_a_multiprocessor) *
                                  wide_bytes(plan));
}

void AlgorithmKernels::launch(const AlgorithmPlan& plan, CUstream stream) {
  using Kind = AlgorithmPlan::Kind;
  if (plan.kind == Kind::sort) return sort(plan, stream);
  if (plan.kind == Kind::select) return select(plan, stream);
  if (plan.kind == Kind::inclusive_scan || plan.kind == Kind::exclusive_scan)
    return scan(plan, stream);
  reduce(plan, stream);
}

void AlgorithmKernels::reduce(const AlgorithmPlan& plan, CUstream stream) {
  using Kind = AlgorithmPlan::Kind;
  const bool is_sum = plan.kind == Kind::sum || plan.kind == Kind::dot;
  ReduceJob job{plan.input,
                plan.second,
                plan.count,
                plan.workspace,
                plan.output,
                is_sum ? OrderFacts() : order_facts_of(plan.type),
                plan.kind == Kind::maximum,
                false};
  CUfunction kernel = is_sum ? sums_.find(plan.kind == Kind::dot ? "dot" : "sum",
                                          summand_kind(plan.type), plan.type.size())
                             : sums_.find("bound", ordered_kind(job.order), plan.type.size());
  const std::int64_t blocks = sweeping_blocks(plan, reducing_blocks_a_multiprocessor);
  launch_built_in(kernel, blocks, algorithm_threads, &job, stream);
  if (blocks == 1) return;
  job.count = blocks;
  job.is_second = true;
  launch_built_in(kernel, 1, algorithm_threads, &job, stream);
}

void AlgorithmKernels::scan(const AlgorithmPlan& plan, CUstream stream) {
  CUfunction kernel = sums_.find("scan", summand_kind(plan.type), plan.type.size());
  const Tiling tiling(plan);
  ScanJob job{plan.input, plan.output, plan.count, tiling.cleared_tree(plan, stream),
              plan.kind == AlgorithmPlan::Kind::inclusive_scan};
  launch_built_in(kernel, tiling.tiles, algorithm_threads, &job, stream);
}

void AlgorithmKernels::select(const AlgorithmPlan& plan, CUstream stream) {
  const std::size_t word = selected_word(plan);
  CUfunction kernel = sums_.find("select", "int", word);
  const Tiling tiling(plan);
  SelectJob job{plan.input,
                plan.second,
                plan.output,
                plan.count,
                tiling.cleared_tree(plan, stream),
                plan.selected,
                static_cast<int>(plan.second_bytes),
                static_cast<int>(plan.type.size() / word)};
  launch_built_in(kernel, tiling.tiles, algorithm_threads, &job, stream);
}

void AlgorithmKernels::sort(const AlgorithmPlan& plan, CUstream stream) {
  const SortLayout layout(plan);
  const OrderFacts order = order_facts_of(plan.type);
  CUfunction count = sorts_.find("count", ordered_kind(order), plan.type.size());
  CUfunction pass = sorts_.find(layout.shape.is_wide     ? "wide"
                                : plan.second != nullptr ? "pairs"
                                                         : "keys",
                                ordered_kind(order), plan.type.size());
  KJIT_CUDA(cuMemsetD32Async, address(plan.workspace), 0, layout.cleared_bytes / 4, stream);
  CountJob counting{plan.output,   plan.count,       order,
                    layout.starts, &layout.flags[0], &layout.flags[1]};
  launch_built_in(count, sweeping_blocks(plan, 4), algorithm_threads, &counting, stream);

  std::array keys = {plan.output, layout.keys};
  std::array values = {plan.second, layout.values};
  std::size_t turn = 0;
  for (int digit = 0; digit < element_bytes(plan); ++digit) {
    for (std::int64_t first = 0; first < plan.count;
         first += layout.tiles * layout.tile, turn ^= 1) {
      PassJob job{.keys = keys[0],
                  .sorted_keys = keys[1],
                  .values = plan.numbers_values && digit == 0 ? nullptr : values[0],
                  .sorted_values = values[1],
                  .value_bytes = static_cast<int>(plan.second_bytes),
                  .first = first,
                  .end = std::min(plan.count, first + (layout.tiles * layout.tile)),
                  .order = order,
                  .digit = digit,
                  .idle_digits = counting.idle_digits,
                  .starts = first == 0 ? &layout.starts[digit] : &layout.later_starts[turn],
                  .next_starts = &layout.later_starts[turn ^ 1],
                  .counts = layout.counts[turn],
                  .next_counts = layout.counts[turn ^ 1],
                  .next_tiles = static_cast<int>(layout.tiles)};
      launch_built_in(pass, parts_of(job.end - first, layout.tile), layout.shape.threads, &job,
                      stream);
    }
    std::swap(keys[0], keys[1]);
    std::swap(values[0], values[1]);
  }
  if (keys[0] == plan.output) return;
  const auto elements = static_cast<std::size_t>(plan.count);
  KJIT_CUDA(cuMemcpyDtoDAsync, address(keys[1]), address(keys[0]), elements * plan.type.size(),
            stream);
  if (plan.second != nullptr)
    KJIT_CUDA(cuMemcpyDtoDAsync, address(values[1]), address(values[0]),
              elements * plan.second_bytes, stream);
}

}  // namespace kjit::detail
