#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <iostream>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

namespace fs = std::filesystem;

/// Each case is compiled by Clang and by NVRTC.
class Limits : public testing::TestWithParam<std::string> {
 protected:
  ~Limits() override {
    kjit::set_max_source_size(0);
    kjit::set_compile_timeout({});
    kjit::set_worker_memory(0);
  }

  int compile(const std::string& head, const std::string& value = "1") const {
    const char* mark = GetParam() == "kj" ? "[[kjit::kernel]]" : "__global__";
    const std::string text = head + '\n' + mark + " void k(int* y) { *y = " + value + "; }";
    return kjit::Module::from_file(folder.write("k." + GetParam(), text))
        .compile(kjit::Target("sm_90"))
        .compiled;
  }

  /// The macro X40 expands to 2^40 tokens.
  static std::string doubling_macros() {
    std::string text = "#define X0 1+\n#define SAME(x) x\n";
    for (int i = 0; i < 40; ++i) {
      const std::string last = " X" + std::to_string(i);
      text.append("#define X").append(std::to_string(i + 1)).append(last).append(last).append("\n");
    }
    return text;
  }

  FreshCache cache;
  Scratch folder;
};
INSTANTIATE_TEST_SUITE_P(, Limits, testing::Values("kj", "cu"),
                         [](const auto& each) { return each.param; });

TEST_P(Limits, TheSourceSizeCountsHeadersToo) {
  kjit::set_max_source_size(4096);
  const std::string spaces(3000, ' ');
  folder.write("big.h", spaces);
  EXPECT_REFUSED(CompileError, "source size limit of 4K", compile(spaces + spaces));
  EXPECT_REFUSED(CompileError, "source size limit of 4K", compile("#include \"big.h\"" + spaces));
  EXPECT_REFUSED(CompileError, "KJIT_MAX_SOURCE_SIZE",
                 kjit::Module::from_cuda(spaces + spaces).compile(kjit::Target("sm_90")));
  EXPECT_EQ(compile("#include \"big.h\""), 1);
  fs::resize_file(folder / "big.h", std::uintmax_t{1} << 38);
  EXPECT_REFUSED(CompileError, "source size limit", compile("#include \"big.h\""));
}

TEST_P(Limits, ACompileThatTakesTooLongIsEndedAndTheNextWorks) {
  kjit::set_compile_timeout(std::chrono::milliseconds(500));
  EXPECT_REFUSED(CompileError, "time limit of 0.5 s; KJIT_COMPILE_TIMEOUT",
                 compile(doubling_macros(), "X40 1"));
  kjit::set_compile_timeout({});
  EXPECT_EQ(compile(""), 1);
}

TEST_P(Limits, ACompileThatTakesTooMuchMemoryIsEndedAndTheNextWorks) {
  kjit::set_worker_memory(150 << 20);
  EXPECT_REFUSED(CompileError, "memory limit of 150M; KJIT_WORKER_MEMORY",
                 compile(doubling_macros(), "SAME(X40) 1"));
  EXPECT_EQ(compile(""), 1);
}

TEST_P(Limits, MemoryThatAWorkerKeptIsNotHeldAgainstALowerLimit) {
  Words started;
  kjit::set_log_level(kjit::LogLevel::debug);
  kjit::set_log_sink([&](kjit::LogLevel, std::string_view message) {
    if (message.starts_with("started kjit-worker")) started.emplace_back(message);
  });
  kjit::set_worker_count(1);
  compile("");
  started.clear();
  compile("", "2");
  EXPECT_THAT(started, testing::IsEmpty());
  kjit::set_worker_memory(1 << 20);  // Less than any worker keeps.
  try {
    compile("", "3");
  } catch (const kjit::CompileError&) {  // NOLINT(bugprone-empty-catch): if it was caught in time.
  }
  EXPECT_THAT(started, testing::Not(testing::IsEmpty()));
  kjit::set_worker_count(0);
  kjit::set_log_sink({});
  kjit::set_log_level(kjit::LogLevel::warning);
}

