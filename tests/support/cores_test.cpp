#include "support/cores.hpp"

#include "compiler/client/workers/limits.hpp"
#include "support/cpu_quota.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

std::optional<unsigned> quota_among(const std::map<std::string, std::string>& files) {
  const Scratch root;
  for (const auto& [name, text] : files) root.write(name, text);
  return kjit::cpu_quota(root.path());
}

TEST(CpuQuota, InVersion2IsTheLeastOfTheGroupsAboveRoundedUp) {
  const auto quota = [](const std::string& outer, const std::string& own) {
    return quota_among(
        {{"proc/self/mountinfo",
          "20 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
          "30 20 0:26 / /control\\040groups rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"},
         {"proc/self/cgroup", "0::/outer/a:b\n"},
         {"control groups/other/cpu.max", "1000 100000\n"},
         {"control groups/outer/cpu.max", outer},
         {"control groups/outer/a:b/cpu.max", own}});
  };
  EXPECT_EQ(quota("max 100000\n", "max 100000\n"), std::nullopt);
  EXPECT_EQ(quota("max 100000\n", "250000 100000\n"), 3);
  EXPECT_EQ(quota("200000 100000\n", "800000 100000\n"), 2);
  EXPECT_EQ(quota("1000 100000\n", "max 100000\n"), 1);
  EXPECT_EQ(quota("", "5 0\n"), std::nullopt);
}

TEST(CpuQuota, InVersion1IsFoundFromInsideAContainer) {
  const auto quota = [](const std::string& group, const std::string& time) {
    return quota_among({{"proc/self/mountinfo",
                         "31 20 0:27 /box /set ro - cgroup cgroup rw,cpuset\n"
                         "32 20 0:28 /box /time ro - cgroup cgroup rw,cpu,cpuacct\n"},
                        {"proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:" + group + "\n"},
                        {"time/cpu.cfs_quota_us", time},
                        {"time/cpu.cfs_period_us", "50000\n"}});
  };
  EXPECT_EQ(quota("/box", "200000\n"), 4);
  EXPECT_EQ(quota("/box/inner", "200000\n"), 4);
  EXPECT_EQ(quota("/box", "-1\n"), std::nullopt);
  EXPECT_EQ(quota("/elsewhere", "200000\n"), std::nullopt);
}

TEST(CpuQuota, IsAbsentWithNoCgroups) { EXPECT_EQ(quota_among({}), std::nullopt); }

TEST(Cores, TheWorkersAreAsManyAsTheAffinityAndTheQuotaAllow) {
  kjit::CoreSet cores{};
  ASSERT_EQ(::sched_getaffinity(0, sizeof cores, cores.data()), 0);
  const auto allowed = static_cast<unsigned>(CPU_COUNT_S(sizeof cores, cores.data()));
  EXPECT_EQ(kjit::available_cores(), std::min(allowed, kjit::cpu_quota().value_or(allowed)));
  if (std::getenv("KJIT_WORKERS") != nullptr) return;
  EXPECT_EQ(kjit::worker_count(), kjit::available_cores());
}

}  // namespace
}  // namespace testing_kjit
