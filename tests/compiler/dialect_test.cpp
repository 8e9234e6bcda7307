#include <cmath>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(Dialect);

/// Runs the program, whose `answer()` must be 42. NVRTC must take it too, even with no GPU.
void expect_42(const std::string& program, const kjit::CompileOptions& options = {}) {
  kjit::CompileOptions general = options;
  general.specialize = false;
  const auto module = kjit::Module::from_dialect(
      program + "\n[[kjit::kernel]] void k(kjit::View<int> out) { out[0] = answer(); }", general);
  module.compile(kjit::Target("compute_80"));
  EXPECT_EQ(result_of(module), 42) << program;
}

TEST_P(Dialect, ConstantsDerivedFromOtherConstants) {
  expect_42(R"(
    const double unit = 1.5, twice = 2 * unit;
    const float endless = 1.0f / 0.0f;
    const double weights[2] = {unit, 2 * twice};
    const int picked = weights[1];
    const kjit::vec3 up{0, 0, 1};
    const kjit::vec3 down = up * -1.0f;
    [[kjit::global]] float start = unit * 20;
    int answer() {
      static const float one = 1;
      static const float four = one * 4;
      return twice + picked + down.z + start + four + (endless < weights[kjit::tid()]);
    })");
}

TEST_P(Dialect, ModuleVariablesReachedThroughReferencesAndBindings) {
  expect_42(
      "[[kjit::global]] int value = 42; int answer() { const int& alias = value; return alias; }");
  expect_42(
      "[[kjit::global]] int pairs[1][2] = {{40, 2}}; int answer() { auto [a, b] = pairs[0]; return "
      "a + b; }");
  expect_42(
      "constexpr int pairs[2][2] = {{}, {40, 2}}; int answer() { auto [a, b] = "
      "pairs[kjit::extent()]; return a + b; }");
}

TEST_P(Dialect, ShortFloatsHaveLimits) {
  expect_42(R"(
    using H = std::numeric_limits<kjit::half>;
    using B = std::numeric_limits<const kjit::bfloat16>;
    static_assert(H::max() == 65504 && H::min() == 0x1p-14f && H::epsilon() == 0x1p-10f && H::digits == 11);
    static_assert(B::max() == 0x1.fep127f && B::min() == 0x1p-126f && B::epsilon() == 0x1p-7f);
    int answer() {
      return 42 * (H::lowest() == -65504 && B::lowest() == -B::max() && H::denorm_min() == 0x1p-24f &&
                   std::isinf(float(H::infinity())) && std::isnan(float(B::quiet_NaN())));
    })");
  EXPECT_EQ(std::numeric_limits<kjit::half>::lowest(), -65504.0F);
}

TEST_P(Dialect, BlockSumsOfBoolsCount) {
  const auto module = dialect(R"(
    [[kjit::kernel, kjit::block(64)]] void k(int* out) {
      const bool is_odd = kjit::tid() % 2;
      const int all = kjit::block_sum(is_odd) + kjit::block_scan(is_odd) * 100 + kjit::block_exclusive_scan(is_odd) * 10000;
      if (kjit::tid() == 9) *out = all;
    })");
  const auto out = kjit::zeros<int>(1);
  module.kernel("k").launch(64, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(40532));
}

TEST_P(Dialect, Structs) {
  expect_42(R"(
    struct Later;
    struct Base { int a = 20; int get() const; static constexpr int table[2] = {1, 2}; };
    struct Derived : Base {
      explicit Derived(int b) : b(b) {}
      Derived() = default;
      ~Derived() {}
      operator int() const { return get() + b; }
      friend int twice(const Derived& d) { return 2 * d.b; }
      int b = 0;
    } const* const nobody = nullptr;
    int Base::get() const { return a + table[a / 20]; }
    typedef struct { union { int i; unsigned u; }; } Boxed;
    int answer() { Boxed box; box.i = Derived(10); return box.i + twice(Derived(5)); })");
}

TEST_P(Dialect, OverloadsSpecialisationsAndOperatorsReachedOnlyThroughTemplates) {
  expect_42(R"(
    template <class T> int weigh(T t) { return size_of(t + t); }
    namespace shapes {
      template <class T> struct Box { T side; };
      template <class T> Box<T> operator+(Box<T> a, Box<T> b) { return {a.side + b.side}; }
      int size_of(Box<int> b) { return b.side; }
      template <class T> Box(T) -> Box<T>;
    }
    template <class T> struct Trait { static constexpr int value = 0; };
    template <class T> struct Trait<T*> { static constexpr int value = 10; };
    template <class T> int pick() { return 0; }
    template <> int pick<char>() { return 20; }
    template <class T> constexpr int constant = 0;
    template <> constexpr int constant<long> = 2;
    int answer() { return weigh(shapes::Box{5}) + Trait<int*>::value + pick<char>() + constant<long>; })");
}

