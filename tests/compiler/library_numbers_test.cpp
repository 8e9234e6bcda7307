// Short floats, narrow integers and a program's own numbers, wherever the library takes a float.

#include <kjit/kernel/matrix.hpp>
#include <kjit/kernel/random.hpp>

#include "tests/compiler/as_on_the_host.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(LibraryNumbers);

/// Runs `body` after `declarations`, in one block, and gives what thread 0 has `put`.
std::vector<double> values_of(const std::string& declarations, const std::string& body,
                              int threads = 1) {
  const kjit::Module module = library_module({"algorithm", "compare", "functional", "numeric"},
                                             declarations + R"(
    [[kjit::kernel, kjit::block()" + std::to_string(threads) +
                                                 R"()]] void k(int one, kjit::View<double> out) {
      const auto put = [&](auto... values) {
        if (kjit::local_id() == 0) ((out[0] += 1, out[long(out[0])] = double(values)), ...);
      };)" + body + "}");
  module.compile(kjit::Target("compute_80"));
  const auto out = kjit::zeros<double>(128);
  module.kernel("k").launch(threads, 1, out);
  const std::vector<double> all = out.to_vector();
  return {all.begin() + 1, all.begin() + 1 + static_cast<long>(all[0])};
}

/// `body` must put the same values whether H is a float or a short float.
void expect_like_float(const std::string& body) {
  const std::vector<double> expected = values_of("using H = float;", body);
  EXPECT_EQ(values_of("using H = kjit::half;", body), expected);
  EXPECT_EQ(values_of("using H = kjit::bfloat16;", body), expected);
}

TEST_P(LibraryNumbers, ShortFloatsWorkLikeFloat) {
  expect_like_float(R"(
    H h = 1.5f * one, whole;
    const H nan = NAN, zero = 0;
    put(h++); put(++h); put(h--); put(--h); put(std::modf(h, &whole)); put(whole);
    put(std::isnan(nan), std::isnan(h), isinf(h / zero), std::isinf(h), std::isfinite(h), std::signbit(H(-zero)),
        std::isnormal(h), std::fpclassify(std::numeric_limits<H>::denorm_min()), std::isless(h, 2), (h <=> 2) < 0);
    put(std::abs(-h), std::max(h, 0.0f), std::min(-h, h), std::clamp(h, 0.0f, 1.0f), std::max({h, zero}),
        std::sqrt(h), std::pow(h, 2.0), std::fmax(0.5, h), std::fma(h, 2.0, h), std::ldexp(h, 2), std::hypot(h, h, h),
        std::lerp(zero, h, h), std::midpoint(h, zero), std::pow(std::complex<float>(4), h).real());
    kjit::bfloat16 other;
    other = h;
    auto m = kjit::Mat<H, 5, 5>::identity() * -2;
    put(other, length(kjit::Vec<H, 2>{3, 4}), normalize(kjit::Vec<H, 2>{0, h}).y, determinant(m), inverse(m)(4, 4));)");
}

TEST_P(LibraryNumbers, AConditionalMayMixAShortFloatWithOtherNumbers) {
  expect_like_float(R"(
    const H h = 1.5f * one;
    put(h > 2 ? h : -h, h > 2 ? h : 0.1f, h > 1 ? h : 0, h > 2 ? h : 0.1, h > 1 ? h * 0.1f : h);)");
}

TEST_P(LibraryNumbers, ShortFloatsAreStillComputedInFloat) {
  EXPECT_THAT(values_of("", R"(
    const kjit::half h = 3 * one;
    put(sizeof(-h), sizeof(std::abs(h)), sizeof(std::sqrt(h)), sizeof(std::pow(h, 2)), sizeof(std::max(h, h)),
        sizeof(std::max<kjit::half>(h, 0.0f)), sizeof(one ? h : h));)"),
              ElementsAre(4, 4, 4, 4, 2, 2, 2));
}

TEST(ShortFloats, RandomOnesStayInTheirRange) {
  kjit::Random rng(3);
  for (int i = 0; i < 5000; ++i) {
    ASSERT_LT(rng.uniform<kjit::bfloat16>(), 1);
    ASSERT_LT(rng.uniform<kjit::half>(1, 2), 2);
    ASSERT_LT(std::abs(rng.normal<kjit::half>()), 7);
  }
}

TEST_P(LibraryNumbers, BlockOperationsPromoteNarrowIntegers) {
  EXPECT_THAT(values_of("", R"(
    const std::uint8_t byte = 200 * one;
    const short word = -30000 * one;
    put(kjit::block_sum(byte), kjit::block_sum(word), kjit::block_max(kjit::block_scan(byte)),
        kjit::block_min(kjit::block_exclusive_scan(word)), sizeof(kjit::block_min(byte)));
    put(kjit::block_reduce(byte, std::plus<>()), kjit::block_reduce(byte, [](long a, long b) { return a + b; }),
        kjit::block_reduce(byte, [](std::uint8_t a, std::uint8_t b) { return a + b; }));)",
                        70),
              ElementsAre(14000, -2100000, 14000, -2070000, 1, 14000, 14000, 14000 % 256));
}

