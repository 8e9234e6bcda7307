// Plain CUDA on the CPU beside the dialect, and both under all checks beside none.

#include <kjit/kjit.hpp>

#include "benchmarks/measure.hpp"

namespace bench {
namespace {

/// One kernel in one language, with its own result.
struct Work {
  std::function<void()> run;
  kjit::Array<float> result;
};

class Workloads {
 public:
  explicit Workloads(kjit::Checks checks)
      : dialect_(kjit::Module::from_dialect(baseline_file("kernels"), {.checks = checks})),
        cuda_(kjit::Module::from_cuda(baseline_file("by_hand_source"), {.checks = checks})) {}

  Work axpy(bool in_cuda) const {
    constexpr long size = 1 << 24;
    const auto x = kjit::full<float>(size, 1);
    const auto y = kjit::zeros<float>(size);
    const kjit::Kernel kernel = in_cuda ? cuda_.kernel("axpy") : dialect_.kernel("axpy<float>");
    return {[=] {
              in_cuda ? kernel.launch(kjit::Grid{.blocks = {size / 256}, .threads = {256}}, 2.0F, x,
                                      y, size)
                      : kernel.launch(size, 2.0F, x, y);
            },
            y};
  }

  Work product(bool in_cuda) const {
    constexpr int side = 512;
    const auto factor = kjit::full<float>({side, side}, 0.5F);
    const auto out = kjit::zeros<float>({side, side});
    const kjit::Kernel kernel = (in_cuda ? cuda_ : dialect_).kernel("product");
    return {[=] {
              in_cuda
                  ? kernel.launch(kjit::Grid{.blocks = {side / 16, side / 16}, .threads = {16, 16}},
                                  factor, factor, out, side)
                  : kernel.launch({side, side}, factor, factor, out);
            },
            out};
  }

 private:
  kjit::Module dialect_;
  kjit::Module cuda_;
};

void add_pair(Results& results, const std::string& name, const char* baseline_name,
              const Work& ours, const Work& theirs, double factor) {
  ours.run();
  theirs.run();
  require(ours.result.to_vector() == theirs.result.to_vector(), name.c_str());
  const auto [time, baseline] =
      compare(12, 4, [&] { return time_of(ours.run); }, [&] { return time_of(theirs.run); });
  results.push_back({name, baseline_name, time, baseline, {factor}});
}

}  // namespace

void measure_checks(Results& results) {
  const kjit::DeviceScope scope(kjit::device("cpu"));
  const Workloads plain({});
  const Workloads checked(kjit::Checks::all());
  for (const auto& each : {std::pair("axpy, 2^24 elements", &Workloads::axpy),
                           std::pair("tiled product, 512^2", &Workloads::product)}) {
    const std::string name = each.first;
    const auto work = [&](const Workloads& from, bool in_cuda) {
      return (from.*each.second)(in_cuda);
    };
    attempt(name, [&] {
      add_pair(results, "CUDA " + name, "the dialect", work(plain, true), work(plain, false), 1.5);
      add_pair(results, "all checks, CUDA " + name, "no checks", work(checked, true),
               work(plain, true), 20);
      add_pair(results, "all checks, dialect " + name, "no checks", work(checked, false),
               work(plain, false), 20);
    });
  }
}

}  // namespace bench
