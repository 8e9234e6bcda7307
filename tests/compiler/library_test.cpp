#include <algorithm>
#include <array>
#include <bit>
#include <complex>
#include <concepts>
#include <kjit/kernel/bits.hpp>
#include <kjit/kernel/matrix.hpp>
#include <kjit/kernel/random.hpp>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

#include "tests/compiler/as_on_the_host.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(Library);

// clang-format off
TEST_P(Library, NumericLimits) {
  EXPECT_AS_ON_THE_HOST(Headers{"limits"}, 0,
    const auto each = [&]<class... T>(T...) {
      ([&] {
        using L = std::numeric_limits<const T>;
        constexpr T infinity = L::infinity();
        put(L::min(), L::max(), L::max() - T(L::max() / 2), L::lowest(), L::epsilon(),
            L::denorm_min(), infinity, L::round_error(), std::isnan(double(L::quiet_NaN())));
        put(L::is_specialized, L::is_signed, L::is_integer, L::is_exact, L::is_modulo, L::is_iec559,
            L::has_infinity, L::radix, L::digits, L::digits10, L::max_digits10, L::min_exponent,
            L::max_exponent, L::min_exponent10, L::max_exponent10);
      }(), ...);
    };
    each(true, 'a', std::int8_t(), std::uint8_t(), short(), std::uint16_t(), 0, 0U, 0L, 0UL, 0LL,
         0ULL, u'a', 0.0F, 0.0);
    struct Unknown {};
    put(std::numeric_limits<Unknown>::is_specialized));
}