TEST_P(Dialect, ConceptsLambdasAndPacks) {
  expect_42(R"(
    struct Meters { int n; };
    bool operator<(Meters a, Meters b) { return a.n < b.n; }
    template <class T> concept Ordered = requires(T t) { t < t; };
    template <class T> int rate(T) { return 0; }
    template <Ordered T> int rate(T) { return 30; }
    constexpr int operator""_dozen(unsigned long long n) { return 12 * int(n); }
    int apply(auto f, auto... x) { return (f(x) + ...); }
    int answer() { int base = 1; return rate(Meters{}) + apply([&](auto x) { return x - base; }, 1, 1L) + 1_dozen; })");
}

TEST_P(Dialect, NamespacesAliasesAndEnums) {
  expect_42(R"(
    namespace empty {}
    namespace a::b { inline namespace v1 { enum Colour { red = 7 }; enum class Size { big = 5 }; } }
    namespace { int hidden() { return 10; } }
    namespace c = ::a::b;
    namespace d { using c::red; using enum c::Size; int f() { return 20; } }
    using namespace empty;
    using namespace ::d;
    extern "C" { int memcpy() { return 0; } }
    extern "C" int clock() { return memcpy(); }
    struct Range { int v[2]; };
    const int* begin(const Range& r) { return r.v; }
    const int* end(const Range& r) { return r.v + 2; }
    int answer() {
      int sum = clock();
      for (int v : Range{{red, int(big)}}) sum += v;
      return sum + ::hidden() + ::f();
    })");
}

TEST_P(Dialect, NamesThatCudaHasTooAreTheUsersOwn) {
  expect_42(R"(
    struct float3 { int x; };
    float3 sqrt(float3 v) { return {int(sqrt(float(v.x)))}; }
    constexpr int warpSize = 30, threadIdx = 1;
    int min(int a, int b) { return a + b; }
    int norm(float3 v) { return v.x; }
    int answer() { return min(warpSize, threadIdx) + norm(sqrt(float3{121})); })");
}

TEST_P(Dialect, MacrosDefinesAndHeadersInMemory) {
  expect_42(R"kj(
    #include "config.h"
    #include <./config.h>
    #define MINUS -
    #define DEFINE(name, value) int name##_of() { int v = value; return v; }
    DEFINE(size, SIZE) DEFINE(other, nothing_uses_this())
    constexpr char text[] = R"(a
    b)";
    int answer() {
      int sum = EMPTY 0;
    #pragma unroll 2
      for (int i = 0; i < 2; ++i) sum += MINUS-size_of();
      return sum + SQUARE(OFFSET) + (text[1] == '\n') + FLAG;
    })kj",
            {.defines = {{"OFFSET", "4"}, {"EMPTY", ""}, {"SQUARE(x)", "((x) * (x))"}},
             .headers = {{"config.h",
                          "#pragma once\n#define SIZE 12\nint nothing_uses_this() { return 0; }"}},
             .flags = {"-DFLAG"}});
}

TEST_P(Dialect, TheLibrarysNamesGiveWayToTheSourcesOwn) {
  expect_42(R"(
    using namespace kjit;
    struct vec3 { int x; };
    int assert(int half) { return half; }
    int answer() { return assert(vec3{42}.x); })");
}

TEST_P(Dialect, TheLibraryIsImpliedInHeadersAndForPastedNames) {
  const Scratch folder;
  folder.write("h.h", "int root() { return sqrt(1764.0); }");
  expect_42("#include \"h.h\"\nint answer() { return root(); }", {.include_dirs = {folder.path()}});
  expect_42("#define CALL(a, b) a##b\nint answer() { return CALL(sq, rt)(1764.0); }");
}

TEST_P(Dialect, BracedListsAndConstantsWithCLinkage) {
  expect_42(R"(
    extern "C" const int first;
    const int first = 30;
    int answer() { int sum = first; for (int i : {5, 7}) sum += i; return sum; })");
}

TEST_P(Dialect, NamesNeedNotBeAscii) {
  expect_42(
      "namespace größe { constexpr int α = 40; [[kjit::kernel]] void é() {} }\nint answer() { "
      "return größe::α + sizeof(\"é\") - 1; }");
}

TEST_P(Dialect, DefinesDoNotReachKjitsOwnHeaders) {
  expect_42("T answer() { return std::sqrt(N) + x; }",
            {.defines = {{"T", "int"}, {"N", "16"}, {"x", "38"}}});
}

TEST_P(Dialect, AConstexprFunctionMayRecurseAtCompileTime) {
  expect_42(R"(
    constexpr int sum(int n) { return n == 0 ? 0 : n + sum(n - 1); }
    template <int N> int count() { if constexpr (N == 0) return 0; else return 1 + count<N - 1>(); }
    constexpr int table[] = {sum(8), 0};
    int answer() { constexpr int three = sum(2); int i = 0; return table[i] + three + count<sum(2)>(); })");
}