TEST_P(Limits, BrokenUtf16IsNamedInASourceAndInAHeader) {
  const std::string broken("\xff\xfe/\0/\0\0\xd8x\0", 10);  // Half of a surrogate pair.
  const std::string fault = "error: it is marked as UTF-16, but is not valid UTF-16 at byte 6";
  folder.write("h.h", broken);
  EXPECT_REFUSED(CompileError, "h.h: " + fault, compile("#include \"h.h\""));
  const auto source = folder.write("odd." + GetParam(), broken.substr(0, 7));
  EXPECT_REFUSED(CompileError, "odd." + GetParam() + ": " + fault,
                 kjit::Module::from_file(source).compile(kjit::Target("sm_90")));
  std::string ptx = "\xff\xfe";
  for (const char c : std::string(".version 8.0\n.target sm_80\n")) ptx += {c, '\0'};
  EXPECT_REFUSED(LoadError, "not valid UTF-16", kjit::Module::from_binary(ptx + 'x'));
}

TEST_P(Limits, EndlessNestingIsNamed) {
  EXPECT_REFUSED(
      CompileError, "recursi",
      compile("template <int N> struct R { static const int v = R<N + 1>::v; };", "R<0>::v"));
  folder.write("cycle.h", "#include \"cycle.h\"\n#include \"cycle.h\"\n");
  EXPECT_REFUSED(CompileError, GetParam() == "kj" ? "nested too deeply" : "includes itself",
                 compile("#include \"cycle.h\""));
  EXPECT_REFUSED(CompileError, GetParam() == "kj" ? "bracket nesting" : "nests too deeply",
                 compile("", std::string(100'000, '(') + '1' + std::string(100'000, ')')));
  EXPECT_REFUSED(CompileError, "nests too deeply", compile("", std::string(2'000'000, '!') + '1'));
  EXPECT_EQ(compile(""), 1);
}

TEST_P(Limits, ADeviceOrAPipeIsNotRead) {
  EXPECT_REFUSED(CompileError, "/dev/zero: it is not a regular file",
                 compile("#include \"/dev/zero\""));
  folder.write("h.h", "");
  compile("#include \"h.h\"");
  fs::remove(folder / "h.h");
  ASSERT_EQ(::mkfifo((folder / "h.h").c_str(), 0600), 0);
  EXPECT_REFUSED(CompileError, "h.h: it is not a regular file", compile("#include \"h.h\""));
}

/// Returns the number of the step that went wrong.
SCENARIO(be_an_awkward_host) {
  std::signal(SIGCHLD, SIG_IGN);
  const auto compile = [](const std::string& source) {
    return kjit::Module::from_cuda(source).compile(kjit::Target("sm_90")).compiled;
  };
  const int own = ::open(arguments.at(0).c_str(), O_RDONLY);
  ::close(STDIN_FILENO);
  ::close(STDOUT_FILENO);
  if (::chdir("/") != 0 || compile("__global__ void a() {}") != 1) return 2;
  if (::write(STDOUT_FILENO, "x", 1) >= 0 || ::write(STDIN_FILENO, "x", 1) >= 0) return 3;

  const pid_t worker = children_of(::getpid()).at(0);
  for (const auto& file : fs::directory_iterator("/proc/" + std::to_string(worker) + "/fd")) {
    if (own < 0 || fs::read_symlink(file) == arguments[0]) return 4;
  }
  ::kill(worker, SIGSTOP);  // A request larger than the socket's buffer now blocks.
  kjit::set_compile_timeout(std::chrono::milliseconds(200));
  if (message_of<kjit::CompileError>([&] {
        compile(std::string(8 << 20, ' '));
      }).find("time limit") == std::string::npos)
    return 5;
  if (!eventually([] { return children_of(::getpid()).empty(); })) return 6;
  kjit::set_compile_timeout({});
  return compile("__global__ void b() {}") == 1 ? 0 : 7;
}

TEST(Host, IsUnharmedThoughItIgnoresChildrenClosesItsOutputAndChangesFolder) {
  const FreshCache cache;
  const Scratch folder;
  const Finished finished = run(scenario("be_an_awkward_host", {folder.write("own", "")}));
  EXPECT_EQ(finished.status, 0) << finished.err;
}

}  // namespace
}  // namespace testing_kjit
