// The stand-ins for the C++ library, Thrust and CuPy. libcu++ takes seconds to parse, so each
// source makes many checks, most of them while it compiles.

#include <math.h>

#include <complex>
#include <limits>

#include "tests/harness/fixtures.hpp"

// Our thrust::complex is plain C++, so its results can be checked with no GPU too.
#pragma push_macro("__device__")
#undef __device__
#define __device__  // NOLINT(bugprone-reserved-identifier)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wconversion"  // It mixes with numbers of any type.
#include "compiler/worker/cuda/headers/thrust/complex.h"
#pragma GCC diagnostic pop
#pragma pop_macro("__device__")

namespace testing_kjit::cuda_library {
namespace {

void expect_clean(const std::string& source, const kjit::CompileOptions& options = {}) {
  const kjit::CompileReport report =
      kjit::Module::from_cuda(source, options).compile(kjit::Target("sm_90"));
  EXPECT_THAT(report.kernels, testing::Not(testing::IsEmpty()));
  // CUDA 12.4's assembler remarks on the size of a large kernel, which is not the headers' doing.
  EXPECT_THAT(report.log,
              testing::MatchesRegex(
                  "(ptxas warning : Disabling default position-independent-code[^\n]*\n)?"));
}

TEST(CudaLibrary, ForwardsWhatLibcudacxxHas) {
  expect_clean(R"cuda(
#include <algorithm>
#include <array>
#include <atomic>
#include <bitset>
#include <cccl/cuda/std/cstdint>
#include <cfloat>
#include <chrono>
#include <cuda/std/cfloat>
#include <expected>
#include <functional>
#include <iterator>
#include <limits>
#include <memory>
#include <new>
#include <numeric>
#include <ratio>
#include <source_location>
#include <string_view>
#include <tuple>
#include <variant>

static_assert(std::is_same_v<cuda::std::int64_t, long>);
struct Own {};
template <> struct std::tuple_size<Own> { static constexpr size_t value = 1; };
template <> struct std::tuple_element<0, Own> { using type = char; };
static_assert(std::tuple_size_v<const Own> == 1 && std::tuple_size_v<std::array<int, 3>> == 3);
static_assert(std::is_same_v<std::tuple_element_t<0, const Own>, const char>);
static_assert(std::is_same_v<std::tuple_element_t<1, std::tuple<int, long>>, long>);
static_assert(std::tuple_size<std::pair<int, int>>::value == 2);
static_assert(std::ratio_add<std::milli, std::milli>::den == 500 && FLT_MIN > 0);
static_assert(std::chrono::milliseconds(std::chrono::seconds(2)).count() == 2000);
static_assert(std::is_nothrow_move_assignable_v<Own> && std::is_bounded_array_v<int[2]>);
static_assert(std::cmp_less(-1, 1U) && std::logical_not<>()(std::identity()(false)));
static_assert(std::numeric_limits<float>::has_denorm == std::denorm_present);
static_assert(std::expected<int, char>(3).value_or(0) == 3);
__device__ constexpr int moved() {
  int from[] = {1, 2}, to[2] = {};
  std::move(from, from + 2, to);
  return *std::rbegin(to) + std::move(from[0]);
}
static_assert(moved() == 3);
#if CCCL_VERSION >= 2005000
constexpr int digits[] = {1, 3, 5};
static_assert(std::binary_search(digits, digits + 3, 3) && std::midpoint(2, 6) == 4);
static_assert(std::get<char>(std::variant<int, char>('a')) == 'a');
#endif
#if CCCL_VERSION >= 2008000
static_assert(std::bitset<8>(5)[2] && std::source_location::current().line() == __LINE__);
static_assert(std::is_same_v<std::allocator_traits<std::allocator<int>>::pointer, int*>);
#endif
#if __has_include(<cuda/std/string_view>)
static_assert(std::string_view("kernel").substr(3) == "nel");
#endif
__global__ void k(std::atomic<int>* count) { count->fetch_add(1, std::memory_order_relaxed); }
)cuda",
               {.flags = {"-std=c++20"}});
}

TEST(CudaLibrary, LeavesASourcesOwnNamesAlone) {
  expect_clean(R"cuda(
namespace std {  // As written for bare NVRTC, before our headers and after them.
template <bool, class T = void> struct enable_if { enum { own = 1 }; };
template <class> class complex;
}
#include <algorithm>
#include <functional>
#include <ratio>
#include <tuple>
namespace std {
template <class T, T v> struct integral_constant { enum { own = 1 }; };
template <class, class> struct pair { enum { own = 1 }; };
template <class T> __device__ T&& declval();
template <class T> __device__ constexpr int rotate(T, T, T) { return 7; }
using ::cuda::std::conditional;
struct Wide {};
__device__ constexpr int max(Wide, Wide) { return 9; }
}
static_assert(std::enable_if<false>::own && std::integral_constant<int, 0>::own);
static_assert(std::pair<int, int>::own && sizeof(std::declval<char>()) == 1);
static_assert(std::rotate(0, 0, 0) == 7 && std::max(std::Wide(), {}) == 9 && std::max(1, 2) == 2);

using namespace std;
struct identity {};  // C++17 has neither of these.
constexpr int shift_left = 1;
__global__ void merge(identity, int* out) { *out = shift_left; }
)cuda",
               {.flags = {"-std=c++17"}});
}

