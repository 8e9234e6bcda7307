// What makes compiling quick must never change its result.

#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <iostream>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

kjit::Target hopper() { return kjit::Target("sm_90"); }

/// Where this process's debug log goes.
class DebugLog {
 public:
  DebugLog() {
    ::dup2(::creat((folder_ / "log").c_str(), 0600), STDERR_FILENO);
    kjit::set_log_level(kjit::LogLevel::debug);
  }

  bool shows(const std::string& text) const {
    return eventually([&] { return read_file(folder_ / "log").find(text) != std::string::npos; });
  }

 private:
  Scratch folder_;
};

/// Parsing the headers takes over a thousand calls of `read`.
std::size_t reads_by_workers() {
  std::size_t sum = 0;
  for (const pid_t worker : children_of(::getpid())) {
    const std::string counts = read_file("/proc/" + std::to_string(worker) + "/io");
    sum += std::stoul(counts.substr(counts.find("syscr:") + sizeof "syscr:"));
  }
  return sum;
}

SCENARIO(reuse_a_preamble) {
  const DebugLog log;
  const Scratch folder;
  folder.write("include/mine.h", "using Mine = int;");
  kjit::CompileOptions options{.defines = {{"N", "1"}}, .include_dirs = {folder / "include"}};
  const auto build = [&](const std::string& more) {
    const kjit::CompileReport report =
        kjit::Module::from_cuda(
            "#include <cooperative_groups.h>\n#include <mine.h>\n"
            "__global__ void k(Mine* p, char (*q)[N]) {\n"
            "  int unused; *p = cooperative_groups::this_grid().size(); }" +
                more,
            options)
            .save(folder / "k.cubin", {hopper()});
    return report.kernels.at(0).declaration() + report.log;
  };
  const std::string first = build("");
  const std::string first_binary = read_file(folder / "k.cubin");
  EXPECT_THAT(first, AllOf(HasSubstr("int*"), HasSubstr("\"unused\" was declared")));
  EXPECT_TRUE(log.shows("precompiled the opening includes"));

  const std::size_t before = reads_by_workers();
  EXPECT_EQ(build("\n// A miss."), first);
  EXPECT_TRUE(read_file(folder / "k.cubin") == first_binary);
  EXPECT_GT(reads_by_workers(), before);
  EXPECT_LT(reads_by_workers() - before, 500U);

  folder.write("include/mine.h", "using Mine = float;");
  EXPECT_THAT(build(""), HasSubstr("float*"));
  // The entry that was just stored depends on a look-up that NVRTC did not repeat.
  folder.write("include/nv/target", "#error shadowed");
  EXPECT_REFUSED(CompileError, "shadowed", build(""));
  std::filesystem::remove_all(folder / "include/nv");
  options.defines = {{"N", "7"}};
  EXPECT_THAT(build(""), HasSubstr("[7]"));
  return testing::Test::HasFailure() ? 1 : 0;
}

TEST(PrecompiledHeader, GivesTheSameBinaryAndWarningsAndIsNeverStale) {
  const std::string version = kjit::installation().nvrtc.version;
  if (std::stoi(version) == 12 && std::stoi(version.substr(3)) < 8) GTEST_SKIP() << "old NVRTC";
  const FreshCache cache;
  const Finished finished = run(scenario("reuse_a_preamble"));
  EXPECT_EQ(finished.status, 0) << finished.out;
}

SCENARIO(precompile_cub) {
  const DebugLog log;
  const auto module = kjit::Module::from_cuda(
      "#include <cub/block/block_reduce.cuh>\n#include <cub/block/block_scan.cuh>\n"
      "__global__ void k() {}");
  EXPECT_EQ(module.compile(hopper()).log, "");
  EXPECT_TRUE(log.shows("precompiled the opening includes"));
  return testing::Test::HasFailure() ? 1 : 0;
}

TEST(PrecompiledHeader, MayOutgrowNvrtcsDefaultHeap) {
  const std::string version = kjit::installation().nvrtc.version;
  if (::strverscmp(version.c_str(), "13.5") < 0) GTEST_SKIP() << "this CUB fits the default heap";
  const FreshCache cache;
  const Finished finished = run(scenario("precompile_cub"));
  EXPECT_EQ(finished.status, 0) << finished.out;
}

TEST(SmallCompile, StillHasAllOfTheBuiltInHeader) {
  for (const char* source : {"__global__ void k(int* p) { *p = sizeof(CUuuid); }",
                             "#ifndef cudaStreamNonBlocking\n__global__ void wrong() "
                             "{}\n#endif\n__global__ void k() {}"}) {
    const kjit::CompileReport report = kjit::Module::from_cuda(source).compile(hopper());
    ASSERT_EQ(report.kernels.size(), 1U);
    EXPECT_EQ(report.kernels[0].name, "k");
  }
}

