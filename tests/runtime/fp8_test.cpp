#include <cuda_fp8.h>

#include <cmath>

#include "compiler/artifact/bundle/format2.hpp"
#include "compiler/artifact/names/demangle.hpp"
#include "support/numbers.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

using kjit::fp8_e4m3;
using kjit::fp8_e5m2;

/// CUDA's own conversions, which it has for the host too, are the reference.
template <class Ours, class Theirs>
void expect_conversions_of_cuda() {
  const auto expect_same = [](double value) {
    for (const double each : {value, std::nextafter(value, 0.0), std::nextafter(value, value * 2)})
      EXPECT_EQ(Ours(each).bits, Theirs(each).__x) << each;
  };
  for (int bits = 0; bits < 256; ++bits) {
    const float value = std::bit_cast<Ours>(static_cast<std::uint8_t>(bits));
    const auto expected =
        static_cast<float>(std::bit_cast<Theirs>(static_cast<std::uint8_t>(bits)));
    EXPECT_TRUE(value == expected || (std::isnan(value) && std::isnan(expected))) << bits;
    const float next = std::bit_cast<Ours>(static_cast<std::uint8_t>(bits + 1));
    if (std::isfinite(value)) expect_same(value);
    if (std::isfinite(value) && std::isfinite(next)) expect_same((double{value} + next) / 2);
  }
  for (const double value : {464.0, 480.0, 61440.0, 1e300, 1e-300, HUGE_VAL, -HUGE_VAL})
    expect_same(value);
  EXPECT_TRUE(std::isnan(static_cast<float>(Ours(NAN))));
}

TEST(Fp8, ConvertsAsCudaDoes) {
  expect_conversions_of_cuda<fp8_e4m3, __nv_fp8_e4m3>();
  expect_conversions_of_cuda<fp8_e5m2, __nv_fp8_e5m2>();
}

TEST(Fp8, KnowsItsLimits) {
  const auto limits = []<class T>(std::numeric_limits<T> of) {
    return std::array<float, 5>{of.max(), of.lowest(), of.min(), of.denorm_min(), of.epsilon()};
  };
  EXPECT_THAT(limits(std::numeric_limits<fp8_e4m3>()),
              ElementsAre(448, -448, 0x1p-6, 0x1p-9, 0.125));
  EXPECT_THAT(limits(std::numeric_limits<fp8_e5m2>()),
              ElementsAre(57344, -57344, 0x1p-14, 0x1p-16, 0.25));
}

TEST(Fp8, AnArgumentIsRoundedButNeverSaturated) {
  EXPECT_EQ(kjit::number_as<fp8_e4m3>(464), 448.0F);
  EXPECT_EQ(kjit::number_as<fp8_e5m2>(-61439), -57344.0F);
  EXPECT_EQ(kjit::number_as<fp8_e5m2>(-HUGE_VAL), -HUGE_VALF);
  EXPECT_FALSE(kjit::number_as<fp8_e4m3>(465));
  EXPECT_FALSE(kjit::number_as<fp8_e4m3>(HUGE_VAL));
  EXPECT_FALSE(kjit::number_as<fp8_e5m2>(-61440));
  EXPECT_FALSE(kjit::number_as<fp8_e5m2>(1e300));
}

TEST(Fp8, HasCudasNames) {
  EXPECT_EQ(kjit::dtype_of<fp8_e4m3>().name(), "kjit::fp8_e4m3");
  EXPECT_EQ(kjit::name_expression<const fp8_e4m3*>("k", kjit::dtype_of<fp8_e5m2>()),
            "k<__nv_fp8_e4m3 const*, __nv_fp8_e5m2>");
  EXPECT_EQ(kjit::type_named("const __nv_fp8_e5m2*").dtype, kjit::dtype_of<fp8_e5m2>());
  EXPECT_NE(kjit::type_named("__nv_fp8_e4m3").dtype, kjit::dtype_of<fp8_e5m2>());
}

TEST(Fp8, OnlyABundleThatUsesItShutsOutOlderReleases) {
  const auto last_section = [](kjit::DType type) {
    kjit::Bundle bundle;
    bundle.artifacts.push_back({"sm_90", "code", {{.signature = {"k", {{.dtype = type}}}}}});
    const std::string body = kjit::format2::write(bundle);
    EXPECT_EQ(kjit::format2::read(body).artifacts[0].entries[0].signature.parameters[0].dtype,
              type);
    const auto last = kjit::decode<std::vector<kjit::format2::Section>>(body).back();
    return std::pair(last.name, last.is_required);
  };
  EXPECT_THAT(last_section(kjit::dtype_of<fp8_e5m2>()), testing::Pair("fp8 types", true));
  EXPECT_NE(last_section(kjit::dtype_of<float>()).first, "fp8 types");
}

}  // namespace
}  // namespace testing_kjit
