// Device time of dialect kernels, fills and copies, each beside the fastest of the driver and the
// peers. Rows named "same algorithm" are beside that algorithm in CUDA, however slow it is.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "benchmarks/dialect_kernels.hpp"

namespace bench {
namespace {

using Index = std::int64_t;
using Floats = kjit::Array<float>;

constexpr Index gibibyte = 1 << 30;
constexpr int side = 1 << 14;
constexpr int large = side * side;

/// Compares 17 evenly spaced runs of elements, the first and the last among them.
template <class T>
void check(const kjit::Array<T>& array, const std::function<Index(Index)>& expected) {
  constexpr Index width = 2048;
  const kjit::Array<T> flat = array.reshape(array.size());
  for (Index window = 0; window <= 16; ++window) {
    Index i = (flat.size() - width) * window / 16;
    for (const T value : flat.slice({i, i + width}).to_vector())
      require(static_cast<float>(value) == static_cast<float>(expected(i++)), "an element");
  }
}

class DeviceWork : DialectKernels {
 public:
  explicit DeviceWork(Results& results) : results_(&results) {}

  template <class T, class Other>
  void element_wise(const std::string& type, const std::string& other) {
    constexpr Index size = gibibyte / sizeof(T);
    const kjit::Array<T> x = pattern<T>(size, 11);
    // `work` reads or writes its array, which starts as i % 7, and two more.
    const auto row =
        [&](const std::string& name, const char* kernel_name,
            const std::function<void(const kjit::Kernel&, const kjit::Array<T>&)>& work,
            const std::function<Index(Index)>& expected) {
          attempt(type + name, [&] {
            const kjit::Kernel kernel = module.kernel(kernel_name);
            const kjit::Array<T> y = pattern<T>(size, 7);
            work(kernel, y);
            check(y, expected);
            beside_copy(type + name, 3 * gibibyte, 0.97, [&] { work(kernel, y); });
          });
        };
    const auto total = [](Index i) { return (i % 7) + (i % 11); };
    row(" add", "add", [&](auto& kernel, auto& y) { kernel.launch(size, x, y); }, total);
    row(
        " axpy", "axpy", [&](auto& kernel, auto& y) { kernel.launch(size, T(3), x, y); },
        [](Index i) { return (i % 7) + (3 * (i % 11)); });
    const kjit::Array<T> second = pattern<T>(size, 13);
    row(
        " select", "select", [&](auto& kernel, auto& y) { kernel.launch(size, x, second, y); },
        [](Index i) { return std::max(i % 11, i % 13); });
    row(
        " 2-D add", "add_2d",
        [&](auto& kernel, auto& y) {
          constexpr Index rows = size / side;
          kernel.launch({rows, side}, x.reshape({rows, side}), y.reshape({rows, side}));
        },
        total);

    const std::string name = type + " cast to " + other;
    attempt(name, [&] {
      // The wider array has 1 GiB.
      constexpr Index count = gibibyte / std::max(sizeof(T), sizeof(Other));
      const kjit::Kernel cast = module.kernel("cast");
      const kjit::Array<T> from = x.slice({0, count});
      const kjit::Array<Other> to = kjit::zeros<Other>(count);
      const auto work = [&] { cast.launch(count, from, to); };
      work();
      check(to, [](Index i) { return i % 11; });
      beside_copy(name, count * (sizeof(T) + sizeof(Other)), 0.97, work);
    });
  }

  void axpy() {
    const kjit::Kernel kernel = module.kernel("axpy");
    CUfunction function = by_hand_.function("axpy");
    const Floats x = pattern<float>(large, 11);
    const Floats y = kjit::empty<float>(large);
    beside_cuda(
        "float axpy", 0.98, y, [&] { kernel.launch(large, 3.0F, x, y); },
        [&] {
          bare_launch(function, native_, {large / 256, 1}, {256, 1}, 3.0F, x.data(), y.data(),
                      large);
        },
        [&] { check(y, [](Index i) { return 3 * (i % 11); }); });
  }

  void sum() {
    const kjit::Kernel kernel = module.kernel("sum");
    CUfunction function = by_hand_.function("sum");
    const Floats x = pattern<float>(large, 2);  // Every partial sum is exact.
    const Floats total = kjit::empty<float>(1);
    const auto verify = [&] { require(total.to_vector()[0] == 0x1p27F, "the sum"); };
    const double ours = beside_cuda(
        "sum, 2^28 floats", 0.95, total, [&] { kernel.launch(large, x, total); },
        [&] {
          bare_launch(function, native_, {large / 256, 1}, {256, 1}, x.data(), total.data(), large);
        },
        verify);
    beside_peers("sum, 2^28 floats", ours);

    const kjit::Kernel looping = module.kernel("total_by_loop");
    const auto work = [&] { looping.launch(1 << 20, x, total); };
    total.fill(0);
    work();
    verify();
    std::vector<double> samples(20);
    std::ranges::generate(samples, timed_on(stream, work));
    beside_peers("sum by a loop, 2^28 floats", middle_mean(samples));
  }

  void stencil() {
    const kjit::Kernel kernel = module.kernel("stencil");
    CUfunction function = by_hand_.function("stencil");
    const Floats x = pattern<float>(large, 11).reshape({side, side});
    const Floats y = kjit::empty_like(x);
    const auto expected = [](Index i) -> Index {
      if (i < side || i >= large - side || i % side == 0 || i % side == side - 1) return 0;
      return ((i - side) % 11) + ((i - 1) % 11) + ((i + 1) % 11) + ((i + side) % 11) -
             (4 * (i % 11));
    };
    const auto work = [&] { kernel.launch({side - 2, side - 2}, x, y); };
    beside_cuda(
        "5-point stencil, 16,384^2", 0.95, y, work,
        [&] {
          bare_launch(function, native_, {side / 32, side / 8}, {32, 8}, x.data(), y.data(), side);
        },
        [&] { check(y, expected); });
    beside_copy("5-point stencil, 16,384^2", 2 * gibibyte, 0.95, work);
  }

