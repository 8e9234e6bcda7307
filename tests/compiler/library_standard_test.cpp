#include <algorithm>
#include <array>
#include <cfloat>
#include <climits>
#include <compare>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <kjit/kernel/random.hpp>
#include <new>
#include <numeric>
#include <tuple>

#include "tests/compiler/as_on_the_host.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(StandardHeaders);

// clang-format off
TEST_P(StandardHeaders, IntegerTypesAndLimits) {
  EXPECT_AS_ON_THE_HOST(Headers({"cstdint", "climits", "cfloat", "cstddef"}), 0,
    put(sizeof(uint_fast32_t), sizeof(std::int_fast16_t), sizeof(int_fast8_t), sizeof(std::uint_least16_t),
        INT_FAST16_MIN, UINT_FAST8_MAX, INT_LEAST32_MAX, UINTPTR_MAX, INTPTR_MIN, INTMAX_MAX, PTRDIFF_MIN,
        WCHAR_MIN, WCHAR_MAX, UINT16_C(7), sizeof(decltype(UINT8_C(1))), sizeof(decltype(UINTMAX_C(1))), CHAR_MIN, CHAR_MAX);
    put(FLT_TRUE_MIN, DBL_TRUE_MIN, FLT_DECIMAL_DIG, DBL_MAX_10_EXP, FLT_MIN_10_EXP, LDBL_DIG, FLT_EVAL_METHOD);
    struct Mixed { char first; double second; short rest[3]; };
    std::byte bits{0x0f};
    bits <<= one;
    bits |= ~std::byte{0xfe};
    put(offsetof(Mixed, second), offsetof(Mixed, rest), alignof(std::max_align_t),
        std::to_integer<int>((bits >> 1 ^ std::byte{3}) & bits)));
}

TEST_P(StandardHeaders, CStringsAndMemory) {
  EXPECT_AS_ON_THE_HOST(Headers({"string.h", "stdlib.h", "new"}), 0,
    char text[16];
    std::memset(text, 'z', sizeof text);
    strcpy(text, "kernel");
    std::strcat(text, " jit");
    std::memmove(text + one, text, 3);
    for (const char each : text) put(each);
    const float number = float(one);
    unsigned bits = 0;
    memcpy(&bits, &number, 4);
    put(bits, std::strlen(text), std::strcmp(text, "kk") > 0, strncmp(text, "kkx", 2), strcmp("a", "\xff") < 0,
        std::strchr(text, 'e') - text, std::strrchr(text, 'e') - text, std::strstr(text, "jit") - text,
        std::strchr(text, 'q') == nullptr, static_cast<char*>(std::memchr(text, 'z', 16)) - text,
        std::memcmp(text, "kl", 2) < 0, labs(-one), std::llabs(-one), std::div(-7 * one, 2).rem);
    alignas(8) unsigned char room[8];
    put(*std::launder(new (room) double(one + 0.5))));
}

TEST_P(StandardHeaders, Cmath) {
  EXPECT_AS_ON_THE_HOST(Headers({"cmath", "numeric"}), 3e-7,
    const auto each = [&]<class T>(T unit) {
      using L = std::numeric_limits<T>;
      for (const T v : {unit, -unit * 0, L::denorm_min() * unit, L::min(), -L::infinity(), L::quiet_NaN()}) {
        put(std::fpclassify(v) == FP_SUBNORMAL, std::fpclassify(v) == FP_ZERO, std::fpclassify(v) == FP_NAN,
            std::isnormal(v), std::signbit(v), std::isinf(v), std::isless(v, 1), std::isunordered(unit, v));
      }
      for (const T v : {unit * 29, unit * -5, unit * T(1e9)}) {
        int quotient = 0;
        const T rest = std::remquo(v, T(2), &quotient);
        put(rest, quotient % 8);
      }
      put(std::hypot(unit, 2 * unit, 2 * unit), std::hypot(L::max() / 2 * unit, unit, L::max() / 2) / L::max(),
          sizeof(std::hypot(unit, unit, 1)), std::scalbln(unit, 3L), std::lerp(unit, 3 * unit, T(0.25)),
          std::lerp(T(0.1), T(0.7), unit) == T(0.7), std::lerp(-L::max(), L::max(), unit / 2),
          std::lerp(3 * unit, unit, T(2)), std::midpoint(L::max(), L::max() * unit), std::midpoint(unit, T(2)));
    };
    each(float(one));
    each(double(one));
    int exponent = 0;
    const double fraction = std::frexp(12 * one, &exponent);
    put(ldexp(1, 4 * one), std::scalbn(3L, one), fraction, exponent, std::isnormal(one), std::isnan(std::nan("")),
        sizeof(std::sqrt(2.0L)), sizeof(std::pow(2.0L, 1))));
}

