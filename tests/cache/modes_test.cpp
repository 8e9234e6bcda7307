#include <sys/stat.h>

#include "tests/cache/project.hpp"

namespace testing_kjit {
namespace {

namespace fs = std::filesystem;
using testing::MatchesRegex;

class CacheModes : public testing::Test {
 protected:
  std::map<std::string, fs::file_time_type> stamps() const {
    std::map<std::string, fs::file_time_type> all;
    for (const auto& file : fs::recursive_directory_iterator(cache.path()))
      all[file.path()] = file.last_write_time();
    return all;
  }

  static int build(int number) {
    return kjit::Module::from_cuda("__global__ void k" + std::to_string(number) + "() {}")
        .compile(kjit::Target("compute_80"))
        .compiled;
  }

  FreshCache cache;
  Project project;
};

TEST_F(CacheModes, ReadOnlyTakesHitsAndChangesNothing) {
  EXPECT_EQ(project.output(), "1 miss");
  const auto before = stamps();
  EXPECT_EQ(project.output({{"KJIT_CACHE", "readonly"}}), "1 hit");
  project.set_value(2);
  EXPECT_EQ(project.output({{"KJIT_CACHE", "readonly"}}), "2 miss");
  EXPECT_EQ(stamps(), before);
}

TEST_F(CacheModes, MemoryNeverTouchesTheFolder) {
  EXPECT_EQ(project.output({{"KJIT_CACHE", "memory"}}), "1 miss");
  EXPECT_TRUE(fs::is_empty(cache.path()));
  EXPECT_EQ(project.output(), "1 miss");
  EXPECT_EQ(project.output({{"KJIT_CACHE", "memory"}}), "1 miss");
}

TEST_F(CacheModes, AMalformedSettingCostsOneWarningThatNamesIt) {
  for (const std::string variable : {"KJIT_CACHE", "KJIT_CACHE_MAX_SIZE", "KJIT_CACHE_SHARED",
                                     "KJIT_CACHE_WAIT", "KJIT_COMPILE_TIMEOUT"}) {
    EXPECT_THAT(project.output({{variable, "banana"}}),
                MatchesRegex("1 (hit|miss)kjit: warning: " + variable + " is 'banana'[^\n]*\n"));
  }
}

TEST_F(CacheModes, SoDoesAMalformedSettingThatOnlyACompileReads) {
  for (const std::string variable : {"KJIT_WORKERS", "KJIT_LOG", "KJIT_CHECK_BOUNDS"}) {
    EXPECT_THAT(project.output({{variable, "banana"}, {"KJIT_CACHE_DIR", project / variable}}),
                MatchesRegex("1 misskjit: warning: " + variable + " is 'banana'[^\n]*\n"));
  }
}

TEST_F(CacheModes, AFurtherFolderGivesHitsAndIsNeverChanged) {
  EXPECT_EQ(project.output(), "1 miss");
  const auto before = stamps();
  const Environment layered = {{"KJIT_CACHE_DIR", project / "own"},
                               {"KJIT_CACHE_READONLY_DIRS", "/nowhere:" + cache.path().string()}};
  for (const auto& [value, expected] :
       {std::pair(1, "1 hit"), {2, "2 miss"}, {2, "2 hit"}, {1, "1 hit"}}) {
    project.set_value(value);
    EXPECT_EQ(project.output(layered), expected);
  }
  EXPECT_EQ(stamps(), before);
}

TEST_F(CacheModes, TheMemoryTierIsBoundedAndKeepsWhatIsInUse) {
  constexpr std::uint64_t limit = 20'000;
  kjit::Cache::set_mode(kjit::CacheMode::memory);
  kjit::Cache::set_memory_size(limit);
  build(0);
  for (int i = 1; i < 20; ++i) {
    EXPECT_EQ(build(i), 1);
    EXPECT_EQ(build(0), 0);
    EXPECT_LE(kjit::Cache().stats().memory_bytes, limit);
  }
  EXPECT_EQ(build(1), 1);
  kjit::Cache::drop_memory();
  EXPECT_EQ(build(0), 1);
  kjit::Cache::set_mode(std::nullopt);
  kjit::Cache::set_memory_size(std::nullopt);
}

TEST_F(CacheModes, EverythingIsCreatedPrivate) {
  const mode_t before = ::umask(0);
  EXPECT_EQ(project.output({{"KJIT_CACHE_DIR", cache / "a/b"}}), "1 miss");
  ::umask(before);
  for (const auto& file : fs::recursive_directory_iterator(cache.path()))
    EXPECT_EQ(file.status().permissions() & ~fs::perms::owner_all, fs::perms::none) << file;
}

TEST_F(CacheModes, AFolderThatOthersCanWriteIsUsedOnlyWhenShared) {
  EXPECT_EQ(project.output(), "1 miss");
  const auto before = stamps();
  for (const fs::perms others : {fs::perms::group_write, fs::perms::others_write}) {
    fs::permissions(cache.path(), fs::perms::owner_all | others);
    EXPECT_THAT(project.output(),
                MatchesRegex("1 misskjit: warning: [^\n]*other users can write[^\n]*\n"));
  }
  EXPECT_THAT(project.output({{"KJIT_CACHE_DIR", project / "own"},
                              {"KJIT_CACHE_READONLY_DIRS", cache.path()}}),
              testing::StartsWith("1 miss"));
  EXPECT_EQ(stamps(), before);
  EXPECT_EQ(project.output({{"KJIT_CACHE_SHARED", "1"}}), "1 hit");
}

TEST_F(CacheModes, AnEntryThatOthersCanWriteIsRebuilt) {
  EXPECT_EQ(project.output(), "1 miss");
  fs::permissions(kjit::Cache().list().at(0).path, fs::perms::others_write, fs::perm_options::add);
  EXPECT_EQ(project.output(), "1 miss");
  EXPECT_EQ(project.output(), "1 hit");
}

TEST_F(CacheModes, ASharedCacheGivesItsFilesTheFoldersPermissions) {
  fs::permissions(cache.path(), fs::perms(0770));
  EXPECT_EQ(project.output({{"KJIT_CACHE_SHARED", "1"}}), "1 miss");
  for (const auto& file : fs::recursive_directory_iterator(cache.path()))
    EXPECT_EQ(file.status().permissions(), fs::perms(file.is_directory() ? 0770 : 0660)) << file;
}

}  // namespace
}  // namespace testing_kjit
