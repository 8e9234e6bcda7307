// How flags are read, and what they choose: pure functions.

#include "compiler/artifact/target.hpp"
#include "compiler/client/options/gencode.hpp"
#include "compiler/client/options/link_options.hpp"
#include "compiler/client/options/options.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit::flag_reading {
namespace {

using testing::Pair;

kjit::Input input_of(const Words& flags) { return kjit::make_input("", "k.cu", {.flags = flags}); }

TEST(FlagReading, AnItemMayHoldSeveralFlags) {
  const kjit::Input input =
      input_of({"-O3 -DWANTED -D N=4 -G --std c++20 -I /a -I\"/b c\" -Xcompiler -fPIC -DZ -w"});
  EXPECT_THAT(input.source.defines,
              ElementsAre(Pair("N", "4"), Pair("WANTED", "1"), Pair("Z", "1")));
  EXPECT_THAT(input.source.flags, ElementsAre("-G", "-std=c++20", "-w"));
  EXPECT_THAT(input.roots, ElementsAre("", "/a", "/b c"));
  EXPECT_THAT(input.flags.warnings, IsEmpty());
}

TEST(FlagReading, AMacroKeepsItsSpacesAndDashes) {
  for (const std::string value : {"unsigned int", "a - b", "2 -1", "a -b", "\"x -O3 -DY\"",
                                  "(a -g)", "a + b -g", "x = --count", "' '", "1'000"}) {
    EXPECT_THAT(input_of({"-DX=" + value}).source.defines, ElementsAre(Pair("X", value)));
    EXPECT_THAT(input_of({"-DX=" + value + " -DY"}).source.defines,
                ElementsAre(Pair("X", value), Pair("Y", "1")));
  }
  EXPECT_THAT(input_of({"-DF(a, b)=a -b"}).source.defines, ElementsAre(Pair("F(a, b)", "a -b")));
  EXPECT_THAT(input_of({"-D", "X=a -g"}).source.defines, ElementsAre(Pair("X", "a -g")));
  EXPECT_THAT(input_of({"-DX=a -g"}).flags.warnings, ElementsAre(HasSubstr("read as a flag")));
}

TEST(FlagReading, APathKeepsItsSpacesAndDashes) {
  const Scratch folder;
  folder.write("old -Data/h.h", "");
  for (const std::string& path : Words{"/my dir", "/a - b", "/it's -here", folder / "old -Data"})
    EXPECT_THAT(input_of({"-I" + path + " -w"}).roots, ElementsAre("", path));
}

TEST(FlagReading, AValueMayFollowASpaceOrBeTheNextItem) {
  const Words wanted = {"-split-compile=2", "-Ofc=max", "-jtd=9", "--from-the-future=7"};
  EXPECT_EQ(
      input_of({"--split-compile 2", "-Ofc max", "-jtd 9", "--from-the-future 7"}).source.flags,
      wanted);
  EXPECT_EQ(input_of({"-split-compile", "2", "-Ofast-compile=max", "--jump-table-density", "9",
                      "--from-the-future", "7"})
                .source.flags,
            wanted);
  EXPECT_REFUSED(ArgumentError, "-rdc needs a value", input_of({"-rdc", "-DX"}));
  EXPECT_THAT(input_of({"-O", "-DX"}).source.defines, ElementsAre(Pair("X", "1")));
}

TEST(FlagReading, AListForPtxasIsSplit) {
  for (const Words& flags : {Words{"--ptxas-options=-v,-O2"}, Words{"-Xptxas", "-v -O2"},
                             Words{"-Xptxas \"-v -O2\" -O3"}, Words{"-Xptxas=-v -O2"}})
    EXPECT_THAT(input_of(flags).source.flags, ElementsAre("-Xptxas=-v", "-Xptxas=-O2"));
}

TEST(FlagReading, OnlyHostOptionsThatCouldChangeDeviceCodeAreWarnedOf) {
  EXPECT_THAT(
      input_of({"-O3 -march=native -Werror", "-Xcompiler=-fPIC,-Wall,-Wl,-rpath,/lib", "-g"})
          .flags.warnings,
      IsEmpty());
  EXPECT_THAT(
      input_of({"-Xcompiler -fPIC -funsigned-char", "-Xcompiler", "-D,A", "-O2 -fshort-enums"})
          .flags.warnings,
      ElementsAre(HasSubstr("-funsigned-char"), HasSubstr("-D A"), HasSubstr("-fshort-enums")));
}

TEST(FlagReading, WhatGivesNoUsableCodeIsRefused) {
  for (const char* flag : {"-optix-ir", "--fdevice-syntax-only", "-Xptxas=-v,--version"})
    EXPECT_REFUSED(ArgumentError, "it gives no code", input_of({flag}));
  EXPECT_REFUSED(ArgumentError, "not a macro's name", input_of({"-UA+B"}));
}

TEST(FlagReading, GencodeKeepsTheArchitectureThatTheSourceSees) {
  const auto targets = [](const char* entry) { return kjit::names_of(kjit::read_gencode(entry)); };
  EXPECT_THAT(targets("arch=compute_90a,code=sm_90a"), ElementsAre("sm_90a"));
  EXPECT_THAT(targets("arch=compute_90,code=[sm_90,compute_90]"),
              ElementsAre("sm_90", "compute_90"));
  EXPECT_THAT(targets("arch=compute_80,code=\\\"sm_86,sm_90\\\""),
              ElementsAre("sm_80", "compute_80"));
  for (const char* bad : {"sm_90", "arch=compute_90", "arch=cpu,code=cpu", "code=sm_90"})
    EXPECT_THAT(targets(bad), IsEmpty());
  EXPECT_THAT(input_of({"-gencode sm_90"}).flags.warnings, ElementsAre(HasSubstr("is ignored")));
}

TEST(LinkOptions, FollowThePartsFlags) {
  const kjit::LinkOptions link = kjit::link_options(
      {{{"-use_fast_math", "-ftz=false", "-maxrregcount=64", "-lineinfo", "-Xptxas=-v"}, true},
       {{"-fmad=false", "-Xptxas=-v"}, false}});
  EXPECT_THAT(link.options, ElementsAre("-prec-div=0", "-prec-sqrt=0", "-maxrregcount=64",
                                        "-lineinfo", "-Xptxas=-v"));
  EXPECT_THAT(link.warnings, IsEmpty());
}

TEST(LinkOptions, AreTheStricterWherePartsDisagree) {
  const kjit::LinkOptions link = kjit::link_options(
      {{{"-fmad=false", "-maxrregcount=128"}, true}, {{"-ftz=true", "-maxrregcount=64"}, true}});
  EXPECT_THAT(link.options, ElementsAre("-fma=0", "-maxrregcount=64"));
  EXPECT_THAT(link.warnings, ElementsAre(HasSubstr("-fmad=false for all"),
                                         HasSubstr("-ftz=false for all"), HasSubstr("=64")));
}

}  // namespace
}  // namespace testing_kjit::flag_reading
