// Cold compiles of templates: many instantiations, and CUTLASS's GEMMs. They need no GPU.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <kjit/kjit.hpp>

#include "benchmarks/bare_nvrtc.hpp"
#include "benchmarks/measure.hpp"
#include "tests/harness/process.hpp"

namespace bench {
namespace {

constexpr int instantiation_count = 1024;

/// `distinct` renames `k`.
constexpr const char* polynomial_source = R"(
__global__ void k() {}
template <int N> __global__ void polynomial(float* y) {
  float sum = 0;
  for (int i = 0; i < 8; ++i) sum = sum * y[threadIdx.x] + (N + i);
  y[threadIdx.x] = sum;
}
)";

double time_instantiations(const std::string& source, int count, int binaries_at_most) {
  kjit::CompileOptions options;
  for (int i = 0; i < count; ++i)
    options.name_expressions.push_back(kjit::name_expression("polynomial", i));
  return time_of([&] {
    const kjit::CompileReport report =
        kjit::Module::from_cuda(source, options).compile(kjit::Target("sm_90"));
    require(std::ssize(report.kernels) == count + 1 && report.compiled > 0 &&
                report.compiled <= binaries_at_most,
            "a compile of the instantiations");
  });
}

std::string with_instantiations(int count) {
  std::string source = polynomial_source;
  for (int i = 0; i < count; ++i)
    source += fmt::format("template __global__ void polynomial<{}>(float*);\n", i);
  return source;
}

void instantiations(Results& results) {
  const BareNvrtc nvrtc(kjit::installation().nvrtc.path, "sm_90");
  std::vector<double> one_more;
  const auto [ours, bare] = compare(
      2, 2,
      [&] {
        const std::string source = distinct(polynomial_source);
        const double taken = time_instantiations(source, instantiation_count, instantiation_count);
        one_more.push_back(time_instantiations(source, instantiation_count + 1, 1));
        return taken;
      },
      [&] {
        return nvrtc.compile(with_instantiations(instantiation_count), {"--minimal"}).microseconds;
      });
  results.push_back({"1,024 instantiations", "bare NVRTC", ours, bare, at_least(6)});
  results.push_back({"one more instantiation", "bare NVRTC, all again", middle_mean(one_more), bare,
                     at_least(6)});
}

/// Bare NVRTC takes CUTLASS only with `-default-device`, and with traits in `std`. kjit does
/// without the flag too, in its second reading.
void cutlass_gemm(Results& results, const char* file, const char* kernel, const char* target) {
  const std::string headers = testing_kjit::built("share/cutlass");
  if (!std::filesystem::exists(headers))
    return fmt::print(stderr, "CUTLASS: not measured; run scripts/fetch-cutlass\n");
  const std::string source =
      "#include <cuda/std/type_traits>\nnamespace std { using namespace cuda::std; }\n" +
      testing_kjit::read_file(testing_kjit::built("share/cutlass-kernels/") + file) +
      fmt::format("__global__ void k() {{}}\n__device__ void* address() {{ return (void*)&{}; }}\n",
                  kernel);
  const BareNvrtc nvrtc(kjit::installation().nvrtc.path, target);
  const auto time_ours = [&](const Flags& flags) {
    const auto module =
        kjit::Module::from_cuda(distinct(source), {.include_dirs = {headers}, .flags = flags});
    return time_of([&] {
      require(module.compile(kjit::Target(target)).kernels.size() == 3, "a compile of CUTLASS");
    });
  };
  std::vector<double> same;
  std::vector<double> without;
  std::vector<double> bare;
  for (int round = 0; round < 2; ++round) {
    same.push_back(time_ours({"-default-device"}));
    bare.push_back(nvrtc.compile(source, {"-default-device", "-I" + headers}).microseconds);
    without.push_back(time_ours({}));
  }
  const std::string name = fmt::format("CUTLASS GEMM for {}", target);
  results.push_back({name, "bare NVRTC", std::ranges::min(same), std::ranges::min(bare), {1.15}});
  results.push_back({name + ", with no flag",
                     "bare NVRTC",
                     std::ranges::min(without),
                     std::ranges::min(bare),
                     {1.15}});
}

}  // namespace

void measure_templates(Results& results) {
  attempt("instantiations", [&] { instantiations(results); });
  attempt("CUTLASS for sm_80",
          [&] { cutlass_gemm(results, "ampere.cu", "cutlass::Kernel<Gemm>", "sm_80"); });
  attempt("CUTLASS for sm_90a",
          [&] { cutlass_gemm(results, "hopper.cu", "cutlass::device_kernel<Gemm>", "sm_90a"); });
}

}  // namespace bench
