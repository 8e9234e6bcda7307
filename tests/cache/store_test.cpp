#include "cache/store.hpp"

#include <sys/wait.h>

#include <csignal>
#include <random>
#include <thread>

#include "cache/history.hpp"
#include "cache/lease.hpp"
#include "support/quantity.hpp"
#include "tests/cache/project.hpp"
#include "tests/cache/redis_server.hpp"

namespace testing_kjit {
namespace {

namespace fs = std::filesystem;
using kjit::Digest;

/// With no memory tier.
kjit::Store store_in(const Scratch& folder, std::uint64_t max_bytes) {
  return kjit::Store({.folder = folder.path(), .max_bytes = max_bytes, .memory_bytes = 0});
}

kjit::Entry entry_of(std::size_t size, char fill = 'x') {
  return {.sections = {{"result", std::string(size, fill)}}};
}

kjit::SharedEntry find(const kjit::Store& store, const Digest& key, const Digest& content = {}) {
  const auto hit = store.find(key, [&](kjit::Candidate candidate) {
    candidate.dependencies.at(0).content = content;
    return std::optional(candidate);
  });
  return hit ? hit->entry : nullptr;
}

void make_old(const fs::path& path, int hours) {
  fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(hours));
}

TEST(Store, EvictsTheLeastRecentlyUsed) {
  const Scratch folder;
  const kjit::Store store = store_in(folder, 100'000);
  for (int i = 0; i < 9; ++i) {
    store.save(kjit::hash_fields(i), entry_of(10'000));
    make_old(kjit::Folder(folder.path()).path_of(kjit::hash_fields(i)), 100 - i);
  }
  EXPECT_TRUE(find(store, kjit::hash_fields(0)));
  store.save(kjit::hash_fields(9), entry_of(25'000));
  std::string kept;
  for (int i = 0; i < 10; ++i) kept += find(store, kjit::hash_fields(i)) ? std::to_string(i) : "";
  EXPECT_EQ(kept, "03456789");
}

TEST(Store, EntriesFromTheFutureDoNotPushOutThoseInUse) {
  const Scratch folder;
  const kjit::Store store = store_in(folder, 100'000);
  for (int i = 0; i < 9; ++i) {
    store.save(kjit::hash_fields(i), entry_of(10'000));
    make_old(kjit::Folder(folder.path()).path_of(kjit::hash_fields(i)), -24 * 365);
  }
  for (int i = 9; i < 15; ++i) store.save(kjit::hash_fields(i), entry_of(10'000));
  for (int i = 9; i < 15; ++i) EXPECT_TRUE(find(store, kjit::hash_fields(i))) << i;
}

TEST(Store, TagsItsFolderForBackupProgramsUnlessOtherFilesAreThere) {
  const Scratch own;
  const Scratch home;
  home.write("thesis.tex", "mine");
  for (const Scratch* folder : {&own, &home}) store_in(*folder, 100'000).save({0, 0}, entry_of(10));
  EXPECT_THAT(read_file(own / "CACHEDIR.TAG"),
              testing::StartsWith("Signature: 8a477f597d28d172789f06886806bc55\n"));
  EXPECT_FALSE(fs::exists(home / "CACHEDIR.TAG"));
}

SCENARIO(hold_the_ledger) {
  kjit::update_ledger(kjit::Folder(arguments.at(0)), std::nullopt, [](kjit::Ledger&) {
    std::cout << "holding" << std::flush;
    for (;;) ::pause();
  });
  return 0;
}

TEST(Store, AStoppedHolderOfTheLedgerIsWaitedForOnlyOnce) {
  const Scratch scratch;
  const kjit::Folder folder(scratch.path());
  const kjit::Store store = store_in(scratch, 100'000);
  store.save({0, 0}, entry_of(60'000));
  kjit::update_ledger(folder, std::nullopt, [](kjit::Ledger& ledger) { ledger.usage.hits = 7; });
  const Process holder(scenario("hold_the_ledger", {scratch.path()}));
  ASSERT_TRUE(eventually([&] { return holder.out_so_far() == "holding"; }));
  store.save({0, 1}, entry_of(60'000));
  EXPECT_TRUE(find(store, {0, 1}));
  EXPECT_FALSE(find(store, {0, 0}));
  EXPECT_EQ(kjit::read_ledger(folder).usage.hits, 7U);
  EXPECT_FALSE(
      kjit::FileLock(scratch / "kjit.ledger", kjit::FileLock::Use::existing, {0}, kjit::Deadline())
          .timed_out());
}

TEST(Store, ScansOnlyWhenFullAndThenSweepsAbandonedFiles) {
  const Scratch folder;
  const kjit::Store store = store_in(folder, 100'000);
  store.save({0, 0}, entry_of(10));
  const std::string stem = "00/" + Digest{0, 1}.hex() + ".kjit";
  make_old(folder.write(stem + ".tmp-0000000000000001", "abandoned"), 1);
  make_old(folder.write(stem + ".lock", ""), 1);
  folder.write(stem + ".tmp-0000000000000002", "being written");
  store.save({0, 2}, entry_of(60'000));
  EXPECT_EQ(leftovers_in(folder.path()).size(), 3U);
  store.save({0, 3}, entry_of(60'000));
  EXPECT_THAT(leftovers_in(folder.path()), ElementsAre(testing::EndsWith("2")));
}

TEST(Store, ALostLedgerIsRebuiltFromTheFiles) {
  const Scratch folder;
  const kjit::Store store = store_in(folder, 100'000);
  store.save({0, 0}, entry_of(60'000));
  folder.write("kjit.ledger", "damaged");
  store.save({0, 1}, entry_of(60'000));
  EXPECT_FALSE(find(store, {0, 0}));
  EXPECT_TRUE(find(store, {0, 1}));
}

TEST(Store, AThousandKillsInMidStoreLeaveNoEntryThatLoadsWrongly) {
  const Scratch folder;
  const kjit::Store store = store_in(folder, 1 << 20);
  const auto content_of = [](std::uint64_t job, std::uint64_t version) {
    return entry_of(1000 + (job * 9000), static_cast<char>('a' + (job * 3) + version));
  };
  std::mt19937 random(7);
  int hits = 0;
  for (int kill = 0; kill < 1000; ++kill) {
    const std::uint64_t first = random();
    std::array<int, 2> started{};
    ASSERT_EQ(::pipe(started.data()), 0);
    const pid_t child = ::fork();
    if (child == 0) {
      ::close(started[1]);
      for (std::uint64_t i = first;; ++i) {
        const kjit::Store::Turn turn = store.take_turn({0, i % 8});
        store.add({0, i % 8}, {{{{0, "h.h"}, Digest{0, i % 3}}}}, content_of(i % 8, i % 3));
      }
    }
    ::close(started[1]);
    char none = 0;
    EXPECT_EQ(::read(started[0], &none, 1), 0);
    ::close(started[0]);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 2000));
    ::kill(child, SIGKILL);
    ::waitpid(child, nullptr, 0);
    for (std::uint64_t i = first; i < first + 4; ++i) {
      const kjit::SharedEntry found = find(store, {0, i % 8}, {0, i % 3});
      ASSERT_TRUE(!found || found->sections == content_of(i % 8, i % 3).sections);
      hits += found ? 1 : 0;
    }
  }
  EXPECT_GT(hits, 1000);
  EXPECT_THAT(leftovers_in(folder.path()), testing::Contains(HasSubstr(".tmp-")));
  EXPECT_THAT(kjit::Cache(folder.path()).verify().damaged, IsEmpty());
}

TEST(Lease, IsReleasedOnlyWhileItIsOursWithOrWithoutScripts) {
  const RedisServer redis;
  ASSERT_EQ(redis.ask({"ACL", "SETUSER", "plain", "on", ">word", "~*", "+get", "+set", "+del"}),
            "OK\n");
  for (const std::string user : {"", "plain"}) {
    kjit::RemoteServer& server = kjit::RemoteServer::at({.host = "127.0.0.1",
                                                         .port = std::stoi(redis.port()),
                                                         .user = user,
                                                         .password = user.empty() ? "" : "word"});
    const auto after_release = [&](const char* holder, bool is_shared) {
      redis.ask({"SET", "lease", holder});
      kjit::Lease({&server, "lease", "ours", std::chrono::seconds(60)}).set_shared(is_shared);
      return redis.ask({"GET", "lease"});
    };
    EXPECT_EQ(after_release("ours", true), "\n");
    EXPECT_EQ(after_release("ours", false), "no result\n");
    EXPECT_EQ(after_release("theirs", true), "theirs\n");
    EXPECT_EQ(after_release("theirs", false), "theirs\n");
  }
}

TEST(History, ExplainsByTheMostSimilarAttempt) {
  const auto recipe = [](const char* source, const char* n) {
    return kjit::Recipe{{"the source", {source}}, {"the macro N", {n, true}}};
  };
  kjit::History history;
  EXPECT_EQ(explain_miss(history, recipe("a", "1")), "the cache has no record of it");
  add_attempt(history, {recipe("a", "1")});
  add_attempt(history, {recipe("b", "2")});
  EXPECT_EQ(explain_miss(history, recipe("a", "3")), "the macro N changed from '1' to '3'");
  EXPECT_EQ(explain_miss(history, recipe("c", "2")), "the source changed");
  EXPECT_THAT(explain_miss(history, recipe("a", "1")), HasSubstr("evicted"));
}

TEST(Settings, SizesAreReadAsPeopleWriteThem) {
  for (const char* text : {"1536", "1.5K", "1.5 kb", " 1.5KiB ", "1536B"})
    EXPECT_EQ(kjit::parse_size(text), 1536U) << text;
  EXPECT_EQ(kjit::format_size(kjit::parse_size("4096m").value_or(0)), "4G");
  for (const char* text : {"", "M", "-1", "5X", "1,5G", "nan", "inf", "1KK", "1ib", "99999999T"})
    EXPECT_FALSE(kjit::parse_size(text)) << text;
}

}  // namespace
}  // namespace testing_kjit
