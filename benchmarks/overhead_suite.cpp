// Host time of each runtime call on 10,000 floats, with the device idle, beside the bare driver's.

#include <algorithm>
#include <barrier>
#include <future>

#include "benchmarks/bare.hpp"

namespace bench {
namespace {

constexpr int n = 10'000;
constexpr std::size_t bytes = n * sizeof(float);

/// Whole blocks, so that the bare kernels need no argument for the length.
constexpr unsigned blocks = 40;
constexpr int padded = blocks * 256;

constexpr const char* gather_source = R"(
using In = kjit::View<const float>;
[[kjit::kernel]] void gather(kjit::View<float> y, In a, In b, In c, In d, In e, In f, In g, In h,
                             In j, In k, In l, In m, In n, In o, In p) {
  auto i = kjit::tid();
  y[i] += a[i] + b[i] + c[i] + d[i] + e[i] + f[i] + g[i] + h[i] + j[i] + k[i] + l[i] + m[i] +
          n[i] + o[i] + p[i];
}
)";

constexpr const char* step_source = R"(
extern "C" __global__ void step(float* y) {
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
  y[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}
)";

constexpr int runs = 10'000;
constexpr int batch = 100;
constexpr int counted_launches = 1000;

bool holds_only(const kjit::Array<float>& array, int value) {
  return std::ranges::count(array.to_vector(), static_cast<float>(value)) == array.size();
}

class Overhead {
 public:
  explicit Overhead(Results& results) : results_(&results) {}

  void allocation() {
    CUmemoryPool pool = nullptr;
    cuuint64_t keep = UINT64_MAX;
    BARE(cuDeviceGetDefaultMemPool, &pool, 0);
    BARE(cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep);
    kjit::Array<float> array;
    CUdeviceptr block = 0;
    const auto make = [&] { array = kjit::empty<float>(n); };
    const auto drop = [&] { array = {}; };
    const auto allocate = [&] { BARE(cuMemAllocAsync, &block, bytes, bare_.stream()); };
    const auto release = [&] { BARE(cuMemFreeAsync, block, bare_.stream()); };
    const auto nothing = [] {};
    add("alloc", between(nothing, make, drop), between(nothing, allocate, release));
    add("free", between(make, drop, nothing), between(allocate, release, nothing));
    add("zeros",
        between(
            nothing, [&] { array = kjit::zeros<float>(n); }, drop),
        between(
            nothing,
            [&] {
              allocate();
              BARE(cuMemsetD8Async, block, 0, bytes, bare_.stream());
            },
            release));
  }

  void copies() {
    for (const bool is_pinned : {false, true}) {
      const kjit::Array<float> host = kjit::full<float>(
          n, 1, is_pinned ? kjit::Place(kjit::pinned) : kjit::Place(kjit::device("cpu")));
      const std::string kind = is_pinned ? ", pinned" : "";
      add_calls(
          "host to device" + kind, [&] { kjit::copy(x_, host); },
          [&] { BARE(cuMemcpyHtoDAsync, address_of(x_), host.data(), bytes, bare_.stream()); });
      add_calls(
          "device to host" + kind, [&] { kjit::copy(host, x_); },
          [&] { BARE(cuMemcpyDtoHAsync, host.data(), address_of(x_), bytes, bare_.stream()); });
    }
    add_calls(
        "device to device", [&] { kjit::copy(y_, x_); },
        [&] { BARE(cuMemcpyDtoDAsync, address_of(y_), address_of(x_), bytes, bare_.stream()); });
  }

  /// To a second GPU if there is one, else to a second context on the first.
  void cross_device() {
    const bool has_second_gpu = kjit::devices().size() > 2;
    CUcontext context = nullptr;
    if (!has_second_gpu) context = testing_kjit::create_context(0);
    const kjit::Device other =
        has_second_gpu ? kjit::device("cuda:1") : kjit::Device::wrap(context);
    const kjit::Array<float> far = kjit::zeros<float>(n, other);
    CUcontext from = other.native_handle();
    CUcontext to = x_.device().native_handle();
    other.synchronize();
    const auto bare = [&] {
      BARE(cuMemcpyPeerAsync, address_of(y_), to, address_of(far), from, bytes, bare_.stream());
    };
    add_calls("cross-device", [&] { kjit::copy(y_, far); }, bare);
    add_calls("cross-device on a stream", [&] { kjit::copy(y_, far, stream_); }, bare);
  }

