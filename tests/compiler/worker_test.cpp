#include <unistd.h>

#include <csignal>
#include <future>
#include <iostream>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

/// Takes minutes to parse: each assertion is evaluated afresh.
std::string slow_source() {
  std::string source = "constexpr bool spin(long n) { while (--n % 200000) {} return true; }\n";
  for (int i = 1; i < 2000; ++i)
    source += "static_assert(spin(200000L * " + std::to_string(i) + "));\n";
  return source;
}

int compile_new_kernel(const char* target = "cpu") {
  static int count = 0;
  return kjit::Module::from_dialect("[[kjit::kernel]] void k" + std::to_string(++count) + "() {}")
      .compile(kjit::Target(target))
      .compiled;
}

pid_t first_child_of(pid_t parent) {
  std::vector<pid_t> children;
  if (!eventually([&] { return !(children = children_of(parent)).empty(); }))
    throw std::runtime_error("no worker started");
  return children[0];
}

SCENARIO(kill_a_busy_worker) {
  auto compile = std::async(std::launch::async, [] {
    kjit::Module::from_dialect(slow_source()).compile(kjit::Target("cpu"));
  });
  ::kill(first_child_of(::getpid()), SIGKILL);
  std::cout << message_of<kjit::CompileError>([&] { compile.get(); }) << "\nthen "
            << compile_new_kernel();
  return 0;
}

TEST(Worker, DyingIsACompileErrorAndTheNextCompileWorks) {
  const FreshCache cache;
  EXPECT_THAT(run(scenario("kill_a_busy_worker")).out,
              AllOf(HasSubstr("died of signal 9"), testing::EndsWith("then 1")));
}

SCENARIO(kill_an_idle_worker) {
  compile_new_kernel();
  const pid_t worker = first_child_of(::getpid());
  compile_new_kernel("sm_90");
  if (children_of(::getpid()) != std::vector{worker}) return 2;
  ::kill(worker, SIGKILL);
  // Its socket closes when the last of its threads has gone.
  eventually([&] {
    return !is_running(worker) && std::distance(std::filesystem::directory_iterator(
                                                    "/proc/" + std::to_string(worker) + "/task"),
                                                {}) == 1;
  });
  return compile_new_kernel() == 1 && children_of(::getpid()).size() == 1 ? 0 : 3;
}

TEST(Worker, IsReusedAndReplacedQuietlyIfItDiedIdle) {
  const FreshCache cache;
  const Finished finished = run(scenario("kill_an_idle_worker"));
  EXPECT_EQ(finished.status, 0) << finished.err;
}

SCENARIO(compile_slowly) {
  return kjit::Module::from_dialect(slow_source()).compile(kjit::Target("cpu")).compiled;
}

TEST(Worker, LeavesWithItsParentEvenInMidCompile) {
  pid_t worker = 0;
  {
    const Process parent(scenario("compile_slowly"));
    worker = first_child_of(parent.pid());
  }
  EXPECT_TRUE(eventually([&] { return !is_running(worker); }));
}

TEST(Worker, LeavesWhenIdleAndIsReaped) {
  compile_new_kernel();
  EXPECT_THAT(children_of(::getpid()), Not(IsEmpty()));
  EXPECT_TRUE(eventually([] { return children_of(::getpid()).empty(); }));
}

SCENARIO(compile_for) {
  std::cout << compile_new_kernel(arguments.at(0).c_str());
  return 0;
}

TEST(Worker, WhenMissingTheErrorSaysWhereKjitLooked) {
  EXPECT_THAT(run(scenario("compile_for", {"cpu"}), {{"KJIT_WORKER_PATH", "/nowhere/worker"}}).err,
              HasSubstr("kjit-worker was not found; looked for /nowhere/worker"));
}

TEST(Worker, AnotherProgramInItsPlaceIsAnError) {
  EXPECT_THAT(run(scenario("compile_for", {"cpu"}), {{"KJIT_WORKER_PATH", "/bin/false"}}).err,
              HasSubstr("died with exit status 1"));
}

TEST(Worker, AToolkitInAPrivateFolderWorksOncePointedTo) {
  const FreshCache cache;
  const std::filesystem::path nvrtc = kjit::installation().nvrtc.path;
  const Scratch toolkit;
  std::filesystem::create_directory_symlink(nvrtc.parent_path(), toolkit / "lib");
  const Environment pointed = {{"KJIT_TOOLKIT", toolkit.path()}};
  EXPECT_EQ(run(scenario("compile_for", {"sm_90"}), pointed).out, "1");
  EXPECT_THAT(run(scenario("compile_for", {"sm_35"}), pointed).err,
              testing::ContainsRegex("NVRTC [0-9.]+ ." + toolkit / "lib/libnvrtc"));
}

TEST(Worker, WithNoNvrtcTheErrorSaysWhereKjitLookedAndTheCpuStillWorks) {
  const FreshCache cache;
  const Environment hidden = {{"KJIT_TOOLKIT", "/nowhere/cuda"}};
  EXPECT_THAT(run(scenario("compile_for", {"sm_90"}), hidden).err,
              AllOf(HasSubstr("NVRTC was not found"), HasSubstr("/nowhere/cuda")));
  EXPECT_EQ(run(scenario("compile_for", {"cpu"}), hidden).out, "1");
}

}  // namespace
}  // namespace testing_kjit
