#include <complex>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

struct Case {
  const char* name;
  const char* preamble;
  /// Must leave 42 in the int `r`, which starts as 1. A warp runs it.
  const char* body;
  const char* standard = "-std=c++17";
};

kjit::Module module_of(const Case& given) {
  return kjit::Module::from_cuda(std::string(given.preamble) +
                                     "\n__global__ void k(int* out) { int r = out[1];\n" +
                                     given.body + "\nif (threadIdx.x == 0) out[0] = r; }",
                                 {.flags = {given.standard}});
}

using CudaHeaders = testing::TestWithParam<Case>;
struct CudaHeadersRun : GpuTest, testing::WithParamInterface<Case> {};

TEST_P(CudaHeaders, CompileWithNoOptionAndNoWarning) {
  const kjit::CompileReport report = module_of(GetParam()).compile(kjit::Target("sm_90"));
  EXPECT_EQ(report.kernels.at(0).name, "k");
  EXPECT_EQ(report.log, "");
}

TEST_P(CudaHeadersRun, GiveTheRightResult) {
  const kjit::Array<int> out = kjit::from_vector({0, 1});
  module_of(GetParam()).kernel("k").launch(kjit::Grid{.threads = 32}, out);
  EXPECT_EQ(out.to_vector()[0], 42);
}

const std::vector<Case> cases = {
    {"C",
     "#include <assert.h>\n#include <float.h>\n#include <inttypes.h>\n#include "
     "<limits.h>\n#include <math.h>\n#include <stddef.h>\n#include <stdio.h>\n#include "
     "<stdlib.h>\n#include <string.h>\nstruct S { char c; uint32_t u; };",
     "assert(r); static_assert(FLT_MAX > 1e38f && offsetof(S, u) == 4, \"\"); r = int(floor(M_PI * "
     "r)) + (INT_MAX & 7) + sqrt(1024) + (INFINITY < r);",
     "-std=c++11"},
    {"Cmath", "#include <cmath>\n#include <cstdint>\nusing namespace std;",
     "int64_t n = r; r = std::pow(2.0f, 5) + sqrt(100.0f * n) + std::isnan(1.0 * r) + std::abs(r - "
     "1) + std::fmin(0, 1.5) + 0.5;",
     "-std=c++11"},
    {"NvccsTypes", "#include <stdint.h>\n#include <cuda/std/cstdint>\n#include <type_traits>",
     "static_assert(std::is_same<cuda::std::int64_t, long>::value && std::is_same<uint64_t, "
     "unsigned long>::value, \"\"); r = 42;",
     "-std=c++11"},
    {"Unasked", "float half_of(float x) { return x / 2; }",
     "uint u = r; int32_t* p = NULL; r = int(half_of(M_PI)) + u + (p == 0) * 39 + "
     "(std::sqrt(FLT_MAX) < INFINITY && INT_MAX > 0);"},
    {"HostHelper",
     "__host__ int blocks(int n) { return n; }\ninline __host__ __device__ int twice(int n) { "
     "return 2 * n; }",
     "r = twice(21 * r);"},
    {"UnaskedStd", "", "r = std::max(r, 41) + std::numeric_limits<unsigned>::is_integer;"},
    {"OwnTypedefs", "typedef long long int64_t;\n#define INFINITY 41",
     "int64_t n = r; r = n + INFINITY + int(M_PI / 4);"},
    {"Library",
     "#include <algorithm>\n#include <array>\n#include <cmath>\n#include <functional>\n#include "
     "<limits>\n#include <numeric>\n#include <tuple>\n#include <utility>\nusing namespace std;",
     "std::array<int, 2> a{{r, 40}}; std::swap(a[0], a[1]); auto p = std::make_pair(std::min(a[0], "
     "99), std::move(r)); r = std::plus<int>()(p.first, std::get<0>(std::make_tuple(p.second))) + "
     "max(0, int(sqrt(1.0f * numeric_limits<char>::is_integer)));",
     "-std=c++14"},
    {"NewerLibrary",
     "#include <bit>\n#include <concepts>\n#include <iterator>\n#include <numbers>\n#include "
     "<optional>\n#include <span>",
     "std::optional<int> o = 38; r = *o + std::popcount(unsigned(r)) + int(std::numbers::pi);",
     "-std=c++20"},
    {"Complex", "#include <complex>",
     "std::complex<float> z(3 * r, 4); r = std::abs(z) + std::norm(z) + std::exp(z - z).real() + "
     "11.5f;"},
    {"ThrustComplex", "#include <thrust/complex.h>",
     "thrust::complex<float> z(3 * r, 4); z *= 2.0; r = thrust::abs(z) + (z / z).real() + 31.5f;",
     "-std=c++11"},
    {"CupyComplex", "#include <cupy/complex.cuh>",
     "complex<double> z(-4 * r); r = sqrt(z).imag() * 21 + 0.5;"},
    {"Halves", "#include <cuda_fp16.h>\n#include <cuda_bf16.h>\n#include <cuComplex.h>",
     "r = __half2float(__float2half(20.0f * r)) + __bfloat162float(__float2bfloat16(17.0f)) + "
     "cuCabsf(make_cuComplex(3, 4)) + 0.5f;",
     "-std=c++11"},
    {"Groups",
     "#include <stdint.h>\n#include <cooperative_groups.h>\n#include "
     "<cooperative_groups/reduce.h>\nnamespace cg = cooperative_groups;",
     "r = 10 + cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), r, cg::plus<int>());",
     "-std=c++11"},
    {"Mma", "#include <mma.h>\nusing namespace nvcuda;",
     "wmma::fragment<wmma::accumulator, 16, 16, 16, float> c; wmma::fill_fragment(c, 42.0f * r); r "
     "= c.x[0];"},
    {"Curand", "#include <curand.h>\n#include <curand_kernel.h>",
     "curandState s; curand_init(1, r, 0, &s); float u = curand_uniform(&s); r = u > 0 && u <= 1 ? "
     "42 : 0;",
     "-std=c++11"},
    {"Libcudacxx",
     "#include <math.h>\n#include <limits.h>\n#include <cuda/atomic>\n#include "
     "<cuda/barrier>\n#include <cuda/std/cmath>\n#include <cuda/std/cfloat>",
     "__shared__ int n; n = 10; __syncthreads(); cuda::atomic_ref<int, "
     "cuda::thread_scope_block>(n) += r; __syncthreads(); r = n * (FLT_MAX < INFINITY);"},
    {"Cub", "#include <cub/cub.cuh>",
     "typedef cub::BlockReduce<int, 32> Reduce; __shared__ Reduce::TempStorage t; r = 10 + "
     "Reduce(t).Sum(r);",
     "-std=c++14"},
    {"HostOnly",
     "#include <iostream>\n#include <vector>\n#include <cuda.h>\n#include "
     "<cuda_runtime.h>\n#include <cublas_v2.h>\n#include <device_launch_parameters.h>\n#include "
     "<sys/time.h>\nusing namespace std;",
     "r = CUDA_VERSION > 12000 ? 42 : 0;"},
};

