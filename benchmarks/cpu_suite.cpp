// Dialect kernels on the CPU, beside the same loops under g++ -O3 -march=native -fopenmp.

#include <dlfcn.h>

#include <kjit/kjit.hpp>
#include <thread>

#include "benchmarks/measure.hpp"
#include "tests/harness/process.hpp"

namespace bench {
namespace {

void* compile_loops() {
  const testing_kjit::Scratch folder;
  const auto finished = testing_kjit::run(
      {"g++", "-O3", "-march=native", "-fopenmp", "-shared", "-fPIC",
       folder.write("loops.cpp", baseline_file("loops")), "-o", folder / "loops.so"});
  if (finished.status != 0) throw std::runtime_error("g++ failed: " + finished.err);
  void* library = ::dlopen((folder / "loops.so").c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(::dlerror());
  return library;
}

}  // namespace

void measure_cpu(Results& results) {
  constexpr int runs = 200;
  constexpr int batch = 20;
  const auto loop = reinterpret_cast<void (*)(float, const float*, float*, long)>(
      ::dlsym(compile_loops(), "axpy"));
  const kjit::Kernel axpy = kjit::Module::from_dialect(axpy_source).kernel("axpy");

  // Idle threads of either side spin for a while, so each batch starts after a pause.
  const void* last = nullptr;
  const auto settled = [&](const auto& work) -> Sample {
    return [&] {
      if (std::exchange(last, &work) != &work)
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
      return time_of(work);
    };
  };

  constexpr long n = 1 << 24;
  const kjit::Array<float> x = kjit::arange<float>(n);
  const kjit::Array<float> y = kjit::full<float>(n, 1);
  const auto [ours, theirs] = compare(runs, batch, settled([&] { axpy.launch(n, 3.0F, x, y); }),
                                      settled([&] { loop(-1.0F, x.data(), y.data(), n); }));
  constexpr int launches = runs / batch * (batch + 1);
  require(y.data()[5] == 1 + (5 * 2 * launches), "axpy");
  results.push_back({"float axpy, 2^24 elements", "g++ OpenMP", ours, theirs, {1.2}});
}

}  // namespace bench
