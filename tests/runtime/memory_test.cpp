#include "tests/harness/gpu.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Memory);
using Pool = GpuTest;

constexpr std::size_t mebibyte = 1 << 20;

TEST(PoolOnCpu, DoesNotExist) {
  const kjit::Device cpu = kjit::device("cpu");
  EXPECT_FALSE(kjit::is_pool_supported(cpu) || kjit::is_pool_enabled(cpu));
  kjit::set_pool_enabled(cpu, false);
  EXPECT_REFUSED(UnsupportedError, "cpu has no memory pool", kjit::set_pool_enabled(cpu, true));
  EXPECT_THROW(kjit::pool_release_threshold(cpu), kjit::UnsupportedError);
  EXPECT_THROW(kjit::set_pool_release_threshold(cpu, 1), kjit::UnsupportedError);
}

TEST_P(Memory, ADeviceAlwaysReachesItself) {
  kjit::set_peer_access_enabled(here(), here(), false);
  kjit::set_pool_access_enabled(here(), here(), false);
  EXPECT_TRUE(kjit::is_peer_access_supported(here(), here()) &&
              kjit::is_peer_access_enabled(here(), here()));
  EXPECT_TRUE(kjit::is_pool_access_supported(here(), here()) &&
              kjit::is_pool_access_enabled(here(), here()));
}

TEST_P(Memory, AProgramsAllocatorServesArraysAndStaging) {
  const AllocatorScope allocator;
  {
    const kjit::Array<int> x = kjit::empty<int>(100);
    EXPECT_EQ(allocator.counts->live, 400U);
    x.zero();
    kjit::copy(x, x.slice({.step = -1}));
    EXPECT_EQ(allocator.counts->calls, 2);
    kjit::set_allocator(here(), nullptr);
  }
  here().synchronize();
  EXPECT_EQ(allocator.counts->live, 0U);
}

TEST_P(Memory, WhenItRunsOutKjitWaitsForPendingReleasesAndTriesAgain) {
  const AllocatorScope allocator;
  allocator.counts->limit = 1000;
  delay(kjit::current_stream());
  kjit::zeros<char>(800);
  const kjit::Array<char> second = kjit::zeros<char>(800);
  EXPECT_REFUSED(OutOfMemoryError, "cannot allocate 800 bytes", kjit::zeros<char>(800));
}

TEST_F(Pool, IsOnByDefaultAndCountsItsBytes) {
  ASSERT_TRUE(kjit::is_pool_supported(here()) && kjit::is_pool_enabled(here()));
  here().synchronize();
  const std::uint64_t before = kjit::pool_usage(here()).used;
  {
    const kjit::Array<char> pooled = kjit::empty<char>(40 * mebibyte);
    const kjit::PoolScope off(here(), false);
    const kjit::Array<char> plain = kjit::empty<char>(mebibyte);
    EXPECT_EQ(kjit::pool_usage(here()).used, before + (40 * mebibyte));
  }
  EXPECT_TRUE(kjit::is_pool_enabled(here()));
  here().synchronize();
  const kjit::PoolUsage idle = kjit::pool_usage(here());
  EXPECT_EQ(idle.used, before);
  kjit::trim_pool(here());
  EXPECT_LT(kjit::pool_usage(here()).reserved, idle.reserved);
}

TEST_F(Pool, TakesAThresholdInBytesOrAsAFraction) {
  const std::uint64_t before = kjit::pool_release_threshold(here());
  kjit::set_pool_release_threshold(here(), 1);
  EXPECT_EQ(kjit::pool_release_threshold(here()), 1U);
  kjit::set_pool_release_threshold(here(), kjit::Fraction{1});
  EXPECT_EQ(kjit::pool_release_threshold(here()), here().total_memory());
  EXPECT_REFUSED(ArgumentError, "between 0 and 1",
                 kjit::set_pool_release_threshold(here(), kjit::Fraction{1.5}));
  EXPECT_REFUSED(ArgumentError, "negative", kjit::set_pool_release_threshold(here(), -1));
  kjit::set_pool_release_threshold(here(), before);
}

TEST_F(Pool, IsTrimmedBeforeMemoryIsSaidToRunOut) {
  here().synchronize();
  kjit::trim_pool(here());
  const std::size_t most = here().free_memory() / 10 * 6;
  const std::uint64_t before = kjit::pool_release_threshold(here());
  kjit::set_pool_release_threshold(here(), kjit::Fraction{1});
  kjit::empty<char>(most);
  {
    const kjit::PoolScope off(here(), false);
    const kjit::Array<char> plain = kjit::empty<char>(most);
    EXPECT_THAT(message_of<kjit::OutOfMemoryError>([&] { kjit::empty<char>(most); }),
                AllOf(HasSubstr(std::to_string(most)), HasSubstr("reserved")));
  }
  kjit::set_pool_release_threshold(here(), before);
}

TEST_F(Pool, AccessWithTheCpuIsUnsupported) {
  for (const auto& pair : {std::pair(here(), cpu()), std::pair(cpu(), here())}) {
    EXPECT_FALSE(kjit::is_peer_access_supported(pair.first, pair.second) ||
                 kjit::is_peer_access_enabled(pair.first, pair.second));
    EXPECT_FALSE(kjit::is_pool_access_supported(pair.first, pair.second) ||
                 kjit::is_pool_access_enabled(pair.first, pair.second));
    const kjit::PeerAccessScope peer_off(pair.first, pair.second, false);
    const kjit::PoolAccessScope pool_off(pair.first, pair.second, false);
    EXPECT_REFUSED(UnsupportedError, "cannot have peer access",
                   kjit::set_peer_access_enabled(pair.first, pair.second, true));
    EXPECT_REFUSED(UnsupportedError, "cannot have pool access",
                   kjit::set_pool_access_enabled(pair.first, pair.second, true));
  }
}

}  // namespace
}  // namespace testing_kjit
