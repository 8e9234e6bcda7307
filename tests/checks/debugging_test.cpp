// gdb and perf, on CPU kernels.

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

constexpr const char* stepped_source = R"(struct Pair { int a; float b; };
float scaled(float value, int by) {
  const float product = value * by;
  return product;
}
[[kjit::kernel, kjit::block(4)]] void k(kjit::View<float> x, int n) {
  [[kjit::shared]] float tile[4];
  const int i = kjit::local_id();
  const int unused = n + 1;
  Pair pair{i, 0.5f};
  tile[i] = scaled(x[i], n);
  kjit::barrier();
  float sum = 0;
  for (int j = 0; j < 4; ++j) {
    sum += tile[j];
  }
  pair.a += 10;
  x[i] = sum;
}
)";

TEST(Debugging, GdbStopsAtEachLineAndPrintsItsLocals) {
  if (run({"/bin/sh", "-c", "command -v gdb"}).status != 0) GTEST_SKIP() << "no gdb";
  const Scratch folder;
  folder.write("k.kj", stepped_source);
  Words command = {
      "/usr/bin/env", "gdb", "-q", "-batch", "-nx", "-ex", "set breakpoint pending on"};
  for (const char* step :
       {"tbreak k.kj:9 if i == 2", "run", "next", "print unused", "tbreak k.kj:4", "continue",
        "info locals", "info args", "tbreak k.kj:15 if j == 3", "continue", "print sum",
        "print tile", "tbreak k.kj:18", "continue", "info locals", "continue"})
    command.insert(command.end(), {"-ex", step});
  command.insert(command.end(), {"--args", built("bin/kjit"), "run", folder / "k.kj", "k",
                                 "--debug", "--device", "cpu", "--extent", "4", "arange:4", "3"});
  const Finished session = run(command, {{"ASAN_OPTIONS", "detect_leaks=0"}});
  EXPECT_THAT(session.out,
              AllOf(HasSubstr("$1 = 4\n"), HasSubstr("product = 6\nvalue = 2\nby = 3\n"),
                    HasSubstr("$2 = 9\n"), HasSubstr("$3 = {0, 3, 6, 9}\n"),
                    HasSubstr("pair = {a = 10, b = 0.5}"), HasSubstr("sum = 18"),
                    HasSubstr("[18, 18, 18, 18]")))
      << session.err;
}

TEST(Debugging, ADebugBuildAlsoCompilesForAGpu) {
  EXPECT_EQ(
      kjit::Module::from_dialect(stepped_source, {.debug = true}).compile(sm_90).kernels.size(),
      1U);
}

/// perf reads the name of each mapping, and then the symbols of its file.
TEST(Debugging, AKernelsMappingHasItsNameOrAFileWithItsSymbols) {
  const kjit::DeviceScope scope(kjit::device("cpu"));
  const kjit::Module first = kjit::Module::from_cuda("__global__ void easily_found() {}");
  first.kernel("easily_found").launch(kjit::Grid{});
  EXPECT_THAT(read_file("/proc/self/maps"), HasSubstr("easily_found"));

  const Scratch folder;
  kjit::set_perf_directory(folder / "perf");
  const kjit::Module second = kjit::Module::from_dialect("[[kjit::kernel]] void with_symbols() {}");
  second.kernel("with_symbols").launch(1);
  kjit::set_perf_directory({});
  const std::string file = std::filesystem::directory_iterator(folder / "perf")->path();
  EXPECT_THAT(read_file("/proc/self/maps"), HasSubstr(file));
  EXPECT_THAT(read_file(file), HasSubstr("kjit_with_symbols"));
}

}  // namespace
}  // namespace testing_kjit
