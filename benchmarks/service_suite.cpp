// What a long-lived program does under load, each beside the same call without that load.

#include <atomic>
#include <optional>

#include "benchmarks/bare.hpp"

namespace bench {
namespace {

/// Keeps the GPU running one thread, until the scope ends.
class BusyGpu {
 public:
  BusyGpu() {
    static const kjit::Kernel spin =
        kjit::Module::from_cuda(
            "__global__ void spin(volatile int* stop) {"
            "  for (int i = 0; i < 2000000 && *stop == 0; ++i) __nanosleep(1000); }")
            .kernel("spin");
    spin.launch(stream_, kjit::Grid{}, stop_);
  }
  BusyGpu(const BusyGpu&) = delete;
  BusyGpu& operator=(const BusyGpu&) = delete;
  ~BusyGpu() { std::atomic_ref<int>(*flag_).store(1); }

  const kjit::Stream& stream() const { return stream_; }

 private:
  kjit::Stream stream_;
  kjit::Array<int> stop_ = kjit::zeros<int>(1, kjit::pinned);
  int* flag_ = stop_.data();
};

template <class Make>
void add_drop(Results& results, const std::string& what, Make make) {
  const auto drop = [&](bool is_busy) -> Sample {
    return [=] {
      std::optional handle = make();
      kjit::synchronize();
      std::optional<BusyGpu> busy;
      if (is_busy) busy.emplace();
      return time_of([&] { handle.reset(); });
    };
  };
  const auto [busy, idle] = compare(20, 5, drop(true), drop(false));
  results.push_back(
      {"drop " + what + " beside a running kernel", "an idle GPU", busy, idle, {1.5, 20}});
}

void drops(Results& results) {
  add_drop(results, "a module", [] {
    auto module = kjit::Module::from_dialect(bump_source);
    module.kernel("bump").launch(1, kjit::zeros<float>(1));
    return module;
  });
  add_drop(results, "64 MiB of pinned memory",
           [] { return kjit::empty<char>(64 << 20, kjit::pinned); });
  add_drop(results, "an array from outside the pool", [] {
    const kjit::PoolScope off(kjit::current_device(), false);
    return kjit::empty<char>(4 << 20);
  });
  add_drop(results, "a CudaArray",
           [] { return kjit::CudaArray(kjit::dtype_of<float>(), {256, 256}); });
}

void requests(Results& results) {
  const auto request = [](std::size_t percent_held) -> Sample {
    return [=] {
      const auto weights =
          kjit::empty<char>(kjit::current_device().total_memory() / 100 * percent_held);
      constexpr int count = 50;
      const auto serve = [] {
        kjit::zeros<char>(256 << 20);
        kjit::synchronize();
      };
      serve();
      return time_of([&] {
               for (int i = 0; i < count; ++i) serve();
             }) /
             count;
    };
  };
  const auto [held, empty] = compare(4, 2, request(25), request(1));
  results.push_back(
      {"a request for 256 MiB, with 25% of the GPU in use", "1% in use", held, empty, {1.10}});
  kjit::trim_pool(kjit::current_device());
}

void captures(Results& results) {
  const kjit::Kernel bump = kjit::Module::from_dialect(bump_source).kernel("bump");
  const auto capture = [&](int count) -> Sample {
    return [&, count] {
      kjit::Graph graph;
      const auto record = [&] {
        for (int i = 0; i < count; ++i) bump.launch(256, kjit::empty<float>(256 + i));
      };
      return time_of([&] { graph = kjit::capture(record); }) / count;
    };
  };
  const auto [many, few] = compare(8, 4, capture(10'000), capture(1000));
  results.push_back({"a temporary in a capture of 10,000", "a capture of 1,000", many, few, {2}});
}

void allocations(Results& results) {
  const auto allocate = [](int pending) -> Sample {
    return [=] {
      const kjit::Array<int> memory = kjit::zeros<int>(1);
      kjit::bucketed({memory}).zero();  // Loads the kernel, which waits for the GPU.
      kjit::synchronize();
      const BusyGpu busy;
      // Many at a time, as a stream holds only so many launches.
      for (int made = 0; made < pending; made += 100) {
        std::vector<kjit::AnyArray> buckets(100);
        for (kjit::AnyArray& each : buckets)
          each = kjit::wrap(memory.data(), 1, memory.device(), [] {});
        kjit::bucketed(buckets).zero(busy.stream());
      }
      constexpr int count = 2000;
      return time_of([] {
               for (int i = 0; i < count; ++i) kjit::empty<float>(10'000);
             }) /
             count;
    };
  };
  const auto [loaded, clear] = compare(4, 2, allocate(20'000), allocate(0));
  results.push_back({"alloc and free, with 20,000 releases pending",
                     "none pending",
                     loaded,
                     clear,
                     {1.10, 0.25}});
}

}  // namespace

void measure_service(Results& results) {
  attempt("drops", [&] { drops(results); });
  attempt("requests", [&] { requests(results); });
  attempt("captures", [&] { captures(results); });
  attempt("allocations", [&] { allocations(results); });
}

}  // namespace bench