TEST_P(Library, TypeTraitsAndConcepts) {
  EXPECT_AS_ON_THE_HOST(Headers({"type_traits", "concepts"}), 0,
    enum class Small : short {};
    struct Base {};
    struct Derived : Base { int n = 1; };
    const auto ask = [&]<class T>(std::type_identity<T>) {
      put(std::is_void_v<T>, std::is_integral_v<T>, std::is_floating_point<T>::value,
          std::is_arithmetic_v<T>, std::is_signed_v<T>, std::is_unsigned_v<T>, std::is_const_v<T>,
          std::is_pointer_v<T>, std::is_array_v<T>, std::is_reference_v<T>, std::is_object_v<T>,
          std::is_rvalue_reference_v<T>, std::is_enum_v<T>, std::is_class_v<T>, std::is_scalar_v<T>,
          std::is_empty_v<T>, std::is_trivially_copyable_v<T>, std::is_copy_constructible_v<T>,
          std::is_trivially_default_constructible_v<T>, std::is_convertible_v<T, long>,
          std::is_convertible_v<int, T>, std::is_base_of_v<Base, T>, std::rank_v<T>,
          std::extent_v<T, 1>, std::is_same_v<std::decay_t<T>, std::remove_cvref_t<T>>,
          std::is_same_v<std::add_lvalue_reference_t<T>, T>, std::is_constructible_v<T, int>);
      put(std::signed_integral<T>, std::unsigned_integral<T>, std::floating_point<T>,
          std::convertible_to<T, Base>, std::derived_from<T, Base>, std::totally_ordered<T>,
          std::same_as<T, bool>, std::copy_constructible<T>, requires { typename std::common_type_t<T, int, float>; });
    };
    [&]<class... T>(std::type_identity<T>*...) { (ask(std::type_identity<T>()), ...); }
        .template operator()<void, bool, const unsigned, long, volatile float, int* const, int&,
                             const double&&, int[2][3], Small, Base, Derived>(
            {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {});
    const auto halve = [](int n) { return n / 2.0; };
    constexpr bool early = [] { return std::is_constant_evaluated(); }();
    put(early, std::is_same_v<std::common_type_t<char, long, const float&>, float>,
        std::is_same_v<std::make_unsigned_t<const long long>, const unsigned long long>,
        std::is_same_v<std::make_signed_t<Small>, std::underlying_type_t<Small>>,
        std::is_same_v<std::invoke_result_t<decltype(halve), char>, double>,
        std::predicate<decltype(halve), int>, std::invocable<decltype(halve), Base>, halve(one),
        std::conjunction_v<std::true_type, std::is_void<int>, void>,
        std::disjunction_v<std::false_type, std::negation<std::false_type>>,
        sizeof(std::conditional_t<false, char, std::enable_if_t<true, int>>)));
}

TEST_P(Library, UtilitiesAlgorithmsAndNumbers) {
  EXPECT_AS_ON_THE_HOST(Headers({"utility", "algorithm", "numbers"}), 0,
    int a = one;
    int b = 5;
    std::swap(a, b);
    const int old = std::exchange(b, 9);
    const auto greater = [](int x, int y) { return x > y; };
    const auto [low, high] = std::minmax(b, a);
    const std::pair<long, double> ends = std::minmax({4, one, 7, 3});
    put(a, b, old, low, high, ends.first, ends.second, std::min(a, b), std::max(a, b, greater),
        std::max<double>(a, 5.5), std::min({a, 3, b}), std::max({a, 3, b}, greater),
        std::clamp(one, 2, 4), std::clamp(b, 2, 4), std::clamp(3, 4, 2, greater),
        std::pair(one, 2.0) < std::make_pair(1, 3.0), std::pair(one, 2) != std::pair(1, 2));
    [&]<std::size_t... I>(std::index_sequence<I...>) { put(I...); }(std::make_index_sequence<11>());
    using namespace std::numbers;
    put(e, log2e, log10e, pi, inv_pi, inv_sqrtpi, ln2, ln10, sqrt2, sqrt3, inv_sqrt3, egamma, phi,
        pi_v<float>, std::max(double(one), pi), std::min(float(b), e_v<float>)));
}

TEST_P(Library, Array) {
  EXPECT_AS_ON_THE_HOST(Headers{"array"}, 0,
    std::array a = {3, one, 4};
    std::array<int, 3> b{};
    const std::array<std::array<float, 2>, 2> nested = {{{1, 2}, {3, 4}}};
    const std::array<int, 0> none{};
    put(a == b, a != b, a < b, a >= b, b[2], sizeof nested, nested[std::size_t(one)][0]);
    b.fill(7);
    std::get<1>(b) = 8;
    a.swap(b);
    for (const int value : a) put(value);
    for (const int value : none) put(value);
    put(b.front(), b.back(), b.data()[1], std::size(b), none.empty(), a.end() - a.begin()));
}

TEST_P(Library, BitsAgreeWithTheStandardLibrary) {
  EXPECT_AS_ON_THE_HOST(Headers{"bit"}, 0,
    const auto each = [&]<class T>(T unit) {
      const T values[] = {T(unit - 1), unit, T(unit * 44), T(unit * 64), T(~unit)};
      for (const T v : values) {
        put(std::popcount(v), std::countl_zero(v), std::countr_zero(v), std::countl_one(v),
            std::countr_one(v), std::has_single_bit(v), std::bit_width(v), std::bit_floor(v),
            std::bit_ceil(T(v / 2)), std::rotl(v, 3), std::rotr(v, 67), std::rotl(v, -1),
            std::rotl(v, 0), kjit::reverse_bits(v));
      }
    };
    each(std::uint8_t(one));
    each(std::uint16_t(one));
    each(std::uint32_t(one));
    each(std::uint64_t(one));
    static_assert(kjit::popcount(short(-1)) == 16 && kjit::reverse_bits(6U) == 0x60000000);
    static_assert(kjit::count_leading_zeros(5) == 29 && kjit::count_trailing_zeros(0L) == 64);
    put(kjit::popcount(-one), kjit::count_leading_zeros(short(-one)), kjit::reverse_bits(one),
        std::bit_cast<unsigned>(float(one))));
}

TEST_P(Library, Complex) {
  EXPECT_AS_ON_THE_HOST(Headers{"complex"}, 4e-6,
    const auto each = [&]<class T>(T unit) {
      using Z = std::complex<T>;
      const auto parts = [&](auto... z) { (put(z.real(), z.imag()), ...); };
      const Z w(unit / 4, -2);
      const Z points[] = {{unit, T(0.5)}, {T(-1.5), unit}, {-unit, -T(0)}, {0, -unit}};
      for (Z z : points) {
        put(std::abs(z), std::arg(z), std::norm(z), z == w, z != -unit, std::sqrt(std::abs(-unit)));
        parts(z + w, z - w, z * w, z / w, w / z, unit - z, z * T(3), unit / z, std::conj(z),
              std::polar(T(2), z.real()), exp(z), std::log(z), std::log10(z), std::sqrt(z),
              std::pow(z, w), std::pow(z, -3), std::pow(z, T(1.5)), std::pow(T(2), z), std::sin(z),
              std::cos(z), std::tan(z), std::sinh(z), std::cosh(z), std::tanh(z));
        z *= z;
        z += unit;
        z /= w;
        parts(z, std::complex<double>(z), std::complex<float>(z));
      }
      const Z huge(unit * T(3e38), T(1e38));
      parts(Z(), std::sqrt(Z()), std::sqrt(huge), w * T(1e30) / (w * T(2e30)), std::tanh(w * T(999)));
      put(sizeof(Z), alignof(Z), __is_trivially_copyable(Z));
    };
    each(float(one));
    each(double(one)));
}

TEST_P(Library, VectorsAndMatricesAgreeWithTheHost) {
  EXPECT_AS_ON_THE_HOST(Headers{"kjit/kernel/matrix.hpp"}, 1e-5,
    const auto all = [&](auto... v) { ([&] { for (int i = 0; i < v.size(); ++i) put(v[i]); }(), ...); };
    kjit::vec3 a = {one, 2, 3.5};
    const kjit::vec3 b(4, -5, 6);
    a[one] += 1;
    a *= 2;
    const auto [x, y] = kjit::Vec{one, 7} * 3;
    all(a + b, a - b, a * b, a / b, 1 - a, a / 2.0, -a, cross(a, b), normalize(b), kjit::vec3i(a),
        kjit::vec4d(one), kjit::Vec<short, 5>{1, 2, 3, 4, 5} * 2, kjit::vec2{});
    put(x, y, a.z, dot(a, b), length(a), length(kjit::vec2i{one, 1}), a == b, a != b, sizeof a);
    const kjit::Mat<float, 2, 3> wide = {{1, 2, 3}, {4, 5, 6}};
    all(wide * a, kjit::vec2{1, 2} * wide, (wide * transpose(wide))[1], (2 * wide - wide / 4)[0]);
    const auto square = [&]<int Size>(kjit::Vec<double, Size> v) {
      for (int i = 0; i < Size; ++i) v[i] += i;
      auto m = outer(v, v + 1) - kjit::Mat<double, Size, Size>::identity() * 2;
      m *= -m;
      put(trace(m), determinant(m));
      for (const auto& row : inverse(m).rows) all(row);
    };
    square(kjit::vec2d(one));
    square(kjit::vec3d(one));
    square(kjit::vec4d(one));
    square(kjit::Vec<double, 6>(one)));
}

TEST_P(Library, RandomNumbersHaveTheHostsBits) {
  EXPECT_AS_ON_THE_HOST(Headers{"kjit/kernel/random.hpp"}, 0,
    kjit::Random rng(0x123456789abcdef, std::uint64_t(one), 3);
    for (int i = 0; i < 20; ++i) {
      put(rng.bits());
      put(rng.bits64() % 1000003);
      put(rng.uniform());
      put(rng.uniform<double>());
      put(rng.uniform(-0.3F, 7.1F));
      put(rng.below(3000000000U));
      put(rng.below(3L << 61) % 1000003);
      put(std::abs(rng.normal()) < 1, kjit::random_bits(7, std::uint64_t(i)));
    });
}
// clang-format on

TEST_P(Library, ConstantsAndSpecialisationsAtNamespaceScope) {
  const kjit::Module module =
      library_module({"algorithm", "array", "complex", "limits", "kjit/kernel/vector.hpp"}, R"(
    struct Fixed { int raw; static constexpr int most = 20; };
    template <> struct std::numeric_limits<Fixed> { static constexpr Fixed max() { return {10}; } };
    constexpr int cap = 5;
    constexpr std::array table = {1, 2};
    inline constexpr kjit::vec2i step = {3, 4};
    constexpr kjit::complex<float> unit(0, 1);
    [[kjit::kernel]] void k(kjit::View<int> out) {
      out[0] = std::numeric_limits<Fixed>::max().raw + std::max(out[0], cap) + table[out[0] + 1] +
               std::max(out[0], Fixed::most) + step[out[0] + 1] - (unit * unit).real();
    })");
  module.compile(kjit::Target("compute_80"));
  EXPECT_EQ(result_of(module), 42);
}

TEST(LibraryMisuse, IsAnErrorThatNamesTheCause) {
  const auto compile = [](const std::string& statement) {
    library_module({"kjit/kernel/matrix.hpp", "kjit/kernel/random.hpp"},
                   "[[kjit::kernel]] void k() { " + statement + "; }")
        .compile(kjit::Target("cpu"));
  };
  EXPECT_REFUSED(CompileError, "use below(n)", compile("kjit::Random(1).uniform(0, 6)"));
  EXPECT_REFUSED(CompileError, "floating-point", compile("inverse(kjit::Mat<int, 2, 2>{})"));
  EXPECT_REFUSED(CompileError, "invalid operands", compile("kjit::vec2i{} * 0.5"));
}

static_assert(std::is_trivial_v<kjit::vec3> && sizeof(kjit::vec3) == 12 &&
              alignof(kjit::vec3) == 4);
static_assert(std::is_trivial_v<kjit::mat3d> && sizeof(kjit::mat3d) == 72);
static_assert(cross(kjit::vec3i{1, 2, 3}, kjit::vec3i{4, 5, 6}) == kjit::vec3i{-3, 6, -3});
static_assert(determinant(kjit::Mat<int, 3, 3>{{6, 1, 1}, {4, -2, 5}, {2, 8, 7}}) == -306);
static_assert(kjit::mat2{{1, 2}, {3, 4}} * kjit::mat2{{0, 1}, {2, 0}} ==
              kjit::mat2{{4, 1}, {8, 3}});

template <int Size>
void check_inverse() {
  kjit::Random rng(Size);
  kjit::Mat<double, Size, Size> m{};
  for (int i = 1; i < Size * Size; ++i) m(i / Size, i % Size) = rng.normal<double>();
  for (const auto error = m * inverse(m) - m.identity(); const auto& row : error.rows)
    EXPECT_LT(length(row), 1e-12) << Size;
  double product = 0;  // Of the first row with its cofactors.
  for (int c = 0; c < Size; ++c) {
    kjit::Mat<double, Size - 1, Size - 1> rest{};
    for (int r = 1; r < Size; ++r) {
      for (int i = 0; i < Size - 1; ++i) rest(r - 1, i) = m(r, i < c ? i : i + 1);
    }
    product += (c % 2 == 0 ? 1 : -1) * m(0, c) * determinant(rest);
  }
  EXPECT_NEAR(determinant(m), product, 1e-12) << Size;
}

TEST(Matrix, InverseUndoesAMatrixThatNeedsPivoting) {
  check_inverse<2>();
  check_inverse<3>();
  check_inverse<4>();
  check_inverse<5>();
  EXPECT_EQ(determinant(kjit::Mat<float, 5, 5>{}), 0);
  EXPECT_FALSE(std::isfinite(inverse(kjit::mat4{})(0, 0)));
}

TEST(Random, GivesPhiloxsKnownAnswers) {
  const auto words = [](std::uint64_t key, std::uint64_t stream, std::uint64_t block) {
    return std::bit_cast<std::array<std::uint32_t, 4>>(kjit::detail::philox(key, stream, block));
  };
  EXPECT_THAT(words(0, 0, 0), ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(words(~0UL, ~0UL, ~0UL), ElementsAre(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd));
  EXPECT_THAT(words(0x299f31d0a4093822, 0x0370734413198a2e, 0x85a308d3243f6a88),
              ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
  kjit::Random rng(5);
  for (std::uint64_t i = 0; i < 10; ++i) {
    EXPECT_EQ(kjit::random_bits(5, rng.offset()), words(5, 0, i / 4)[i % 4]);
    EXPECT_EQ(rng.bits(), words(5, 0, i / 4)[i % 4]);
  }
}

TEST(Random, DistributionsHaveTheirMoments) {
  constexpr int count = 20000;
  kjit::Random rng(1);
  kjit::Vec<double, 6> mean{};
  for (int i = 0; i < count; ++i) {
    const auto normal = rng.normal<double>();
    // Without rejection, these ranges would give a half for a third.
    mean += {normal,
             normal * normal,
             rng.uniform(),
             rng.uniform(2.0, 3.0),
             rng.below(3U << 30) % 3 == 0,
             rng.below(3UL << 62) < 1UL << 62};
  }
  const kjit::Vec<double, 6> expected = {0, 1, 0.5, 2.5, 1.0 / 3, 1.0 / 3};
  for (int i = 0; i < 6; ++i) EXPECT_NEAR(mean[i] / count, expected[i], 0.03) << i;
  EXPECT_EQ(rng.below(0), 0);
}

}  // namespace
}  // namespace testing_kjit
