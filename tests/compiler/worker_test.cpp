#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <iostream>
#include <thread>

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
  const pid_t first = first_child_of(::getpid());
  ::kill(first, SIGKILL);
  eventually([&] { return first_child_of(::getpid()) != first; });
  ::kill(first_child_of(::getpid()), SIGKILL);
  std::cout << message_of<kjit::CompileError>([&] { compile.get(); }) << "\nthen "
            << compile_new_kernel();
  return 0;
}

TEST(Worker, DyingTwiceIsACompileErrorAndTheNextCompileWorks) {
  const FreshCache cache;
  EXPECT_THAT(run(scenario("kill_a_busy_worker")).out,
              AllOf(HasSubstr("died of signal 9"), testing::EndsWith("then 1")));
}

/// Calls `started` with the id of each worker that starts from now on.
void on_each_new_worker(const std::function<void(pid_t)>& started) {
  kjit::set_log_level(kjit::LogLevel::debug);
  kjit::set_log_sink([=](kjit::LogLevel, std::string_view text) {
    constexpr std::string_view start = "started kjit-worker ";
    if (text.starts_with(start)) started(std::stoi(std::string(text.substr(start.size()))));
  });
}

void set_soft_limit(int resource, rlim_t value) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  limit.rlim_cur = value;
  if (::setrlimit(resource, &limit) != 0) throw std::runtime_error("cannot set a limit");
}

const Environment no_disk = {{"KJIT_CACHE", "memory"}, {"LSAN_OPTIONS", "detect_leaks=0"}};
constexpr uid_t nobody = 65534;

SCENARIO(kill_the_first_worker) {
  int workers = 0;
  on_each_new_worker([&](pid_t worker) {
    if (++workers == 1) ::kill(worker, SIGKILL);
  });
  const int compiled = compile_new_kernel();
  std::cout << compiled << " by worker " << workers;
  return 0;
}

TEST(Worker, DyingOnceIsRetried) {
  EXPECT_EQ(run(scenario("kill_the_first_worker"), no_disk).out, "1 by worker 2");
}

SCENARIO(outlast_a_processor_limit) {
  std::signal(SIGXCPU, SIG_IGN);
  set_soft_limit(RLIMIT_CPU, 1);
  int workers = 0;
  on_each_new_worker([&](pid_t) { ++workers; });
  while (workers < 2) compile_new_kernel();
  return 0;
}

TEST(Worker, EarlierJobsDoNotCountAgainstTheLimitOnProcessorTime) {
  const Finished finished = run(scenario("outlast_a_processor_limit"), no_disk);
  EXPECT_EQ(finished.status, 0) << finished.err;
}

SCENARIO(compile_with_little_memory) {
  set_soft_limit(RLIMIT_AS, std::stoul(arguments.at(0)) << 20);
  return compile_new_kernel();
}

TEST(Worker, ALimitOnAddressSpaceIsNamed) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer needs terabytes of address space";
#endif
  for (const std::string megabytes : {"96", "192"}) {
    EXPECT_THAT(run(scenario("compile_with_little_memory", {megabytes}), no_disk).err,
                HasSubstr(megabytes + "M of address space (RLIMIT_AS)"));
  }
}

/// Root first compiles, and then becomes another user. False if that user cannot reach the worker.
bool leave_root() {
  const std::string worker = kjit::installation().worker.path;
  compile_new_kernel();
  return (::geteuid() != 0 || ::setuid(nobody) == 0) && ::access(worker.c_str(), X_OK) == 0;
}

SCENARIO(compile_with_no_more_processes) {
  if (!leave_root()) return 77;
  set_soft_limit(RLIMIT_NPROC, 1);
  return compile_new_kernel();
}

TEST(Worker, ALimitOnProcessesIsNamed) {
  const Finished finished = run(scenario("compile_with_no_more_processes"), no_disk);
  if (finished.status == 77) GTEST_SKIP() << "the build is private to root";
  EXPECT_THAT(finished.err, HasSubstr("1 processes and threads (RLIMIT_NPROC)"));
}