TEST(CudaLibrary, NewerHeadersDoNotRaiseTheStandard) {
  expect_clean(R"cuda(
#include <atomic>
#include <chrono>
#include <ctime>
#include <memory>
#include <random>
static_assert(__cplusplus == 201103L, "");
__global__ void k(std::clock_t* out) { *out = std::clock(); }
)cuda",
               {.flags = {"-std=c++11"}});
}

TEST(CudaLibrary, ComplexIsLaidOutAsOnTheHost) {
  expect_clean(R"cuda(
#include <complex>
#include <cupy/complex.cuh>
using namespace std::literals;
using F = std::complex<float>;
using D = std::complex<double>;
struct Params { float gain; F z; double bias; };
static_assert(sizeof(F) == 8 && alignof(F) == 4 && sizeof(D) == 16 && alignof(D) == 8);
static_assert(sizeof(Params) == 24 && __is_trivially_copyable(F));

static_assert(F(1, 2) + 2.0f * 1.0if == F(1, 4) && 1.0 - 2i != D(1, 2) && -F(1) == -1.0f);
static_assert(std::norm(std::conj(F(3, 4))) == 25 && std::imag(std::conj(D(0, 1))) == -1);
static_assert(std::real(3) == 3.0 && std::conj(2.0f) == F(2) && std::norm(2) == 4);
static_assert(((F(1, 2) += D(1, 1)) *= 2) == F(4, 6) && (D() = F(1, 2)) == D(1, 2));
static_assert(cuda::std::is_convertible_v<F, D> && !cuda::std::is_convertible_v<D, F>);
static_assert(cuda::std::is_same_v<decltype(std::pow(F(), D())), D>);

constexpr cuda::std::complex<float> theirs = F(1, 2);
constexpr thrust::complex<float> thrusts = F(3, 4);
constexpr F from_theirs = theirs, from_thrusts = thrusts;
static_assert(from_theirs == theirs && from_thrusts == F(3, 4));
static_assert(cuda::std::complex<float>(from_thrusts).imag() == 4);
static_assert(thrust::complex<float>(from_theirs).imag() == 2);

template <class Z>
__global__ void k(Z* z, complex<float>* cupys, cuda::std::complex<float>* libcudacxxs) {
  *z = exp(*z) * std::sqrt(*z) / std::polar(1.0f, arg(*z)) + pow(*z, 2.0f) + std::pow(2.0f, *z);
  *z /= std::acosh(*z) * std::abs<float>(*z) + std::proj(1.0f) + std::pow(*z, *z);
  *z *= Z(std::pow(*z, 2));
  *cupys = *z, *libcudacxxs = *z;
  z[1] = exp(*cupys), z[2] = *libcudacxxs, z[3] = {1, 2}, z[4] = {}, z[5] = 1;
}
)cuda",
               {.name_expressions = {kjit::name_expression<std::complex<float>>("k")}});
}

