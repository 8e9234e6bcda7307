// Device time of dialect kernels, beside the same kernels written in CUDA.

#include "benchmarks/bare.hpp"

namespace bench {

void measure_kernels(Results& results) {
  constexpr int n = 1 << 28;
  constexpr int runs = 100;
  constexpr int batch = 10;
  const BareAxpy bare;
  const kjit::Stream stream = kjit::Stream::wrap(bare.stream());
  const kjit::Kernel axpy = kjit::Module::from_dialect(axpy_source).kernel("axpy");
  const kjit::Array<float> x = kjit::arange<float>(n);
  const kjit::Array<float> y = kjit::full<float>(n, 1);
  kjit::synchronize();

  const kjit::Event start;
  const kjit::Event end;
  const auto on_device = [&](auto launch) -> Sample {
    return [&, launch] {
      launch();  // Keeps the device busy while the timed one is queued.
      start.record(stream);
      launch();
      end.record(stream);
      return 1000 * kjit::elapsed_milliseconds(start, end);
    };
  };
  const auto [ours, theirs] =
      compare(runs, batch, on_device([&] { axpy.launch(stream, n, 3.0F, x, y); }),
              on_device([&] { bare.launch(-1.0F, x.data(), y.data(), n); }));
  constexpr int launches = 2 * runs / batch * (batch + 1);
  require(y.slice({5, 6}).to_vector()[0] == 1 + (5 * 2 * launches), "axpy");
  results.push_back({"float axpy, 1 GiB an array", "CUDA by hand", ours, theirs, {1 / 0.98}});
}

}  // namespace bench