const auto by_name = [](const auto& each) { return each.param.name; };
INSTANTIATE_TEST_SUITE_P(, CudaHeaders, testing::ValuesIn(cases), by_name);
INSTANTIATE_TEST_SUITE_P(, CudaHeadersRun, testing::ValuesIn(cases), by_name);

TEST(CudaHeaderNames, AreSafeFromTheUsersDefines) {
  const kjit::CompileOptions options{
      .flags = {"-DT=float", "-DN=1", "-DU=2", "-DX=3", "-DD=4", "-Dvalue=5", "-Dtype=6", "-Da=7"}};
  EXPECT_EQ(kjit::Module::from_cuda(
                "#include <cupy/complex.cuh>\n__global__ void k(complex<T>*) {}", options)
                .compile(kjit::Target("sm_90"))
                .kernels.size(),
            1U);
}

using CudaComplex = GpuTest;

TEST_F(CudaComplex, FunctionsAgreeWithTheHosts) {
  using Z = std::complex<double>;
  const kjit::Kernel kernel = kjit::Module::from_cuda(R"(
    #include <cupy/complex.cuh>
    __global__ void k(complex<double> z, complex<double>* out) {
      complex<double> all[] = {1 / z, exp(z), log(z), log10(z), sqrt(z), pow(z, z), pow(z, 3), sin(z), cos(z), tan(z), sinh(z), cosh(z),
                               tanh(z), asin(z), acos(z), atan(z), asinh(z), acosh(z), atanh(z), conj(z), arg(z)};
      for (auto value : all) *out++ = value;
    })")
                                  .kernel("k");
  for (const Z z : {Z(0.5, 0.25), Z(-2, 0.75), Z(-0.5, -3), Z(4, -0.125)}) {
    const std::vector<Z> expected = {1.0 / z,   exp(z),  log(z),  log10(z), sqrt(z),  pow(z, z),
                                     pow(z, 3), sin(z),  cos(z),  tan(z),   sinh(z),  cosh(z),
                                     tanh(z),   asin(z), acos(z), atan(z),  asinh(z), acosh(z),
                                     atanh(z),  conj(z), arg(z)};
    const kjit::Array<Z> out = kjit::zeros<Z>(expected.size());
    kernel.launch(kjit::Grid{}, z, out);
    const std::vector<Z> got = out.to_vector();
    for (std::size_t i = 0; i < got.size(); ++i)
      EXPECT_LT(abs(got[i] - expected[i]), 1e-13 * abs(expected[i])) << i << " of " << z;
  }
}

TEST_F(CudaComplex, TheHostsFitsEveryDeviceType) {
  using Z = std::complex<float>;
  const auto module = kjit::Module::from_cuda(
      "#include <complex>\n#include <cuComplex.h>\n#include <thrust/complex.h>\ntemplate <class T> "
      "__global__ void put(T z, T* out) { *out = z; }");
  for (const std::string type : {"cuComplex", "thrust::complex<float>", "std::complex<float>"}) {
    const kjit::Kernel put = module.kernel("put<" + type + ">");
    const kjit::Array<Z> out = kjit::zeros<Z>(1);
    put.launch(kjit::Grid{}, std::complex(1.0, 2.0), out);
    EXPECT_THAT(out.to_vector(), ElementsAre(Z(1, 2))) << type;
    EXPECT_THROW(put.launch(kjit::Grid{}, Z(), kjit::zeros<double>(1)), kjit::ArgumentError);
    EXPECT_REFUSED(
        ArgumentError, "not aligned to 8",
        put.launch(kjit::Grid{}, Z(), kjit::zeros<float>(3).slice({1, 3}).reinterpret<Z>()));
  }
}

}  // namespace
}  // namespace testing_kjit