  void launches() {
    const kjit::Kernel axpy = kjit::Module::from_dialect(axpy_source).kernel("axpy");
    const float* x = x_.data();
    float* y = y_.data();
    const auto launch = [&] { axpy.launch(n, 2.0F, x_, y_); };
    const auto by_hand = [&] { bare_.axpy(2.0F, x, y, n); };
    add_calls("launch", launch, by_hand, {1.10});
    add_calls("launch on a stream", [&] { axpy.launch(stream_, n, 2.0F, x_, y_); }, by_hand,
              {1.10});

    const kjit::Graph graph = kjit::capture(launch);
    CUgraph captured = nullptr;
    CUgraphExec executable = nullptr;
    BARE(cuStreamBeginCapture, bare_.stream(), CU_STREAM_CAPTURE_MODE_RELAXED);
    by_hand();
    BARE(cuStreamEndCapture, bare_.stream(), &captured);
    BARE(cuGraphInstantiateWithFlags, &executable, captured, 0);
    const auto replay = [&] { BARE(cuGraphLaunch, executable, bare_.stream()); };
    add_calls("graph", [&] { graph.launch(); }, replay);
    add_calls("graph on a stream", [&] { graph.launch(stream_); }, replay);
    BARE(cuGraphExecDestroy, executable);
    BARE(cuGraphDestroy, captured);
  }

  void one_argument() {
    const kjit::Kernel bump = kjit::Module::from_dialect(bump_source).kernel("bump");
    CUfunction function = bare_.function("bump");
    const kjit::Array<float> y = kjit::zeros<float>(padded);
    float* data = y.data();
    add_launches(
        "1 argument", y, 1, [&] { bump.launch(padded, y); },
        [&] { bare_launch(function, bare_.stream(), {blocks, 1}, {256, 1}, data); });
  }

  void sixteen_arguments() {
    const kjit::Kernel gather = kjit::Module::from_dialect(gather_source).kernel("gather");
    CUfunction function = bare_.function("gather");
    std::array<kjit::Array<float>, 16> arrays;
    std::array<float*, 16> data{};
    std::array<void*, 16> pointers{};
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      arrays[i] = kjit::full<float>(padded, static_cast<float>(i));
      data[i] = arrays[i].data();
      pointers[i] = static_cast<void*>(&data[i]);
    }
    add_launches(
        "16 arguments", arrays[0], 15 * 16 / 2,
        [&] { std::apply([&](const auto&... all) { gather.launch(padded, all...); }, arrays); },
        [&] {
          BARE(cuLaunchKernel, function, blocks, 1, 1, 256, 1, 1, 0, bare_.stream(),
               pointers.data(), nullptr);
        });
  }

  /// The time of each step in a chain of tiny kernels, until the last has ended. Both sides launch
  /// the same function.
  void dependent_chain() {
    if (kjit::current_device().compute_capability().major < 9) return;
    constexpr int steps = 1000;
    constexpr int chains = 100;
    const kjit::Kernel step = kjit::Module::from_cuda(step_source).kernel("step");
    CUfunction function = step.native_handle();
    const kjit::Array<float> y = kjit::zeros<float>(padded);
    float* data = y.data();
    void* argument = static_cast<void*>(&data);
    CUlaunchAttribute overlap{.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                              .value = {.programmaticStreamSerializationAllowed = 1}};
    const CUlaunchConfig config{blocks, 1, 1, 256, 1, 1, 0, bare_.stream(), &overlap, 1};
    const auto ours = [&] {
      repeat(steps, [&] {
        step.launch(kjit::Grid{.blocks = blocks, .threads = 256, .dependent = true}, y);
      });
    };
    const auto theirs = [&] {
      repeat(steps, [&] { BARE(cuLaunchKernelEx, &config, function, &argument, nullptr); });
    };
    const auto each_step = [](auto chain) -> Sample {
      return [chain] {
        idle();
        return time_of([&] { chain(), idle(); }) / steps;
      };
    };
    const auto add_chains = [&](const char* name, auto by_kjit, auto by_hand) {
      const auto [kjit, driver] = compare(chains, 10, each_step(by_kjit), each_step(by_hand));
      results_->push_back({name, "bare driver", kjit, driver, {1.05}});
    };
    add_chains("dependent launch, a step in a chain", ours, theirs);

    const kjit::Graph graph = kjit::capture(ours);
    CUgraph captured = nullptr;
    CUgraphExec executable = nullptr;
    BARE(cuStreamBeginCapture, bare_.stream(), CU_STREAM_CAPTURE_MODE_RELAXED);
    theirs();
    BARE(cuStreamEndCapture, bare_.stream(), &captured);
    BARE(cuGraphInstantiateWithFlags, &executable, captured, 0);
    add_chains(
        "dependent launch, a step in a graph", [&] { graph.launch(); },
        [&] { BARE(cuGraphLaunch, executable, bare_.stream()); });
    BARE(cuGraphExecDestroy, executable);
    BARE(cuGraphDestroy, captured);
    require(holds_only(y, 4 * (chains / 10 * 11) * steps), "the chains");
  }