TEST_P(LibraryNumbers, ANanNeverReplacesANumberInABlock) {
  EXPECT_THAT(values_of("", R"(
    const auto each = [&]<class T>(T nan) {
      const int id = kjit::local_id();
      int wrong = 0;
      for (int at = 0; at < 40; ++at) {
        const T one_nan = id == at ? nan : T(id), one_number = id == at ? T(7) : nan;
        wrong += kjit::block_min(one_nan) != (at == 0);
        wrong += kjit::block_max(one_nan) != 39 - (at == 39);
        wrong += kjit::block_min(one_number) != 7;
      }
      put(wrong, !std::isnan(kjit::block_max(nan)));
    };
    each(NAN), each(double(NAN)), each(kjit::half(NAN));)",
                        40),
              ElementsAre(0, 0, 0, 0, 0, 0));
}

/// It has no unary minus, no comparison and no assigning operator, but it has a `%`.
constexpr const char* dual = R"(
  namespace own {
  struct Dual {
    double value, slope;
    Dual() : value(99), slope(99) {}
    Dual(double value, double slope = 0) : value(value), slope(slope) {}
  };
  Dual operator+(Dual a, Dual b) { return {a.value + b.value, a.slope + b.slope}; }
  Dual operator-(Dual a, Dual b) { return {a.value - b.value, a.slope - b.slope}; }
  Dual operator*(Dual a, Dual b) { return {a.value * b.value, a.slope * b.value + a.value * b.slope}; }
  Dual operator/(Dual a, Dual b) { return {a.value / b.value, (a.slope - a.value / b.value * b.slope) / b.value}; }
  Dual operator%(Dual a, Dual b);
  Dual sqrt(Dual a) { return {std::sqrt(a.value), a.slope / (2 * std::sqrt(a.value))}; }
  }
  using own::Dual;
  /// Rows 0 and 1 of the identity, swapped; one of them is scaled by t = 2.
  template <int N> kjit::Mat<Dual, N, N> swapped() {
    auto m = kjit::Mat<Dual, N, N>::identity();
    std::swap(m[0], m[1]);
    m[0] *= Dual(2, 1);
    return m;
  })";

TEST_P(LibraryNumbers, VectorsAndMatricesTakeANumberWithFewOperations) {
  EXPECT_THAT(
      values_of(dual, R"(
    const kjit::Vec<Dual, 2> v = {Dual(3, one), 4.0};
    put(length(v).slope, normalize(v).y.value, (-v * 0.5).x.slope);
    put(determinant(-swapped<2>()).slope, inverse(swapped<2>())(1, 0).slope, inverse(swapped<3>())(1, 0).slope,
        determinant(swapped<4>()).slope, inverse(swapped<4>())(1, 0).slope);)"),
      testing::Pointwise(testing::DoubleEq(), {0.6, 0.8, -0.5, -1.0, -0.25, -0.25, -1.0, -0.25}));
}

TEST_P(LibraryNumbers, LargeMatricesPivotByWhatTheirNumberOffers) {
  const std::string body =
      "put(determinant(swapped<5>()).slope, inverse(swapped<5>())(1, 0).slope);";
  for (const char* offer : {"bool operator<(Dual a, Dual b) { return a.value < b.value; }",
                            "bool operator==(Dual a, Dual b) { return a.value == b.value; }",
                            "double abs(Dual a) { return std::abs(a.value); }"}) {
    EXPECT_THAT(values_of(std::string(dual) + "namespace own {" + offer + "}", body),
                ElementsAre(-1, -0.25))
        << offer;
  }
  EXPECT_REFUSED(CompileError, "to choose pivots", values_of(dual, body));
  EXPECT_THAT(values_of("",
                        "put(determinant(kjit::Mat<std::complex<float>, 5, 5>::identity() * "
                        "std::complex<float>(0, 2)).imag());"),
              ElementsAre(32));
}

}  // namespace
}  // namespace testing_kjit
