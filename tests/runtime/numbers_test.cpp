#include "runtime/plan/numbers.hpp"

#include <cmath>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

template <class To, class From>
std::optional<To> convert(From value) {
  To result{};
  return kjit::detail::convert_number(kjit::dtype_of<From>(), &value, kjit::dtype_of<To>(), &result)
             ? std::optional(result)
             : std::nullopt;
}

TEST(Numbers, AnIntegerTakesOnlyWhatItHoldsExactly) {
  EXPECT_EQ(convert<int>(2.0), 2);
  EXPECT_EQ(convert<std::int8_t>(-128), -128);
  EXPECT_EQ(convert<std::int64_t>(-0x1p63), INT64_MIN);
  EXPECT_EQ(convert<bool>(1), true);
  EXPECT_FALSE(convert<int>(2.5));
  EXPECT_FALSE(convert<int>(std::int64_t{1} << 40));
  EXPECT_FALSE(convert<int>(NAN));
  EXPECT_FALSE(convert<unsigned>(-1));
  EXPECT_FALSE(convert<std::int64_t>(0x1p63));
  EXPECT_FALSE(convert<std::int64_t>(UINT64_MAX));
  EXPECT_FALSE(convert<bool>(2));
}

TEST(Numbers, AFloatingTypeTakesAnyNumberShortOfOverflow) {
  EXPECT_EQ(convert<float>(0.1), 0.1F);
  EXPECT_EQ(convert<float>(UINT64_MAX), 0x1p64F);
  EXPECT_EQ(convert<float>(HUGE_VAL), HUGE_VALF);
  EXPECT_EQ(convert<kjit::half>(65519), 65504.0F);
  EXPECT_FALSE(convert<float>(1e39));
  EXPECT_FALSE(convert<kjit::half>(65520));
}

TEST(Numbers, ADoubleIsRoundedToHalfOnce) {
  EXPECT_EQ(convert<kjit::half>(1 + 0x1p-11 + 0x1p-40), 1 + 0x1p-10F);
}

TEST(Numbers, TheToolsRoundAsALaunchDoes) {
  EXPECT_EQ(kjit::number_as<kjit::half>(1 + 0x1p-11 + 0x1p-40), 1 + 0x1p-10F);
  EXPECT_FALSE(kjit::number_as<std::complex<float>>(1e39));
}

TEST(Numbers, OnlyAComplexTypeTakesAComplexNumber) {
  EXPECT_EQ(convert<std::complex<float>>(std::complex(1.0, 2.0)), std::complex(1.0F, 2.0F));
  EXPECT_EQ(convert<std::complex<double>>(3), std::complex(3.0, 0.0));
  EXPECT_FALSE(convert<double>(std::complex(1.0, 0.0)));
}

/// Every finite value converts back, and a tie between neighbours goes to the even one.
template <class T>
void check_rounding(std::uint16_t infinity) {
  const auto value = [](int bits) {
    return static_cast<float>(std::bit_cast<T>(static_cast<std::uint16_t>(bits)));
  };
  for (int bits = 0; bits + 1 < infinity; ++bits) {
    const float middle = value(bits) + ((value(bits + 1) - value(bits)) / 2);
    ASSERT_EQ(T(value(bits)).bits, bits);
    ASSERT_EQ(T(-value(bits)).bits, bits | 0x8000);
    ASSERT_EQ(T(middle).bits, bits + (bits & 1));
    ASSERT_EQ(T(std::nextafter(middle, HUGE_VALF)).bits, bits + 1);
  }
  EXPECT_EQ(T(HUGE_VALF).bits, infinity);
  EXPECT_TRUE(std::isnan(static_cast<float>(T(NAN))));
}

TEST(Numbers, HalfRoundsToNearestEven) {
  check_rounding<kjit::half>(0x7c00);
  EXPECT_EQ(kjit::half(1.0F).bits, 0x3c00);
}

TEST(Numbers, BFloat16RoundsToNearestEven) {
  check_rounding<kjit::bfloat16>(0x7f80);
  EXPECT_EQ(kjit::bfloat16(1.0F).bits, 0x3f80);
}

}  // namespace
}  // namespace testing_kjit
