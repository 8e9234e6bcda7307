#include "compiler/artifact/names/demangle.hpp"
#include "compiler/artifact/names/name_expression.hpp"
#include "compiler/artifact/target.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

TEST(Target, KeepsItsSpelling) {
  for (const char* name : {"cpu", "sm_90", "sm_90a", "sm_100f", "compute_80"})
    EXPECT_EQ(kjit::Target(name).name(), name);
}

TEST(Target, RefusesOtherSpellings) {
  for (const char* name :
       {"", "sm", "sm_", "sm_9", "sm_090", "sm_90b", "sm90", "gpu_90", "sm_-90", "sm_90 "}) {
    EXPECT_REFUSED(ArgumentError, "is not a target", kjit::Target{name}) << name;
  }
}

TEST(Target, AGpuNewerThanNvrtcGetsACompatibleCubinOrPtx) {
  const std::vector known = {75, 80, 86, 90};
  EXPECT_EQ(kjit::best_target(90, known), kjit::Target("sm_90"));
  EXPECT_EQ(kjit::best_target(89, known), kjit::Target("sm_86"));
  EXPECT_EQ(kjit::best_target(120, known), kjit::Target("compute_90"));
  EXPECT_EQ(kjit::best_target(70, known), std::nullopt);
}

TEST(Target, ATegraSharesNoCubinWithAnotherGpu) {
  const std::vector known = {80, 86, 87, 90, 100, 101};
  EXPECT_EQ(kjit::best_target(87, known), kjit::Target("sm_87"));
  EXPECT_EQ(kjit::best_target(89, known), kjit::Target("sm_86"));
  EXPECT_EQ(kjit::best_target(103, known), kjit::Target("sm_100"));
  EXPECT_EQ(kjit::best_target(110, known), kjit::Target("compute_100"));
  EXPECT_EQ(kjit::best_target(101, std::vector{90, 100}), kjit::Target("compute_100"));
}

TEST(NameExpression, HasOneSpacing) {
  EXPECT_EQ(kjit::normalise_name_expression(" &::ns :: k < unsigned  int ,a<4> , - -1,' ' >\n"),
            "ns::k<unsigned int, a<4>, - -1, ' '>");
}

TEST(NameExpression, StaysOneExpression) {
  for (const char* text : {"", "k; int x", "k\n#include <a>", "k<1>//", "k /* */", "k)", "k<(1>",
                           "k\"", "k\\", "_Pragma(x)"}) {
    EXPECT_REFUSED(ArgumentError, "is not a kernel's name", kjit::normalise_name_expression(text))
        << text;
  }
}

TEST(Demangle, GivesTheNameAndTheParameters) {
  const kjit::Demangled kernel =
      kjit::demangle("_ZN2ns1kIfLi4EEEvPKT_3MatIS1_XT0_EE").value_or(kjit::Demangled());
  EXPECT_EQ(kernel.name, "ns::k<float, 4>");
  EXPECT_THAT(kernel.parameters, ElementsAre("float const*", "Mat<float, 4>"));
  EXPECT_FALSE(kjit::demangle("plain"));
}

}  // namespace
}  // namespace testing_kjit