TEST_P(Dialect, AWritableViewPassesToAHelperThatDeducesAConstOne) {
  const auto module = kjit::Module::from_dialect(R"(
    template <class T, int N> T first(kjit::View<const T, N> x) { return x(0) + x.size(); }
    [[kjit::kernel]] void k(const kjit::View<int>& out) { out[0] = 41; out[0] = first(out); })");
  module.compile(kjit::Target("compute_80"));
  EXPECT_EQ(result_of(module), 42);
}

// The same list is text for kjit and code for the host compiler.
#define MATH_CALLS                                                                              \
  std::acos(x), std::acosh(y), std::asin(x), std::asinh(x), std::atan(x), std::atanh(x),        \
      std::cbrt(x), std::ceil(x), std::cos(x), std::cosh(x), std::erf(x), std::erfc(x),         \
      std::exp(x), std::exp2(x), std::expm1(x), std::fabs(-x), std::floor(y), std::lgamma(x),   \
      std::log(x), std::log10(x), std::log1p(x), std::log2(x), std::logb(y), std::nearbyint(y), \
      std::rint(y), std::round(y), std::sin(x), std::sinh(x), std::sqrt(x), std::tan(x),        \
      std::tanh(x), std::tgamma(x), std::trunc(y), T(std::ilogb(y)), T(std::lrint(y)),          \
      T(std::lround(y)), T(std::llrint(y)), T(std::llround(y)), std::atan2(x, y),               \
      std::copysign(x, -y), std::fdim(y, x), std::fmax(x, y), std::fmin(x, y), std::fmod(y, x), \
      std::hypot(x, y), std::nextafter(x, y), std::pow(x, y), T(std::pow(x, 2)),                \
      std::remainder(y, x), std::frexp(y, &exponent), std::ldexp(x, 3), std::scalbn(x, 2),      \
      std::modf(y, &whole), std::fma(x, y, x), std::abs(-x), T(std::abs(-3)), T(std::sqrt(2)),  \
      T(sinf(float(x)) > 0), T(std::isnan(x + not_a_number)), T(std::isinf(x* infinity)),       \
      T(std::isfinite(x)), T(std::signbit(-x)), T(pi)
#define TEXT_OF_EXPANDED(...) #__VA_ARGS__
#define TEXT_OF(...) TEXT_OF_EXPANDED(__VA_ARGS__)

template <class T>
void check_math() {
  const T x = T(0.375);
  const T y = T(2.625);
  int exponent = 0;
  T whole = 0;
  const T not_a_number = NAN;
  const T infinity = INFINITY;
  const double pi = M_PI;
  const std::vector<T> expected = {MATH_CALLS};
  const auto module = kjit::Module::from_dialect(R"(
    #include <cmath>
    template <class T> [[kjit::kernel]] void k(T x, T y, kjit::View<T> out) {
      int exponent, i = 0;
      T whole, not_a_number = NAN, infinity = INFINITY, pi = M_PI;
      const T values[] = {CALLS};
      static_assert(sizeof(std::sin(x)) == sizeof(T) && sizeof(std::sin(1)) == 8);
      for (T value : values) out[i++] = value;
    })",
                                                 {.defines = {{"CALLS", TEXT_OF(MATH_CALLS)}},
                                                  .name_expressions = {"k<float>", "k<double>"},
                                                  .specialize = false});
  module.compile(kjit::Target("compute_80"));
  const kjit::Array<T> out = kjit::zeros<T>(expected.size());
  module.kernel("k<" + out.dtype().name() + ">").launch(1, x, y, out);
  const std::vector<T> got = out.to_vector();
  for (std::size_t i = 0; i < got.size(); ++i)
    EXPECT_NEAR(got[i], expected[i], 8 * std::numeric_limits<T>::epsilon() * std::abs(expected[i]))
        << i;
}

TEST_P(Dialect, CmathAgreesWithTheHost) {
  check_math<float>();
  check_math<double>();
}

SCENARIO(print_from_a_kernel) {
  const kjit::DeviceScope scope(kjit::device(arguments.at(0)));
  kjit::Module::from_dialect(
      R"([[kjit::kernel]] void k(float x) { std::printf("%s %ld %.1f\n", "thread", kjit::tid(), x); })")
      .kernel("k")
      .launch(1, 2.5);
  kjit::synchronize();
  return 0;
}

TEST_P(Dialect, PrintfReachesStandardOutput) {
  EXPECT_EQ(run(scenario("print_from_a_kernel", {here().id()})).out, "thread 0 2.5\n");
}

}  // namespace
}  // namespace testing_kjit
