// The loop of someone who writes kernels: tuning, reloading, and updating a graph.

#include <fmt/core.h>

#include <algorithm>

#include "benchmarks/bare.hpp"
#include "tests/harness/scratch.hpp"

namespace bench {
namespace {

/// Each thread computes ROWS x ROWS elements of a tile.
constexpr const char* tunable_product = R"(
template <int TILE, int ROWS, int DEPTH>
__global__ void product(const float* a, const float* b, float* c, int n) {
  constexpr int SIDE = TILE / ROWS;
  __shared__ float left[DEPTH][TILE + 1], right[DEPTH][TILE];
  const int thread = threadIdx.y * SIDE + threadIdx.x, top = blockIdx.y * TILE, first = blockIdx.x * TILE;
  float sums[ROWS][ROWS] = {};
  for (int start = 0; start < n; start += DEPTH) {
    for (int i = thread; i < TILE * DEPTH; i += SIDE * SIDE) {
      left[i % DEPTH][i / DEPTH] = a[(top + i / DEPTH) * n + start + i % DEPTH];
      right[i / TILE][i % TILE] = b[(start + i / TILE) * n + first + i % TILE];
    }
    __syncthreads();
    for (int k = 0; k < DEPTH; ++k)
      for (int i = 0; i < ROWS; ++i)
        for (int j = 0; j < ROWS; ++j)
          sums[i][j] += left[k][threadIdx.y + i * SIDE] * right[k][threadIdx.x + j * SIDE];
    __syncthreads();
  }
  for (int i = 0; i < ROWS; ++i)
    for (int j = 0; j < ROWS; ++j)
      c[(top + threadIdx.y + i * SIDE) * n + first + threadIdx.x + j * SIDE] = sums[i][j];
})";

void tuned_product(Results& results) {
  constexpr int n = 2048;
  constexpr int tunings = 10;
  const kjit::Module module = kjit::Module::from_cuda(tunable_product);
  std::vector<float> numbers(std::size_t{n} * n);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    numbers[i] = static_cast<float>(i * 7919 % 1009) / 500 - 1;
  const kjit::Array<float> a = kjit::from_vector(numbers);
  const auto c = kjit::zeros<float>(a.size());
  const auto grid = [](const kjit::Choice& choice) {
    const std::int64_t side = choice["TILE"] / choice["ROWS"];
    return kjit::Grid{.blocks = {n / choice["TILE"], n / choice["TILE"]}, .threads = {side, side}};
  };
  std::vector<kjit::TuningResult> found;
  for (int run = 0; run < tunings; ++run) {
    kjit::Cache().clear({.is_tuning = true});
    const kjit::Tuner tuner =
        module.tune("product<TILE, ROWS, DEPTH>",
                    {{"TILE", {16, 32, 64, 128}}, {"ROWS", {1, 2, 4, 8}}, {"DEPTH", {8, 16, 32}}});
    c.zero();
    tuner.launch(grid, a, a, c, n);
    require(!found.emplace_back(tuner.last()).was_stored, "a tuning");
  }

  // Every candidate in turn, many times, with no help from the tuner.
  std::map<std::string, std::vector<double>> samples;
  for (int round = 0; round < 20; ++round) {
    for (const auto& [choice, milliseconds, dropped] : found[0].candidates) {
      if (!dropped.empty()) continue;
      const kjit::Kernel kernel = module.kernel(
          fmt::format("product<{}, {}, {}>", choice["TILE"], choice["ROWS"], choice["DEPTH"]));
      const kjit::Grid shape = grid(choice);
      samples[choice.to_string()].push_back(
          timed_on(kjit::current_stream(), [&] { kernel.launch(shape, a, a, c, n); })());
    }
  }
  double best = HUGE_VAL;
  for (const auto& [choice, times] : samples) best = std::min(best, middle_mean(times));
  std::vector<double> winners;
  winners.reserve(found.size());
  for (const kjit::TuningResult& each : found)
    winners.push_back(middle_mean(samples.at(each.choice.to_string())));
  std::ranges::sort(winners);
  results.push_back({"tuned product, the ninth best of ten tunings",
                     fmt::format("the best of {}", samples.size()),
                     winners[tunings - 2],
                     best,
                     {1.03}});
}

void tuned_launch(Results& results) {
  constexpr int n = 10'000;
  const kjit::Module module =
      kjit::Module::from_dialect("template <int N>" + std::string(axpy_source));
  const kjit::Tuner tuner = module.tune("axpy<N>", {{"N", {1, 2}}});
  const kjit::Kernel kernel = module.kernel("axpy<1>");
  const auto x = kjit::full<float>(n, 1);
  const auto y = kjit::zeros<float>(n);
  const auto idle = [](const auto& work) -> Sample {
    return [work] {
      kjit::synchronize();
      return time_of(work);
    };
  };
  const Sample plain = idle([&] { kernel.launch(n, 1.0F, x, y); });
  const auto add = [&](const char* name, const Sample& tuned) {
    const auto [own, baseline] = compare(10'000, 100, tuned, plain);
    results.push_back({name, "a plain launch", own, baseline, {1, 0.1}});
  };
  add("tuned launch", idle([&] { tuner.launch(n, 1.0F, x, y); }));
  add("tuned launch, extent from the choice", idle([&] {
        tuner.launch([](const kjit::Choice& choice) { return n + (0 * choice["N"]); }, 1.0F, x, y);
      }));
}

void graph_update(Results& results, int launches) {
  constexpr int n = 10'000;
  const ByHand bare;
  const kjit::Kernel axpy = kjit::Module::from_dialect(axpy_source).kernel("axpy");
  const auto x = kjit::full<float>(n, 1);
  const auto y = kjit::zeros<float>(n);
  float a = 0;
  const std::function<void()> work = [&] {
    for (int i = 0; i < launches; ++i) axpy.launch(n, a, x, y);
  };
  const auto capture_bare = [&, from = x.data(), to = y.data()] {
    CUgraph captured = nullptr;
    BARE(cuStreamBeginCapture, bare.stream(), CU_STREAM_CAPTURE_MODE_RELAXED);
    for (int i = 0; i < launches; ++i) bare.axpy(a, from, to, n);
    BARE(cuStreamEndCapture, bare.stream(), &captured);
    return captured;
  };
  const kjit::Graph graph = kjit::capture(work);
  CUgraph first = capture_bare();
  CUgraphExec executable = nullptr;
  BARE(cuGraphInstantiateWithFlags, &executable, first, 0);
  const Sample own = [&] {
    ++a;
    const double time = time_of([&] { graph.update(work); });
    graph.launch();
    kjit::synchronize();
    return time;
  };
  const Sample drivers = [&] {
    ++a;
    const double time = time_of([&] {
      CUgraph next = capture_bare();
      CUgraphExecUpdateResultInfo details{};
      BARE(cuGraphExecUpdate, executable, next, &details);
      BARE(cuGraphDestroy, next);
    });
    BARE(cuGraphLaunch, executable, bare.stream());
    BARE(cuStreamSynchronize, bare.stream());
    return time;
  };
  const auto [kjit_time, driver_time] = compare(1000, 50, own, drivers);
  BARE(cuGraphExecDestroy, executable);
  BARE(cuGraphDestroy, first);
  results.push_back({fmt::format("update a graph of {} launches", launches),
                     "the driver's",
                     kjit_time,
                     driver_time,
                     {1.1}});
}

void edit_to_result(Results& results, bool is_dialect) {
  const testing_kjit::Scratch folder;
  const auto save = [&](int value) {
    return is_dialect
               ? folder.write(
                     "k.kj",
                     fmt::format(
                         "[[kjit::kernel]] void k(kjit::View<int> y) {{ y[kjit::tid()] = {}; }}",
                         value))
               : folder.write(
                     "k.cu",
                     fmt::format("__global__ void k(int* y) {{ y[threadIdx.x] = {}; }}", value));
  };
  const kjit::Module module = kjit::Module::from_file(save(0));
  const kjit::Kernel kernel = module.kernel("k");
  const auto y = kjit::zeros<int>(1);
  const auto result = [&] {
    is_dialect ? kernel.launch(1, y) : kernel.launch(kjit::Grid{}, y);
    return y.to_vector()[0];
  };
  result();
  std::vector<double> times;
  for (int value = 1; value <= 20; ++value) {
    times.push_back(time_of([&] {
      save(value);
      require(module.reload() && result() == value, "the edited kernel");
    }));
  }
  results.push_back(
      {fmt::format("from an edit of {} to its result", is_dialect ? "the dialect" : "plain CUDA"),
       "the limit",
       middle_mean(times),
       100'000,
       {1}});
}

}  // namespace

void measure_authoring(Results& results) {
  attempt("tuned launches", [&] { tuned_launch(results); });
  for (const int launches : {10, 100}) attempt("updates", [&] { graph_update(results, launches); });
  for (const bool is_dialect : {true, false})
    attempt("edits", [&] { edit_to_result(results, is_dialect); });
  attempt("the tuned product", [&] { tuned_product(results); });
}

}  // namespace bench
