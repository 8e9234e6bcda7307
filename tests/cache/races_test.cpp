#include <csignal>
#include <deque>
#include <future>

#include "tests/cache/project.hpp"

namespace testing_kjit {
namespace {

SCENARIO(count_builds) {
  std::cout << build(arguments.at(0));
  return 0;
}

TEST(Races, SixteenProcessesOnAnEmptyCacheCompileOnce) {
  const FreshCache cache;
  std::deque<Process> processes;
  for (int i = 0; i < 16; ++i) processes.emplace_back(scenario("count_builds", {"k"}));
  std::string printed;
  for (Process& process : processes) {
    const Finished finished = process.wait();
    printed += finished.out + finished.err;
  }
  std::ranges::sort(printed);
  EXPECT_EQ(printed, std::string(15, '0') + '1');
  EXPECT_THAT(leftovers_in(cache.path()), IsEmpty());
  const kjit::CacheStats stats = kjit::Cache().stats();
  EXPECT_EQ(stats.misses, 1U);
  EXPECT_EQ(stats.hits, 15U);
}

TEST(Races, ThreadsCompileOnceWithOrWithoutADisk) {
  const FreshCache cache;
  for (const kjit::CacheMode mode : {kjit::CacheMode::memory, kjit::CacheMode::on}) {
    kjit::Cache::drop_memory();
    kjit::Cache::set_mode(mode);
    std::vector<std::future<int>> threads(8);
    for (auto& thread : threads) thread = std::async(std::launch::async, build, "k");
    int builds = 0;
    for (auto& thread : threads) builds += thread.get();
    EXPECT_EQ(builds, 1);
  }
  kjit::Cache::set_mode(std::nullopt);
}

/// Stays in the middle of compiling `k` for ever, and prints the id of a child that it forked
/// there.
SCENARIO(hold_the_lock) {
  build("other");
  kjit::set_log_level(kjit::LogLevel::info);
  kjit::set_log_sink([](kjit::LogLevel, std::string_view) {
    if (const pid_t child = ::fork(); child != 0) std::cout << child << std::flush;
    for (;;) ::pause();
  });
  return build("k");
}

class WhileAnotherCompiles : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(eventually([&] { return !holder.out_so_far().empty(); }));
  }
  void TearDown() override { ::kill(std::stoi(holder.out_so_far()), SIGKILL); }

  FreshCache cache;
  Process holder{scenario("hold_the_lock")};
  /// A wait that lasted this long would time the test out.
  const Environment patient = {{"KJIT_CACHE_WAIT", "9999"}};
};

TEST_F(WhileAnotherCompiles, OtherKeysDoNotWait) {
  EXPECT_EQ(run(scenario("count_builds", {"third"}), patient).out, "1");
}

TEST_F(WhileAnotherCompiles, AWaiterGoesOnWhenItIsKilledThoughItsChildLives) {
  Process waiter(scenario("count_builds", {"k"}), patient);
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  EXPECT_EQ(waiter.out_so_far(), "");
  ::kill(holder.pid(), SIGKILL);
  EXPECT_EQ(waiter.wait().out, "1");
  EXPECT_TRUE(is_running(std::stoi(holder.out_so_far())));
  EXPECT_THAT(leftovers_in(cache.path()), IsEmpty());
}

TEST_F(WhileAnotherCompiles, TheWaitIsBounded) {
  const Finished finished =
      run(scenario("count_builds", {"k"}), {{"KJIT_CACHE_WAIT", "0.1"}, {"KJIT_LOG", "info"}});
  EXPECT_EQ(finished.out, "1");
  EXPECT_THAT(finished.err, HasSubstr("gave up waiting"));
}

TEST_F(WhileAnotherCompiles, AWaiterTakesTheResultOfOneThatGaveUp) {
  Process waiter(scenario("count_builds", {"k"}), patient);
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  EXPECT_EQ(run(scenario("count_builds", {"k"}), {{"KJIT_CACHE_WAIT", "0.1"}}).out, "1");
  EXPECT_EQ(waiter.wait().out, "0");
}

SCENARIO(build_many) {
  for (int i = 0; i < 500; ++i) build(arguments.at(0) + std::to_string(i));
  return 0;
}

TEST(Races, AThousandKernelsStayUnderTheCapWhileAnotherProcessReads) {
  const FreshCache cache;
  const Project project;
  const Environment capped = {{"KJIT_CACHE_MAX_SIZE", "1M"}};
  std::array<Process, 2> writers = {Process(scenario("build_many", {"a"}), capped),
                                    Process(scenario("build_many", {"b"}), capped)};
  std::uint64_t largest = 0;
  while (is_running(writers[0].pid()) || is_running(writers[1].pid())) {
    ASSERT_THAT(project.output(capped), testing::MatchesRegex("1 (hit|miss)"));
    largest = std::max(largest, kjit::Cache().stats().bytes);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  for (Process& writer : writers) EXPECT_EQ(writer.wait().err, "");
  EXPECT_LT(largest, 1.02 * (1 << 20));
  const kjit::CacheStats stats = kjit::Cache().stats();
  EXPECT_GE(stats.misses, 1000U);
  EXPECT_THAT(stats.binaries, AllOf(testing::Gt(100U), testing::Lt(1000U)));
  EXPECT_EQ(project.output(capped),
            "1 hit");  // In use all along, so never the least recently used.
}

}  // namespace
}  // namespace testing_kjit
