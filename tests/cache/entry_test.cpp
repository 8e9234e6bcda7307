#include "cache/entry.hpp"

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

const kjit::Digest key{1, 2};

std::string sample() {
  return kjit::write_entry(
      key, {{kjit::Label::Kind::binary, "k.kj", "sm_90", 1234}, {{"result", "bytes"}}});
}

TEST(Entry, RoundTrips) {
  const kjit::Entry entry = kjit::read_entry(key, sample()).value_or(kjit::Entry());
  EXPECT_EQ(entry.label.name, "k.kj");
  EXPECT_EQ(entry.label.microseconds, 1234U);
  EXPECT_EQ(entry.sections.at("result"), "bytes");
}

TEST(Entry, EveryFlippedBitAndEveryCutIsCaught) {
  const std::string whole = sample();
  for (std::size_t bit = 0; bit < whole.size() * 8; ++bit) {
    std::string damaged = whole;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << bit % 8));
    EXPECT_FALSE(kjit::read_entry(key, damaged)) << bit;
    EXPECT_FALSE(kjit::read_entry(key, whole.substr(0, bit / 8))) << bit;
  }
}

TEST(Entry, UnderAnotherKeyIsNoEntry) { EXPECT_FALSE(kjit::read_entry({1, 3}, sample())); }

}  // namespace
}  // namespace testing_kjit