TEST(CudaLibrary, ComplexMayFollowCupys) {
  expect_clean(R"cuda(
#include <cupy/complex.cuh>
template <class Z>
__global__ void k(Z* z, complex<double>* cupys) { *cupys = conj(*z) * abs(*z); *z = sqrt(*cupys); }
#include <complex>
)cuda",
               {.name_expressions = {kjit::name_expression<std::complex<double>>("k")}});
}

TEST(CudaLibrary, CuComplexFunctionsTakeBothPrecisions) {
  expect_clean(R"cuda(
#include <cuComplex.h>
__device__ char cuCdiv(cuComplex, cuComplex) { return 0; }
template <class F> __device__ cuDoubleComplex twice(F f, cuDoubleComplex z) { return f(z, z); }
__global__ void k(cuComplex* z, cuDoubleComplex* w) {
  static_assert(sizeof cuCadd(*z, *z) == 8 && sizeof cuCadd(*w, *w) == 16 && sizeof cuCdiv(*z, *z) == 1);
  *z = cuCfma(cuCmul(*z, cuConj(*z)), cuCsub(*z, *z), make_cuComplex(cuCreal(*z), cuCimag(*z)));
  *w = cuCdiv(twice(cuCadd, *w), {cuCabs(*z), cuCabs(*w)});
})cuda");
}

TEST(CudaLibrary, CupysBridgeReplacesCuComplex) {
  expect_clean(R"cuda(
#include <cuComplex.h>
__global__ void k(cuComplex* z, cuDoubleComplex* w) {
  *z = cuCadd(*z, make_cuComplex(z->real(), cuCabs(*z))) * cuConjf(*z);
  *w = cuCfma(*w, exp(*w), cuComplexFloatToDouble(*z));
})cuda",
               {.flags = {"--pre-include=cupy/cuComplex_bridge.h"}});
}

TEST(CudaLibrary, ThrustsAlgorithmsGiveTheRightResults) {
  expect_clean(R"cuda(
#include <kjit_thrust.h>
using thrust::seq;
struct Odd { constexpr bool operator()(int x) const { return x % 2 != 0; } };
struct Square { constexpr int operator()(int x) const { return x * x; } };
constexpr Odd odd;
constexpr Square square;
constexpr thrust::plus<int> add;

// Checks the digits from `first` to `end`, with fresh arrays.
#define GIVES(digits, first, ...) static_assert([] { \
  [[maybe_unused]] int a[] = {3, 1, 1, 4, 2}, b[] = {1, 2, 3, 4, 5}, c[] = {1, 1, 2, 4, 4}, o[10] = {}; \
  const int* const end = (__VA_ARGS__); \
  long number = 0; \
  for (const int* at = first; at != end; ++at) number = number * 10 + *at; \
  return number; }() == digits)
#define HOLDS(...) GIVES(1, o, *o = (__VA_ARGS__), o + 1)