TEST_P(StandardHeaders, Traits) {
  EXPECT_AS_ON_THE_HOST(Headers({"type_traits", "concepts", "utility"}), 0,
    struct Plain { int n; int get() const noexcept { return n; } };
    struct Fixed { const int n; };
    // NOLINTNEXTLINE(performance-noexcept-move-constructor): the traits must tell the two apart
    struct Owner final { Owner(Owner&&) noexcept {} Owner& operator=(Owner&&) { return *this; } ~Owner() {} };
    const auto ask = [&]<class... T>() {
      (put(std::is_trivially_copy_assignable_v<T>, std::is_copy_assignable<T>::value, std::is_move_assignable_v<T>,
           std::is_nothrow_move_assignable_v<T>, std::is_nothrow_move_constructible_v<T>,
           std::is_trivially_copy_constructible_v<T>, std::is_trivially_destructible_v<T>, std::is_destructible_v<T>,
           std::is_nothrow_default_constructible_v<T>, std::is_swappable_v<T>, std::is_nothrow_swappable_v<T>,
           std::is_final_v<T>, std::is_compound_v<T>, std::is_bounded_array_v<T>, std::is_member_pointer_v<T>,
           std::is_floating_point_v<T>, std::is_invocable_v<T, Plain&>, std::is_invocable_r_v<long, T, Plain*>,
           std::is_nothrow_invocable_v<T, Plain>, std::is_nothrow_convertible_v<T, long>, std::movable<T>,
           std::semiregular<T>, std::regular<T>), ...);
    };
    ask.template operator()<void, long double, const int, int&, int[2], Plain, Fixed, Owner, int Plain::*,
                            decltype(&Plain::get)>();
    put(std::is_same_v<std::common_reference_t<int&, const int&>, const int&>,
        std::is_same_v<std::common_reference_t<int&, int&&>, const int&>,
        std::is_same_v<std::common_reference_t<int&, long&>, long>, std::cmp_less(-one, 1U),
        std::cmp_equal(-one, ~0UL), std::in_range<std::uint8_t>(255 + one), std::in_range<unsigned>(-one)));
}

TEST_P(StandardHeaders, ThreeWayComparison) {
  EXPECT_AS_ON_THE_HOST(Headers({"compare", "array", "tuple"}), 0,
    struct Version { int high; float low; auto operator<=>(const Version&) const = default; };
    struct OnlyLess { int n; bool operator<(const OnlyLess& other) const { return n < other.n; } };
    const auto all = [&](auto... order) {
      (put(order < 0, order == 0, order >= 0, 0 < order, std::is_lteq(0 <=> order),
           std::is_same_v<decltype(order), std::strong_ordering>,
           std::is_same_v<decltype(order), std::weak_ordering>), ...);
    };
    all(one <=> 2, 1.0 <=> one, NAN <=> float(one), Version{one, 2} <=> Version{1, 1},
        std::array{one, 2} <=> std::array{1, 3}, std::pair(one, 2.0) <=> std::pair(1, 2.0),
        std::pair(one, OnlyLess{3}) <=> std::pair(1, OnlyLess{2}), std::tuple(one, 2, 3L) <=> std::tuple(1L, 2, 4),
        std::compare_three_way()(one, 0));
    put(Version{one, 2} < Version{2, 0}, (one <=> 1) == std::strong_ordering::equal));
}

