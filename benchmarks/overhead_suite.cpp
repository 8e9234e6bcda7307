// Host time of each runtime call on 10,000 floats, with the device idle, beside the bare driver's.

#include "benchmarks/bare.hpp"

namespace bench {
namespace {

constexpr int n = 10'000;
constexpr std::size_t bytes = n * sizeof(float);

CUdeviceptr address_of(const kjit::Array<float>& array) {
  return reinterpret_cast<CUdeviceptr>(array.data());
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
    const auto bare_launch = [&] { bare_.launch(2.0F, x, y, n); };
    add_calls("launch", launch, bare_launch, {1.10});
    add_calls("launch on a stream", [&] { axpy.launch(stream_, n, 2.0F, x_, y_); }, bare_launch,
              {1.10});

    const kjit::Graph graph = kjit::capture(launch);
    CUgraph captured = nullptr;
    CUgraphExec executable = nullptr;
    BARE(cuStreamBeginCapture, bare_.stream(), CU_STREAM_CAPTURE_MODE_RELAXED);
    bare_launch();
    BARE(cuStreamEndCapture, bare_.stream(), &captured);
    BARE(cuGraphInstantiateWithFlags, &executable, captured, 0);
    const auto replay = [&] { BARE(cuGraphLaunch, executable, bare_.stream()); };
    add_calls("graph", [&] { graph.launch(); }, replay);
    add_calls("graph on a stream", [&] { graph.launch(stream_); }, replay);
    BARE(cuGraphExecDestroy, executable);
    BARE(cuGraphDestroy, captured);
  }

 private:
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
    const auto [kjit, driver] = compare(10'000, 100, ours, theirs);
    results_->push_back({name, "bare driver", kjit, driver, target});
  }

  template <class Ours, class Theirs>
  void add_calls(const std::string& name, Ours ours, Theirs theirs, Target target = usual) {
    const auto nothing = [] {};
    add(name, between(nothing, ours, nothing), between(nothing, theirs, nothing), target);
  }

  Results* results_;
  BareAxpy bare_;
  kjit::Stream stream_;
  kjit::Array<float> x_ = kjit::full<float>(n, 1);
  kjit::Array<float> y_ = kjit::full<float>(n, 1);
};

}  // namespace

void measure_overhead(Results& results) {
  Overhead overhead(results);
  overhead.allocation();
  overhead.copies();
  overhead.launches();
  overhead.cross_device();
}

}  // namespace bench