SCENARIO(compile_after_setuid) {
  if (::geteuid() != 0 || !leave_root()) return 77;
  compile_new_kernel();
  for (const pid_t worker : children_of(::getpid())) {
    struct stat status{};
    ::stat(("/proc/" + std::to_string(worker)).c_str(), &status);
    std::cout << status.st_uid;
  }
  return 0;
}

TEST(Worker, GivesUpRootWhenTheProgramDoes) {
  const Finished finished = run(scenario("compile_after_setuid"), no_disk);
  if (finished.status == 77) GTEST_SKIP() << "this needs root, and a build that others can read";
  EXPECT_EQ(finished.out, std::to_string(nobody)) << finished.err;
}

SCENARIO(start_workers_under_interrupts) {
  if (::setpgid(0, 0) != 0) return 2;
  std::signal(SIGINT, SIG_IGN);
  int workers = 0;
  on_each_new_worker([&](pid_t) { ++workers; });
  const std::jthread terminal([](const std::stop_token& stop) {
    while (!stop.stop_requested()) ::kill(0, SIGINT);
  });
  for (rlim_t i = 0; i < 20; ++i) {
    set_soft_limit(RLIMIT_FSIZE, (rlim_t{1} << 30) - i);  // A new limit needs a new worker.
    compile_new_kernel();
  }
  std::cout << workers;
  return 0;
}

TEST(Worker, AnInterruptForTheProgramsGroupSparesOneThatIsStarting) {
  const Finished finished = run(scenario("start_workers_under_interrupts"), no_disk);
  EXPECT_EQ(finished.out + finished.err, "20");
}

SCENARIO(fork_during_a_compile) {
  auto compile = kjit::Module::from_dialect(slow_source()).compile_async(kjit::Target("cpu"));
  const pid_t worker = first_child_of(::getpid());
  if (::fork() == 0) {
    std::cout << message_of<kjit::UnsupportedError>([&] { compile.get(); }) << "; then "
              << compile_new_kernel() << std::flush;
    // The parent has gone, and this process must not keep its worker alive.
    std::cout << (eventually([&] { return !is_running(worker); }) ? " alone." : " not.")
              << std::flush;
  }
  ::_exit(0);
}

TEST(Worker, AForkNeitherWaitsForACompileNorKeepsItsWorker) {
  const FreshCache cache;
  Process parent(scenario("fork_during_a_compile"));
  EXPECT_TRUE(eventually([&] { return parent.out_so_far().ends_with('.'); }));
  EXPECT_THAT(parent.wait().out,
              AllOf(HasSubstr("began before a fork"), testing::EndsWith("then 1 alone.")));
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

TEST(Worker, AnNvrtcThatFindsAHeaderUnseenCachesNoPlainCuda) {
  const FreshCache cache;
  const std::filesystem::path nvrtc = kjit::installation().nvrtc.path;
  const Scratch toolkit;
  const std::string source = toolkit.write("lib/k.cu", "__global__ void k() {}");
  std::filesystem::create_symlink(built("lib/libunwatched-nvrtc.so"),
                                  toolkit.path() / "lib" / nvrtc.filename());
  std::filesystem::create_symlink(nvrtc, toolkit / "libreal-nvrtc.so");
  const char* usual = std::getenv("LD_LIBRARY_PATH");
  const Environment changed = {
      {"KJIT_TOOLKIT", toolkit.path()},
      {"LD_LIBRARY_PATH", toolkit.path().string() + ':' + nvrtc.parent_path().string() +
                              (usual != nullptr ? ':' + std::string(usual) : "")}};
  for (int i = 0; i < 2; ++i) {
    const Finished finished =
        run({built("bin/kjit"), "compile", source, "--target", "sm_90"}, changed);
    EXPECT_THAT(finished.out, HasSubstr("1 compiled"));
    EXPECT_THAT(finished.err, HasSubstr("plain CUDA is not cached"));
  }
}

}  // namespace
}  // namespace testing_kjit