HOLDS(thrust::equal(seq, a + 1, a + 3, c) && !thrust::equal(thrust::device, a, a + 5, b));
HOLDS(thrust::all_of(seq, a, a + 3, odd) && thrust::any_of(seq, b, b + 5, odd) && thrust::none_of(seq, a + 3, a + 5, odd));
HOLDS(thrust::count_if(seq, a, a + 5, odd) == 3 && thrust::unique_count(seq, c, c + 5) == 3);
HOLDS(thrust::transform_reduce(seq, a, a + 5, square, 0, thrust::maximum<int>()) == 16);
HOLDS(thrust::inner_product(seq, a, a + 5, b, 1) == 35);
HOLDS(thrust::is_sorted(seq, c, c + 5) && !thrust::is_sorted(seq, a, a + 5));
HOLDS(thrust::is_partitioned(seq, a, a + 5, odd) && !thrust::is_partitioned(seq, b, b + 5, odd));
GIVES(311, a, thrust::find_if_not(seq, a, a + 5, odd));
GIVES(11, c, thrust::mismatch(seq, c, c + 5, a + 1).first);
GIVES(112, c, thrust::minmax_element(seq, c, c + 5).second);
GIVES(11, c, thrust::equal_range(seq, c, c + 5, 1).second);
GIVES(2335, o, thrust::upper_bound(seq, c, c + 5, b, b + 4, o));
GIVES(1101, o, thrust::binary_search(seq, c, c + 5, b, b + 4, o));
GIVES(42253, a, thrust::for_each(seq, a, a + 5, [](int& x) { ++x; }));
GIVES(12, o, thrust::sequence(seq, o, o + 3), o + 3);
GIVES(258, o, thrust::sequence(seq, o, o + 3, 2, 3), o + 3);
GIVES(149, o, thrust::tabulate(seq, o, o + 4, square), o + 4);
GIVES(109, o, thrust::transform_if(seq, b, b + 3, o, square, odd));
GIVES(37742, a, thrust::replace(seq, a, a + 5, 1, 7), a + 5);
GIVES(72747, o, thrust::replace_copy_if(seq, b, b + 5, o, odd, 7));
GIVES(42253, o, thrust::gather(seq, a, a + 5, b, o));
GIVES(3514, o, thrust::scatter(seq, a, a + 5, b, o), thrust::scatter(seq, b, b + 5, a, o), o + 5);
GIVES(24113, o, thrust::reverse_copy(seq, a, a + 5, o));
GIVES(135, o, thrust::copy_if(seq, b, b + 5, o, odd));
GIVES(123, o, thrust::copy_if(seq, b, b + 5, a, o, odd));
GIVES(24, b, thrust::remove_if(seq, b, b + 5, odd));
GIVES(342, a, thrust::remove(seq, a, a + 5, 1));
GIVES(124, c, thrust::unique(seq, c, c + 5));
GIVES(134, b, thrust::unique_by_key(seq, c, c + 5, b).second);
GIVES(339, o, thrust::reduce_by_key(seq, c, c + 5, b, a, o).second);
GIVES(13349, b, thrust::inclusive_scan_by_key(seq, c, c + 5, b, b));
GIVES(12115, b, thrust::exclusive_scan_by_key(seq, c, c + 5, b, b, 1));
GIVES(3459, a, thrust::exclusive_scan(seq, a, a + 5, a));
GIVES(456, o, thrust::inclusive_scan(seq, a, a + 3, o, 1, add));
GIVES(126, o, thrust::transform_inclusive_scan(seq, c, c + 3, o, square, add));
GIVES(10120, c, thrust::adjacent_difference(seq, c, c + 5, c));
GIVES(43211, a, thrust::sort(seq, a, a + 5, thrust::greater<int>()), a + 5);
GIVES(23514, b, thrust::sort_by_key(seq, a, a + 5, b), b + 5);
GIVES(135, b, thrust::partition(seq, b, b + 5, odd));
GIVES(13524, b, thrust::stable_partition(seq, b, b + 5, odd), b + 5);
GIVES(24, o, thrust::partition_copy(seq, b, b + 5, a, o, odd).second);
GIVES(1112234445, o, thrust::merge(seq, b, b + 5, c, c + 5, o));
GIVES(1123445, o, thrust::set_union(seq, b, b + 5, c, c + 5, o));
GIVES(124, o, thrust::set_intersection(seq, b, b + 5, c, c + 5, o));
GIVES(35, o, thrust::set_difference(seq, b, b + 5, c, c + 5, o));
GIVES(1345, o, thrust::set_symmetric_difference(seq, b, b + 5, c, c + 5, o));

constexpr bool sorts_stably(int count) {
  int keys[70] = {}, places[70] = {};
  const auto key_at = [](int place) { return place * place * 31 % 13; };
  thrust::tabulate(seq, keys, keys + count, key_at);
  thrust::sequence(seq, places, places + count);
  thrust::stable_sort_by_key(seq, keys, keys + count, places);
  for (int i = 0; i < count; ++i) {
    if (keys[i] != key_at(places[i])) return false;
    if (i > 0 && keys[i - 1] * count + places[i - 1] >= keys[i] * count + places[i]) return false;
  }
  return true;
}
static_assert(sorts_stably(0) && sorts_stably(1) && sorts_stably(16) && sorts_stably(70));