  void product() {
    constexpr int size = 2048;
    const kjit::Kernel kernel = module.kernel("product");
    CUfunction function = by_hand_.function("product");
    const Floats a = pattern<float>(Index{size} * size, 11).reshape({size, size});
    const Floats b = pattern<float>(Index{size} * size, 7).reshape({size, size});
    const Floats out = kjit::empty_like(a);
    const auto expected = [](Index i) {
      Index total = 0;
      for (Index k = 0; k < size; ++k)
        total += ((i - (i % size) + k) % 11) * (((k * size) + (i % size)) % 7);
      return total;
    };
    const double ours = beside_cuda(
        "tiled matrix product, 2,048^2", 0.95, out, [&] { kernel.launch({size, size}, a, b, out); },
        [&] {
          bare_launch(function, native_, {size / 16, size / 16}, {16, 16}, a.data(), b.data(),
                      out.data(), size);
        },
        [&] { check(out, expected); });
    beside_peers("tiled matrix product, 2,048^2", ours);
  }

  void fill() {
    const Floats y = kjit::zeros<float>(large);
    const auto work = [&] { y.fill(3); };
    work();
    check(y, [](Index) { return 3; });
    const auto [ours, theirs] = on_device(work, [&] {
      BARE(cuMemsetD32Async, address_of(y), std::bit_cast<unsigned>(3.0F), large, native_);
    });
    add_against_fastest(
        {"fill, 2^28 floats", "cuMemsetD32", ours, theirs, at_least(0.95), gibibyte, gibibyte});
  }

  void transpose() {
    const Floats x = pattern<float>(large, 1009).reshape({side, side}).transpose();
    const Floats y = kjit::zeros<float>({side, side});
    const auto work = [&] { kjit::copy(y, x); };
    work();
    check(y, [](Index i) { return ((i % side * side) + (i / side)) % 1009; });
    beside_copy("transposing copy, 16,384^2", 2 * gibibyte, 0.80, work);
  }

  /// Timed on the host, until the bytes have arrived.
  void upload() {
    constexpr Index bytes = gibibyte / 4;
    const Floats host = pattern<float>(bytes / 4, 1009).to(kjit::device("cpu"));
    const Floats y = kjit::zeros<float>(host.size());
    const auto work = [&] { kjit::copy(y, host); };
    work();
    check(y, [](Index i) { return i % 1009; });
    const auto waited = [&](auto copy) -> Sample {
      return [&, copy] {
        return time_of([&] {
          copy();
          BARE(cuStreamSynchronize, native_);
        });
      };
    };
    const auto [ours, theirs] = compare(
        12, 4, waited(work),
        waited([&] { BARE(cuMemcpyHtoDAsync, address_of(y), host.data(), bytes, native_); }));
    add_against_fastest(
        {"pageable to device, 256 MiB", "bare driver", ours, theirs, at_least(2), bytes, bytes});
  }

 private:
  std::pair<double, double> on_device(const Work& ours, const Work& theirs) const {
    return compare(20, 10, timed_on(stream, ours), timed_on(stream, theirs));
  }

  void add_against_fastest(Result row) {
    row.is_against_fastest = true;
    results_->push_back(std::move(row));
  }

  /// For work that the driver has no call for. The peers reach CUB and cuBLAS.
  void beside_peers(const std::string& name, double ours) {
    add_against_fastest({name, "any peer", ours, NAN, at_least(0.95)});
  }

  void beside_copy(const std::string& name, Index bytes, double speed, const Work& work) {
    const auto [ours, theirs] = on_device(work, [&] {
      BARE(cuMemcpyDtoDAsync, address_of(copied_), address_of(original_), gibibyte, native_);
    });
    add_against_fastest({name, "device copy", ours, theirs, at_least(speed),
                         static_cast<double>(bytes), 2 * gibibyte});
  }

  /// Each side must pass `verify` after one run on a zeroed `output`. Returns kjit's time.
  double beside_cuda(const std::string& name, double speed, const Floats& output,
                     const Work& kernel, const Work& by_hand, const Work& verify) {
    for (const Work* work : {&kernel, &by_hand}) {
      output.fill(0);
      (*work)();
      BARE(cuStreamSynchronize, native_);
      verify();
    }
    const auto [ours, theirs] = on_device(kernel, by_hand);
    results_->push_back({name + ", same algorithm", "CUDA by hand", ours, theirs, at_least(speed)});
    return ours;
  }

  Results* results_;
  ByHand by_hand_;
  CUstream native_ = stream.native_handle();
  Floats original_ = pattern<float>(large, 11);
  Floats copied_ = kjit::empty<float>(large);
};

}  // namespace

void measure_kernels(Results& results) {
  DeviceWork work(results);
  attempt("float", [&] { work.element_wise<float, kjit::Half>("float", "half"); });
  attempt("half", [&] { work.element_wise<kjit::Half, float>("half", "float"); });
  attempt("uint8", [&] { work.element_wise<std::uint8_t, float>("uint8", "float"); });
  attempt("axpy", [&] { work.axpy(); });
  attempt("sum", [&] { work.sum(); });
  attempt("stencil", [&] { work.stencil(); });
  attempt("matrix product", [&] { work.product(); });
}

void measure_memory(Results& results) {
  DeviceWork work(results);
  attempt("fill", [&] { work.fill(); });
  attempt("transposing copy", [&] { work.transpose(); });
  attempt("pageable to device", [&] { work.upload(); });
}

}  // namespace bench