  /// The threads share one kernel, and launch in bursts that start together.
  void eight_threads() {
    constexpr int threads = 8;
    constexpr int rounds = 100;
    const kjit::Kernel bump = kjit::Module::from_dialect(bump_source).kernel("bump");
    CUfunction function = bare_.function("bump");
    const kjit::Device device = kjit::current_device();
    std::barrier together(threads);
    const auto work = [&] {
      // Leaves the barrier, so that a failure here does not hang the others.
      const auto drop = [](std::barrier<>* barrier) { barrier->arrive_and_drop(); };
      const std::unique_ptr<std::barrier<>, decltype(drop)> member(&together, drop);
      BARE(cuCtxSetCurrent, device.native_handle());
      const kjit::Stream stream(device);
      const kjit::StreamScope scope(stream);
      // A stream of its own, as in the other rows. Once kjit has given out a stream's handle, each
      // launch there must also ask the driver whether it is being captured.
      CUstream native = nullptr;
      BARE(cuStreamCreate, &native, CU_STREAM_NON_BLOCKING);
      const kjit::Array<float> y = kjit::zeros<float>(padded);
      float* data = y.data();
      const auto burst = [&](auto launch) -> Sample {
        return [&, launch] {
          BARE(cuStreamSynchronize, native);
          stream.synchronize();
          together.arrive_and_wait();
          return time_of([&] { repeat(batch, launch); }) / batch;
        };
      };
      const auto ours = [&] { bump.launch(padded, y); };
      const auto [kjit, driver] =
          compare(rounds, 10, burst(ours),
                  burst([&] { bare_launch(function, native, {blocks, 1}, {256, 1}, data); }));
      BARE(cuStreamSynchronize, native);
      BARE(cuStreamDestroy, native);
      const double allocations = allocations_of(ours);
      require(holds_only(y, (2 * rounds / 10 * 11 * batch) + counted_launches), "bump");
      return std::array{kjit, driver, allocations};
    };
    std::array<std::future<std::array<double, 3>>, threads> running;
    for (auto& thread : running) thread = std::async(std::launch::async, work);
    std::array<double, 3> mean{};
    for (auto& thread : running) {
      const std::array figures = thread.get();
      for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += figures[i] / threads;
    }
    results_->push_back(
        {"launch, 8 threads on 8 streams", "bare driver", mean[0], mean[1], {1.05}});
    add_allocations("8 threads", mean[2]);
  }

 private:
  template <class Work>
  static void repeat(int times, const Work& work) {
    for (int i = 0; i < times; ++i) work();
  }

  template <class Launch>
  static double allocations_of(const Launch& launch) {
    const long at_first = allocations_so_far();
    kjit::Module::from_dialect(bump_source);
    const long before = allocations_so_far();
    require(before > at_first, "the count of the library's allocations");
    repeat(counted_launches, launch);
    return static_cast<double>(allocations_so_far() - before) / counted_launches;
  }

  void add_allocations(const std::string& kind, double count) {
    results_->push_back({.name = "allocations a launch, " + kind,
                         .baseline_name = "none",
                         .kjit = count,
                         .target = {0},
                         .is_count = true});
  }

  /// Each launch, of either side, adds `step` to all of `y`.
  template <class Ours, class Theirs>
  void add_launches(const std::string& kind, const kjit::Array<float>& y, int step, Ours ours,
                    Theirs theirs) {
    add_calls("launch, " + kind, ours, theirs, {1.05});
    idle();
    add_allocations(kind, allocations_of(ours));
    require(holds_only(y, step * ((2 * runs / batch * (batch + 1)) + counted_launches)),
            "the launches");
  }

  static constexpr Target usual{1.10, 0.25};

  /// Waits through the driver, so that kjit learns nothing from it.
  static void idle() {
    testing_kjit::check_driver(BARE_FUNCTION(cuCtxSynchronize)(), "cuCtxSynchronize");
  }

  template <class Before, class Timed, class After>
  static Sample between(Before before, Timed timed, After after) {
    return [=] {
      before();
      idle();
      const double taken = time_of(timed);
      after();
      return taken;
    };
  }

  void add(const std::string& name, const Sample& ours, const Sample& theirs,
           Target target = usual) {
    const auto [kjit, driver] = compare(runs, batch, ours, theirs);
    results_->push_back({name, "bare driver", kjit, driver, target});
  }

  template <class Ours, class Theirs>
  void add_calls(const std::string& name, Ours ours, Theirs theirs, Target target = usual) {
    const auto nothing = [] {};
    add(name, between(nothing, ours, nothing), between(nothing, theirs, nothing), target);
  }

  Results* results_;
  ByHand bare_;
  kjit::Stream stream_;
  kjit::Array<float> x_ = kjit::full<float>(n, 1);
  kjit::Array<float> y_ = kjit::full<float>(n, 1);
};

}  // namespace

void measure_overhead(Results& results) {
  Overhead overhead(results);
  attempt("allocation", [&] { overhead.allocation(); });
  attempt("copies", [&] { overhead.copies(); });
  attempt("launches", [&] { overhead.launches(); });
  attempt("one argument", [&] { overhead.one_argument(); });
  attempt("sixteen arguments", [&] { overhead.sixteen_arguments(); });
  attempt("dependent chain", [&] { overhead.dependent_chain(); });
  attempt("eight threads", [&] { overhead.eight_threads(); });
  attempt("cross device", [&] { overhead.cross_device(); });
}

}  // namespace bench
