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
struct CudaHeadersRun : CudaTest, testing::WithParamInterface<Case> {};

TEST_P(CudaHeaders, CompileWithNoOptionAndNoWarning) {
  const kjit::CompileReport report = module_of(GetParam()).compile(kjit::Target("sm_90"));
  EXPECT_EQ(report.kernels.at(0).name, "k");
  // The second reading says that it was used. Braces that narrow get a warning, as from nvcc.
  const bool narrows = GetParam().name == std::string("Narrowing");
  EXPECT_EQ(report.log.find("warning") != std::string::npos, narrows) << report.log;
  EXPECT_EQ(report.log.empty(), report.reading == kjit::Reading::nvrtc) << report.log;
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
    // Before CUDA 12.6 these are kjit's own.
    {"Algorithms", "#include <algorithm>\n#include <numeric>\nusing namespace std;", R"(
      struct Is { __device__ static constexpr bool right() {
        int a[4] = {}, b[4] = {};
        const auto odd = [](int x) { return x % 2 == 1; };
        const auto is = [&](int p, int q, int s, int t) {
          const int c[] = {p, q, s, t};
          return equal(b, b + 4, c) && equal(b, b + 4, c, c + 4) && !equal(b, b + 4, c, c + 3);
        };
        int sum = 0;
        iota(a, a + 4, 1);
        for_each(a, a + 4, [&](int x) { sum += x; });
        return sum == 10 && accumulate(a, a + 4, 1) == 11 && reduce(a, a + 4) == 10 &&
               inner_product(a, a + 4, a, 0) == 30 && gcd(-12, 18) == 6 && lcm(4, -6) == 12 &&
               partial_sum(a, a + 4, b) == b + 4 && is(1, 3, 6, 10) &&
               exclusive_scan(b, b + 4, b, 1) == b + 4 && is(1, 2, 5, 11) &&
               transform(a, a + 4, b, odd) == b + 4 && is(1, 0, 1, 0) &&
               copy(a, a + 4, b) == b + 4 && (reverse(b, b + 4), is(4, 3, 2, 1)) &&
               min_element(b, b + 4) == b + 3 && max_element(a, a + 4) == a + 3 &&
               (fill(b, b + 4, 7), fill_n(copy_n(a, 1, b), 2, 5) == b + 3) && is(1, 5, 5, 7) &&
               lower_bound(b, b + 4, 5) == b + 1 && upper_bound(b, b + 4, 5) == b + 3 &&
               count(b, b + 4, 5) == 2 && count_if(a, a + 3, odd) == 2 && find(a, a + 4, 3) == a + 2 &&
               find_if(a + 1, a + 4, odd) == a + 2 && all_of(b, b + 4, odd) && !all_of(a, a + 4, odd) &&
               any_of(a, a + 4, odd) && !none_of(a, a + 4, odd) && clamp(9, 1, 4) == 4 &&
               std::min({3, 1, 2}) == 1 && std::max({1, 3, 2}) == 3 && minmax(a[1], a[0]).first == 1;
      } };
      static_assert(Is::right());
      r = 42;)",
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
    {"UnusedHostLibraries",
     "#include <thrust/transform_reduce.h>\n#include <cub/device/device_scan.cuh>\n#include "
     "<iostream>\n#include <vector>\nusing std::cout; using std::vector;",
     "r = 42;"},
    {"OwnTypedefsBesideOurs",
     "typedef unsigned long long uint64_t, ulong;\n#include <stdint.h>\ntypedef long long int64_t; "
     "typedef char int8_t;",
     "uint u = r; r = u + sizeof(std::uint64_t) + 33;"},
    {"OwnConstants", "typedef double float_t; const float M_PI = 3, M_PIf = 3, FLT_MAX = 39;",
     "r = (M_PI + FLT_MAX) * (M_PIf == M_PI) * (r < INFINITY && r > FLT_EPSILON);"},
    {"UnmarkedVariable", "int unused;", "r = 42;"},
    {"Pipeline",
     "#include <stdint.h>\n#include <cuda_pipeline.h>\n#include <cuda_awbarrier.h>\n#include "
     "<type_traits>",
     "static_assert(std::is_same<uint64_t, size_t>::value); __pipeline_commit(); r = 42;"},
    {"InsideExternC", "extern \"C\" {\n#include <math.h>\n#include <pycuda-complex.hpp>\n}",
     "pycuda::complex<float> z(3 * r, 4); r = abs(z) + z._M_im + 33.5f;"},
    {"InsideNamespace", "namespace n {\n#include <math.h>\n#include <stdint.h>\n}", "r = 42;"},
    {"MixedMath", "#include <cmath>",
     "r = fma(1.0f * r, 2.0, 3) + ldexp(r, 5) + std::isnan(r) + 5 * std::isnormal(M_PIf * r);"},
    {"OwnMathTemplates",
     "#include <math.h>\ntemplate <class T> __device__ T isnan(T x) { return x; }\ntemplate <class "
     "T> __device__ T fma(T a, T b, T c) { return a * b + c; }",
     "r = fma(r, 41, isnan(r));"},
    {"Specialised",
     "#include <limits>\n#include <type_traits>\nstruct H {};\ntemplate <> struct "
     "std::is_floating_point<H> : std::true_type {};\nnamespace std { template <> class "
     "numeric_limits<H> { public: enum { digits = 41 }; }; }",
     "r = std::is_floating_point_v<H> + std::numeric_limits<H>::digits;"},
    {"UnqualifiedComplex", "#include <complex>\nusing namespace std;",
     "complex<float> z(3 * r, 4); r = abs(pow(z, 2)) + 17.5f;"},
    {"Gnu", "",
     "register int n = r; __asm__ __volatile__(\"\" ::: \"memory\"); typeof(out[0]) m = 8 * n; "
     "unsigned __int128 wide = m; r = int(wide) + __builtin_clz(n) + __builtin_ctz(m);"},
    {"Narrowing", "", "dim3 d = {r, 41, 1}; r = d.x + d.y;"},
    {"DeviceLambda", "", "r = [=] __device__(int n) { return n + r; }(41);"},
    {"MarkedForNvcc",
     "#ifdef __NVCC__\n#define DEVICE __device__\n#endif\nDEVICE int f() { return 42; }",
     "r = f();"},
    {"ThrustAlgorithms", "#include <thrust/execution_policy.h>\n#include <thrust/sort.h>",
     "int a[] = {9, 40, r, 7, 3}; thrust::sort(thrust::seq, a, a + 5); r = a[4] + a[0] + "
     "thrust::binary_search(thrust::seq, a, a + 5, 7);"},
    {"ThrustRandom", "#include <thrust/random.h>",
     "thrust::minstd_rand engine(r); r = engine() - 48229;"},
    {"CupyHalf", "#include <cupy/atomics.cuh>\n#include <cupy/math_constants.h>",
     "float16 h = r; h += 38; __shared__ float most; most = 0; __syncthreads(); atomicMax(&most, h "
     "+ CUDART_PI_F); __syncthreads(); r = most;"},
    {"CupyArray", "#include <cupy/carray.cuh>",
     "int a[] = {0, 0, 21, 0}; struct { int* data; long rest[5]; } raw{a, {4, 2, 2, 4, 8}}; "
     "static_assert(sizeof(CArray<int, 2>) == sizeof raw); auto m "
     "= __builtin_bit_cast(CArray<int, 2>, raw); int at[] = {0, r}; r = m[at] + m[r];"},
    {"CupyComplexOrder", "#include <cupy/complex.cuh>",
     "complex<float> z(r, 41), w(r, 2); r = max(z, w).imag() + (w < z) + isnan(z);"},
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

TEST(CudaStandard, RisesForDesignatedInitialisers) {
  EXPECT_NO_THROW(kjit::Module::from_cuda("__global__ void k(int2* p) { *p = {.x = 1, .y = 2}; }")
                      .compile(kjit::Target("sm_90")));
}

TEST(CudaAdvice, PointsToNvccForWhatOnlyItCompiles) {
  EXPECT_REFUSED(CompileError, "--backend nvcc",
                 kjit::Module::from_cuda("__global__ void k(int2* p) { *p = (int2){1, 2}; }")
                     .compile(kjit::Target("sm_90")));
}

using CudaComplex = CudaTest;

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
    const auto shifted = kjit::zeros<float>(3).slice({1, 3}).reinterpret<Z>();
    if (type == "std::complex<float>") {  // It is aligned to 4, as on the host.
      put.launch(kjit::Grid{}, Z(3, 4), shifted);
      EXPECT_THAT(shifted.to_vector(), ElementsAre(Z(3, 4)));
    } else {
      EXPECT_REFUSED(ArgumentError, "not aligned to 8", put.launch(kjit::Grid{}, Z(), shifted));
    }
  }
}

}  // namespace
}  // namespace testing_kjit