TEST(CompileAsync, OutlivesItsModuleAndCarriesErrors) {
  auto good = kjit::Module::from_dialect("[[kjit::kernel]] void k() {}").compile_async(hopper());
  // Shared, so that the state outlives the look at its exception. ThreadSanitizer cannot see the
  // reference count inside libstdc++ that otherwise orders the exception's destruction.
  const auto bad = kjit::Module::from_cuda("nonsense").compile_async(hopper()).share();
  EXPECT_EQ(good.get().kernels.at(0).name, "k");
  EXPECT_REFUSED(CompileError, "kernel.cu:1", bad.get());
  EXPECT_REFUSED(ArgumentError, "empty handle", kjit::Module().compile_async(hopper()));
}

SCENARIO(leave_in_mid_compile) {
  std::string source = "constexpr bool spin(long n) { while (--n % 200000) {} return true; }\n";
  for (int i = 1; i < 20000; ++i)
    source += "static_assert(spin(200000L * " + std::to_string(i) + "));\n";
  kjit::Module::from_dialect(source).compile_async(kjit::Target("cpu"));
  return eventually([] { return !children_of(::getpid()).empty(); }) ? 0 : 2;
}

TEST(CompileAsync, NeitherItsFutureNorTheExitWaits) {
  EXPECT_EQ(run(scenario("leave_in_mid_compile")).status, 0);
}

constexpr const char* two_variants = "[[kjit::kernel]] void k(kjit::View<int> x) { x[0] = 1; }";

TEST(CompileAll, CountsEveryBinaryAndTriesAllBeforeItThrows) {
  const FreshCache cache;
  const std::vector<kjit::Module> modules = {
      kjit::Module::from_dialect("first mistake"), kjit::Module::from_cuda("second mistake"),
      kjit::Module::from_dialect(two_variants), kjit::Module::from_cuda("__global__ void c() {}")};
  std::vector<std::size_t> done;
  const auto note = [&](const kjit::CompileProgress& progress) {
    EXPECT_EQ(progress.total, 5U);
    EXPECT_THAT(progress.name, HasSubstr("kernel."));
    done.push_back(progress.done);
  };
  EXPECT_REFUSED(CompileError, "first", kjit::compile_all(modules, hopper(), note));
  EXPECT_THAT(done, ElementsAre(1, 2, 3, 4, 5));

  const auto reports = kjit::compile_all({modules[2], modules[3]}, hopper());
  ASSERT_EQ(reports.size(), 2U);
  EXPECT_EQ(reports[0].cached, 2);
  EXPECT_EQ(reports[1].cached, 1);
  EXPECT_EQ(kjit::compile_all({modules[2]}, kjit::device("cpu")).at(0).compiled, 2);
  EXPECT_THAT(kjit::compile_all({}, hopper(), note), IsEmpty());
}

TEST(ProgressBar, IsDrawnOnlyOnATerminal) {
  const Scratch folder;
  const Words command = {built("bin/kjit"), "compile", folder.write("k.kj", two_variants),
                         "--target", "sm_90"};
  EXPECT_EQ(run(command).err, "");

  const int terminal = ::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  ASSERT_EQ(::unlockpt(terminal), 0);
  Words redirected = {"/bin/sh", "-c", R"(exec "$@" 2>"$0")", ::ptsname(terminal)};
  redirected.insert(redirected.end(), command.begin(), command.end());
  EXPECT_THAT(run(redirected).out, AllOf(HasSubstr("2 cached"), Not(HasSubstr("#"))));
  std::string shown;
  for (char c = 0; ::read(terminal, &c, 1) == 1;) shown += c;
  ::close(terminal);
  EXPECT_THAT(shown, AllOf(HasSubstr("#] 2/2"), testing::EndsWith("\r\033[K")));
}

SCENARIO(make_a_context) {
  kjit::set_driver_path(built("lib/libfake-cuda.so"));
  const DebugLog log;
  const kjit::Module broken = kjit::Module::from_dialect("never used");
  const kjit::Module module = kjit::Module::from_cuda("__global__ void k() {}");
  kjit::zeros<float>(1);
  if (arguments.at(0) == "cold" &&
      !(log.shows("compiled kernel.cu") && log.shows("compiling kernel.kj")))
    return 2;
  std::cout << module.compile().compiled << " compiled";
  if (children_of(::getpid()).empty()) std::cout << ", no worker";
  return 0;
}

TEST(CompileAhead, HappensWhileTheContextIsMadeAndOnlyOnce) {
  const FreshCache cache;
  EXPECT_EQ(run(scenario("make_a_context", {"cold"})).out, "0 compiled");
  EXPECT_EQ(run(scenario("make_a_context", {"warm"})).out, "0 compiled, no worker");
}

}  // namespace
}  // namespace testing_kjit