#pragma nv_diag_suppress 1444  // Thrust 2.8 uses names that it has deprecated.
#include <thrust/pair.h>
#include <thrust/random.h>
#include <thrust/tuple.h>
static_assert(thrust::get<1>(thrust::make_pair(1, 2)) == 2);
#if CCCL_VERSION >= 2008000  // NVRTC refuses these headers of older versions of Thrust.
#include <thrust/functional.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/zip_iterator.h>
__global__ void zipped(int* a, float* b) {
  const auto both = thrust::make_zip_iterator(thrust::make_tuple(a, b));
  thrust::sort(seq, both, both + 9);
  thrust::stable_sort_by_key(seq, a + 9, a + 18, both, cuda::std::greater<>());
  const thrust::counting_iterator<int> zero(0);
  *a = thrust::transform_reduce(seq, zero, zero + 9, square, 0, add);
  *b = thrust::unique(seq, both, both + 9) - both;
}
#endif
__global__ void k(int* a) { thrust::stable_sort(seq, a, a + *a); }
)cuda",
               {.flags = {"-std=c++17", "-default-device"}});
}

// clang-format off
#define EACH_FUNCTION(F) \
  F(exp) F(log) F(log10) F(sqrt) F(proj) F(sin) F(cos) F(tan) F(sinh) F(cosh) F(tanh) \
  F(asin) F(acos) F(atan) F(asinh) F(acosh) F(atanh)
// clang-format on

/// Every pairing of zeros, subnormals, points near the unit circle and the branch points, values
/// whose squares or exponentials overflow, infinities and NaN.
template <class Real>
std::vector<std::complex<Real>> special_values() {
  using Limits = std::numeric_limits<Real>;
  std::vector<Real> parts = {Limits::quiet_NaN()};
  for (const double size : std::initializer_list<double>{0,
                                                         Limits::denorm_min(),
                                                         Limits::min(),
                                                         1e-20,
                                                         1e-8,
                                                         1e-4,
                                                         0.6,
                                                         0.8,
                                                         1 - Limits::epsilon(),
                                                         1,
                                                         1 + Limits::epsilon(),
                                                         1.5,
                                                         30,
                                                         89,
                                                         100,
                                                         710,
                                                         1e8,
                                                         1e10,
                                                         1e25,
                                                         Limits::max(),
                                                         Limits::infinity()})
    parts.insert(parts.end(), {static_cast<Real>(size), static_cast<Real>(-size)});
  std::vector<std::complex<Real>> values;
  for (const Real x : parts) {
    for (const Real y : parts) values.emplace_back(x, y);
  }
  return values;
}

template <class Real>
bool is_close(Real got, Real expected, bool has_sign) {
  using Limits = std::numeric_limits<Real>;
  if (std::isnan(expected)) return std::isnan(got);
  if (has_sign && std::signbit(got) != std::signbit(expected)) return false;
  if (std::isinf(expected)) return std::isinf(got);
  return std::abs(std::abs(got) - std::abs(expected)) <=
         16 * Limits::epsilon() * std::abs(expected) + 4 * Limits::denorm_min();
}

template <class Real>
void expect_as_on_host(std::string_view name, std::complex<Real> z, std::complex<Real> got,
                       std::complex<Real> expected) {
  const bool is_finite = std::isfinite(z.real()) && std::isfinite(z.imag());
  const bool has_nan = std::isnan(expected.real()) || std::isnan(expected.imag());
  // Thrust follows C99, where these are NaN in both parts. Later revisions of C keep one part.
  const bool was_revised =
      name == "tan" ? z.imag() == 0 : (name == "tanh" || name == "acosh") && z.real() == 0;
  if (has_nan && was_revised) expected = {NAN, NAN};
  // C leaves open the sign of a zero or an infinity beside a NaN, those of exp(-inf + i inf), and
  // that of the zero in atanh(NaN + i inf), from which atan comes.
  const bool is_open = has_nan || (name == "exp" && !std::isfinite(z.imag())) ||
                       (name == "atanh" && std::isnan(z.real())) ||
                       (name == "atan" && std::isnan(z.imag()));
  const auto has_sign = [&](Real part) { return is_finite || std::isnormal(part) || !is_open; };
  EXPECT_TRUE(is_close(got.real(), expected.real(), has_sign(expected.real())) &&
              is_close(got.imag(), expected.imag(), has_sign(expected.imag())))
      << name << z << " is " << got << ", not " << expected;
}