TEST_P(StandardHeaders, TuplesAndBindings) {
  EXPECT_AS_ON_THE_HOST(Headers({"tuple", "array", "functional"}), 0,
    auto values = std::to_array({one, 2, 3});
    auto& [first, second, third] = values;
    second = 7;
    const auto [copy, other] = std::array{0.5, 1.5};
    int a = 0;
    double b = 0;
    std::tie(a, std::ignore, b) = std::make_tuple(4, 'c', 2.5F);
    put(first, values[1], third, copy, other, a, b, std::tuple_size_v<const decltype(values)>,
        sizeof(std::tuple_element_t<1, std::pair<char, double>>), std::get<double>(std::pair(one, 2.5)));
    std::tie(a, b) = std::pair(one, 8);
    std::tie(first, third) = std::tie(second, a);
    std::get<0>(std::make_tuple(std::ref(a))) += 10;
    std::tuple<long, float> wide = std::tuple(one, 3);
    std::tuple<long, float> zero;
    swap(wide, zero);
    std::apply(put, std::tuple_cat(wide, zero, std::pair(a, b), values));
    const auto [count, share] = [&]() -> std::tuple<int, double> { return {one, 0.5}; }();
    int plain[] = {5, 6, 7};
    put(count, share, std::get<float>(zero), wide == zero, wide < zero, *std::begin(plain), std::end(values)[-1],
        *std::rbegin(plain), values.rend() - values.rbegin(), std::data(plain)[1], std::ssize(values), std::empty(plain)));
}

TEST_P(StandardHeaders, FunctionObjects) {
  EXPECT_AS_ON_THE_HOST(Headers{"functional"}, 0,
    struct Counter { int n; int add(int more) { return n += more; } };
    Counter counter{one};
    put(std::invoke(&Counter::add, counter, 2));
    put(std::mem_fn(&Counter::add)(&counter, 3));
    put(std::invoke(&Counter::n, std::cref(counter)), std::plus<>()(one, 0.5), std::minus<int>()(one, 3),
        std::divides<>()(7, 2 * one), std::modulus<>()(7, 4), std::negate<>()(one), std::greater<>()(one, 0),
        std::bit_xor<>()(one, 3), std::logical_not<>()(one), std::identity()(one), std::not_fn(std::less<>())(one, 2),
        std::bind_front(std::multiplies<>(), 6)(7), std::hash<int>()(one), std::hash<float>()(-0.0F)));
}

