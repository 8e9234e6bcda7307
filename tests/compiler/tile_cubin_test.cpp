#include "compiler/artifact/image/tile_cubin.hpp"

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

TEST(TileCubin, JoinedCubinsKeepTheirStoredFormAndSplitAgain) {
  using std::string_literals::operator""s;
  const std::string joined = kjit::join_cubins({"first", "two"});
  EXPECT_EQ(joined, "firsttwo\3\0\0\0\0\0\0\0kjittile"s);
  EXPECT_EQ(kjit::split_cubins(joined).ordinary, "first");
  EXPECT_EQ(kjit::split_cubins(joined).tile, "two");
  EXPECT_EQ(kjit::join_cubins({"", "alone"}), "alone");
  EXPECT_EQ(kjit::split_cubins("alone").ordinary, "alone");
}

TEST(TileCubin, AWrongSizeIsALoadError) {
  for (const char size : {'\0', '\10', '\177'}) {
    std::string joined = kjit::join_cubins({"first", "two"});
    joined[8] = size;
    EXPECT_REFUSED(LoadError, "damaged", kjit::split_cubins(joined));
  }
}

}  // namespace
}  // namespace testing_kjit