template <class Real>
void check_on_host() {
  for (const std::complex<Real> z : special_values<Real>()) {
#define COMPARE(name)                                                          \
  {                                                                            \
    const auto got = thrust::name(thrust::complex<Real>(z.real(), z.imag()));  \
    expect_as_on_host<Real>(#name, z, {got.real(), got.imag()}, std::name(z)); \
  }
    EACH_FUNCTION(COMPARE)
#undef COMPARE
  }
}

template <class Real>
void check_on_gpu(const kjit::Module& module) {
  const std::vector<std::complex<Real>> values = special_values<Real>();
  const auto out = kjit::zeros<std::complex<Real>>(values.size() * 17);
  module.kernel(kjit::name_expression<Real>("k"))
      .launch(kjit::Grid{.blocks = {static_cast<unsigned>(values.size())}},
              kjit::from_vector(values), out);
  const std::vector<std::complex<Real>> got = out.to_vector();
  auto next = got.begin();
  for (const std::complex<Real> z : values) {
#define COMPARE(name) expect_as_on_host(#name, z, *next++, std::name(z));
    EACH_FUNCTION(COMPARE)
#undef COMPARE
  }
}

TEST(CudaThrustComplex, FunctionsAgreeWithTheHostsAtTheEdges) {
  check_on_host<float>();
  check_on_host<double>();
}

TEST(CudaThrustComplex, PowersAndQuotientsHoldAtTheEdges) {
  using Z = thrust::complex<float>;
  const Z pole = pow(Z(0), -1.0F);
  EXPECT_TRUE(pole == INFINITY && std::signbit(pole.imag()));
  EXPECT_TRUE(pow(Z(0), 2) == 0 && pow(Z(0), Z(2, 1)) == 0 && pow(0.0F, Z(2)) == 0);
  EXPECT_TRUE(pow(Z(0), 0) == 1 && pow(Z(0), Z(0)) == 1);
  EXPECT_TRUE(pow(Z(INFINITY), 2) == INFINITY && pow(Z(INFINITY), -2) == 0);
  EXPECT_NEAR(pow(-4.0F, Z(0.5F)).imag(), 2, 1e-6);
  EXPECT_NEAR(pow(Z(3e38F, 3e38F), 0.5F).real(), 1.90298e19, 1e15);
  for (const float size : {1e-44F, 1e-30F, 1e30F, 3e38F})
    EXPECT_TRUE(Z(size, size) / Z(size, -size) == Z(0, 1)) << size;
}

using CudaThrustComplexOnGpu = CudaTest;

TEST_F(CudaThrustComplexOnGpu, FunctionsAgreeWithTheHostsAtTheEdges) {
#define STORE(name) "*out++ = " #name "(z);"
  const auto module = kjit::Module::from_cuda(
      "#include <thrust/complex.h>\n"
      "template <class T> __global__ void k(const thrust::complex<T>* in, thrust::complex<T>* out) "
      "{"
      "const auto z = in[blockIdx.x]; out += 17 * blockIdx.x;" EACH_FUNCTION(STORE) "}");
#undef STORE
  check_on_gpu<float>(module);
  check_on_gpu<double>(module);
}

#undef EACH_FUNCTION

using CudaLibraryOnGpu = CudaTest;

TEST_F(CudaLibraryOnGpu, AStructWithAComplexNumberArrivesWhole) {
  using Z = std::complex<float>;
  struct Params {
    float gain;
    Z z;
    double bias;
  };
  const auto module = kjit::Module::from_cuda(R"(
#include <complex>
struct Params { float gain; std::complex<float> z; double bias; };
__global__ void k(Params p, std::complex<float>* out) { *out = p.gain * (p.z * p.z) + float(p.bias); }
)");
  const kjit::Array<Z> out = kjit::zeros<Z>(1);
  module.kernel("k").launch(kjit::Grid{}, Params{2, {3, 4}, 5}, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(Z(-9, 48)));
}

}  // namespace
}  // namespace testing_kjit::cuda_library