TEST_P(StandardHeaders, AlgorithmsOnRandomData) {
  EXPECT_AS_ON_THE_HOST(Headers({"algorithm", "numeric"}), 0,
    kjit::Random rng(7);
    for (int size = one - 1; size <= 30; size += 1 + size / 3) {
      int a[32] = {};
      int b[64] = {};
      int* const end = a + size;
      const auto refill = [&] { std::generate(a, end, [&] { return rng.below(9); }); };
      const auto show = [&](int* first, int* last) {
        put(last - first, std::accumulate(first, last, 0U, [](unsigned sum, int v) { return sum * 31 + unsigned(v); }));
      };
      const auto is_odd = [](int v) { return v % 2 != 0; };
      refill();
      const auto [least, greatest] = std::minmax_element(a, end);
      put(least - a, greatest - a, std::max_element(a, end) - a, std::find(a, end, 3) - a, std::count_if(a, end, is_odd),
          std::all_of(a, end, is_odd), std::any_of(a, end, is_odd), std::adjacent_find(a, end) - a,
          std::inner_product(a, end, a, 0), std::reduce(a, end), std::equal(a, end, b), std::equal(a, end, a, end),
          std::lexicographical_compare(a, end, a + size / 2, end));
      show(b, std::partial_sum(a, end, b));
      show(b, std::exclusive_scan(a, end, b, 5));
      show(b, std::adjacent_difference(a, end, b));
      show(b, std::copy_if(a, end, b, is_odd));
      put(std::rotate(a, a + size / 3, end) - a);
      put(std::next_permutation(a, end));
      std::stable_sort(a, end, [](int p, int q) { return p / 3 < q / 3; });
      show(a, end);
      show(a, std::remove(a, end, 4));
      refill();
      put(std::partition(a, end, is_odd) - a);
      std::nth_element(a, a + size / 2, end);
      put(a[size / 2]);
      std::sort(a, end);
      put(std::is_sorted(a, end), std::lower_bound(a, end, 4) - a, std::upper_bound(a, end, 4) - a,
          std::binary_search(a, end, 2));
      show(b, std::merge(a, end, a, a + size / 2, b));
      show(a, std::unique(a, end));
      std::iota(a, end, 0);
      for (int i = 0; i < size; ++i) std::push_heap(a, a + i + 1);
      put(a[0], std::gcd(size, -12), std::lcm(size, 4L), std::midpoint(size, INT32_MAX), std::midpoint(size, 1));
    }
    const std::initializer_list<int> list = {3, one, 4};
    put(std::min(list), std::max(list), std::minmax(list).second));
}
    // clang-format on

    TEST_P(StandardHeaders, LimitsServeThePreprocessor) {
      EXPECT_EQ(result_of(library_module({"climits", "stdint.h"}, R"(
    #if UINTPTR_MAX == UINT64_C(0xffffffffffffffff) && INT_FAST8_MIN == -128 && CHAR_MAX - CHAR_MIN == 255
    [[kjit::kernel]] void k(kjit::View<int> out) { out[0] = 42; }
    #endif)")),
                42);
    }

    TEST_P(StandardHeaders, HostCodeThatNoKernelReachesParses) {
      EXPECT_EQ(
          result_of(library_module({"cstdio", "cstdlib", "ctime", "iostream", "stdexcept"}, R"(
    struct Point { int x; };
    inline std::ostream& operator<<(std::ostream& to, Point p) { return to << '[' << p.x << "]" << std::endl; }
    inline Point* make(long double limit) {
      void* memory = std::malloc(sizeof(Point));
      if (!memory) fprintf(stderr, "no memory"), abort();
      if (std::abs(limit) > std::numeric_limits<long double>::max()) throw std::range_error("limit");
      std::cout << Point{rand()} << std::time(nullptr) << limit;
      return static_cast<Point*>(memory);
    }
    [[kjit::kernel]] void k(kjit::View<int> out) { out[0] = Point{42}.x; })")),
          42);
    }

    TEST_P(StandardHeaders, ASourceKeepsItsOwnVersionsOfLibraryNames) {
      EXPECT_EQ(result_of(library_module({}, R"(
    using uint_fast32_t = unsigned char;
    enum { FP_NAN = 10 };
    int isnormal(float) { return 20; }
    float hypot(float, float, float) { return 4; }
    template <class T> T asin(std::complex<T>) { return 5; }
    int operator++(kjit::half&) { return 2; }
    [[kjit::kernel]] void k(kjit::View<int> out) {
      kjit::half h = 0;
      out[0] = sizeof(uint_fast32_t) + FP_NAN + isnormal(1.0f) + hypot(1, 2, 3) + asin(std::complex<float>()) + ++h;
    })")),
                42);
    }

    TEST(StandardHeaderWarnings, AFloatThatAnIntegerMakesDoubleIsPointedOut) {
      const auto log_of = [](const std::string& value) {
        return kjit::Module::from_dialect(
                   "[[kjit::kernel]] void k(kjit::View<float> y) {\n  y[0] = " + value + ";\n}")
            .compile(kjit::Target("cpu"))
            .log;
      };
      EXPECT_THAT(
          log_of("std::pow(y[0], 3)"),
          AllOf(HasSubstr("kernel.kj:2:"), HasSubstr("computed in double"), HasSubstr("3.0f")));
      EXPECT_THAT(log_of("std::pow(y[0], 3.0f) + std::pow(y[0], 3.0) + std::pow(2, 3) + "
                         "std::pow(kjit::half(y[0]), 3)"),
                  Not(HasSubstr("warning")));
    }

    }  // namespace
    }  // namespace testing_kjit
