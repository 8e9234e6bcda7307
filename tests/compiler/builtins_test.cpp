// `__builtin_` functions give on every device what they give on the host.

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <limits>

#include "tests/compiler/as_on_the_host.hpp"
#include "tests/compiler/language_case.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(Builtins);

TEST_P(Builtins, CountAndSwapBits) {
  EXPECT_AS_ON_THE_HOST(Headers{}, 0, {
    for (int shift = 0; shift < 64 * one; shift += 7) {
      const unsigned long wide = 0x8badf00d12345679UL >> shift << shift / 2;
      const unsigned word = 0x8badf00dU >> shift / 2 << shift / 4;
      put(__builtin_popcount(word), __builtin_clz(word), __builtin_ctz(word));
      put(__builtin_popcountl(wide), __builtin_clzl(wide), __builtin_ctzl(wide));
      put(__builtin_parity(word), __builtin_ffs(int(word)), __builtin_clrsb(int(word)));
      put(__builtin_bswap16(std::uint16_t(word)), __builtin_bswap32(word));
      put(__builtin_bswap64(wide) >> 32, unsigned(__builtin_bswap64(wide)));
    }
  });
}

TEST_P(Builtins, ReportOverflowForEveryWidthAndSign) {
  EXPECT_AS_ON_THE_HOST(Headers{}, 0, {
    // Each is a power of two, or next to one, or the negative of such a number.
    const auto edge = [](int i) {
      const int bits[] = {0, 7, 8, 15, 16, 31, 32, 63};
      const unsigned long number = (1UL << bits[i / 6]) + unsigned(i % 3) - 1;
      return i % 6 < 3 ? number : -number;
    };
    const auto check = [&](auto a, auto b, auto result) {
      unsigned long hash = 0;
      const auto mix = [&](bool overflows) {
        hash = (hash ^ hash >> 29) * 1000003 + 2 * std::uint64_t(result) + overflows;
      };
      for (int i = 0; i < 48 * 48 * one; ++i) {
        a = decltype(a)(edge(i / 48));
        b = decltype(b)(edge(i % 48));
        mix(__builtin_add_overflow(a, b, &result));
        mix(__builtin_sub_overflow(a, b, &result));
        mix(__builtin_mul_overflow(a, b, &result));
      }
      put(hash >> 32, unsigned(hash));
    };
    const auto alike = [&](auto... zeros) { (check(zeros, zeros, zeros), ...); };
    alike(std::int8_t(), std::uint8_t(), short(), std::uint16_t(), 0, 0U, 0L, 0UL);
    check(std::int8_t(), std::uint8_t(), std::int8_t());
    check(short(), std::uint16_t(), std::uint8_t());
    check(0, 0U, 0);
    check(0, 0, 0U);
    check(0U, 0U, 0L);
    check(0L, 0L, short());
    check(0, 0UL, 0U);
    check(0L, 0UL, 0L);
    check(0L, 0L, 0UL);
    check(0UL, 0UL, 0L);
  });
}

TEST_P(Builtins, ClassifyNumbers) {
  EXPECT_AS_ON_THE_HOST(Headers{"limits"}, 0, {
    const auto check = [&](auto zero) {
      using Limits = std::numeric_limits<decltype(zero)>;
      for (auto x : {zero, Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity(),
                     Limits::quiet_NaN()}) {
        for (int i = 0; i < 2 * one; ++i, x = -x) {
          put(__builtin_isnan(x) != 0, __builtin_isinf(x) != 0, __builtin_isnormal(x) != 0,
              __builtin_isfinite(x) != 0, __builtin_fpclassify(1, 2, 3, 4, 5, x));
        }
      }
    };
    check(0.0F);
    check(0.0);
  });
}

TEST_P(Builtins, MoveAndCompareMemory) {
  EXPECT_AS_ON_THE_HOST(Headers{}, 0, {
    const auto n = std::size_t(one);
    char text[24] = "abcdefghijklmnopqrstuvw";
    char other[24] = {};
    __builtin_memcpy(other, text + n, 7 * n);
    __builtin_memcpy(other + 9, text + n, 5);
    __builtin_memmove(text + 2 * n, text, 9 * n);
    __builtin_memmove(text + 12, text + 12 + n, 8);
    __builtin_memset(other + 15, 'x' + one, 3 * n);
    __builtin_memset(other + 19, 200, 3);
    for (int i = 0; i < 24; ++i) put(text[i], other[i]);
    put(__builtin_strlen(other + n), __builtin_strlen(text + n), __builtin_strlen("four"));
    put(__builtin_memcmp(text, text + 2, 2 * n) == 0, __builtin_memcmp(text, other, 4 * n) < 0,
        __builtin_memcmp(other + 19, text, n) > 0);
  });
}

TEST_P(Builtins, ComputeMathsFunctions) {
  EXPECT_AS_ON_THE_HOST(Headers{}, 1e-6, {
    const float x = 0.75F * float(one);
    int exponent = 0;
    put(__builtin_sinf(x), __builtin_cos(x), __builtin_sqrtf(x), __builtin_fabsf(-x));
    put(__builtin_frexp(100.0 * x, &exponent));
    put(exponent);
    put(__builtin_frexpf(x / 100, &exponent));
    put(exponent, __builtin_ldexpf(x, 3 * one), __builtin_powf(x, 2.5F));
  });
}

TEST_P(Builtins, AddAtomically) {
  const kjit::Module module = general_module(R"(
    [[kjit::kernel]] void k(int* count, long* sum) {
      const int ticket = __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
      __atomic_fetch_add(sum, ticket, __ATOMIC_SEQ_CST);
    })");
  const kjit::Array<int> count = kjit::zeros<int>(1);
  const kjit::Array<std::int64_t> sum = kjit::zeros<std::int64_t>(1);
  module.kernel("k").launch(100000, count, sum);
  EXPECT_THAT(count.to_vector(), ElementsAre(100000));
  EXPECT_THAT(sum.to_vector(), ElementsAre(std::int64_t{99999} * 100000 / 2));
}

// g++ has none of these.
const std::vector<LanguageCase> clang_builtin_cases = {
    {"BitsRotate",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = __builtin_rotateleft8(0x81, in[9]);
         out[1] = __builtin_rotateright16(0x1234, in[4]);
         out[2] = __builtin_rotateleft32(0x12345678, in[0]);
         out[3] = __builtin_rotateright32(0x12345678, in[40]);
         out[4] = __builtin_rotateleft64(0x123456789abcdef0, in[36]) >> 4;
         out[5] = __builtin_rotateright64(0x123456789abcdef0, in[4]);
       })",
     {0x03, 0x4123, 0x12345678, 0x78123456, 0xabcdef012345678, 0x123456789abcdef}},
    {"BitsReverse",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = __builtin_bitreverse8(in[6]);
         out[1] = __builtin_bitreverse16(in[6]);
         out[2] = __builtin_bitreverse32(in[6]);
         out[3] = __builtin_bitreverse64(in[6]);
       })",
     {0x60, 0x6000, 0x60000000, 0x6000000000000000}},
};

LANGUAGE_CASES(Builtins, clang_builtin_cases);

}  // namespace
}  // namespace testing_kjit
