#include <unistd.h>

#include <iostream>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Hits);

constexpr const char* uses_header =
    "#include \"value.h\"\n[[kjit::kernel]] void k(kjit::View<int> out) { out[0] = VALUE; }";

/// Prints the result, the number of child processes, and whether a compiler is loaded.
SCENARIO(run_file) {
  const kjit::DeviceScope scope(kjit::device(arguments.at(0)));
  std::cout << result_of(kjit::Module::from_file(
      arguments.at(1), {.include_dirs = {arguments.begin() + 2, arguments.end()}}));
  std::cout << (children_of(::getpid()).empty() ? " hit" : " miss");
  const std::string maps = read_file("/proc/self/maps");
  for (const char* library : {"libnvrtc", "libLLVM", "libclang-cpp"}) {
    if (maps.find(library) != std::string::npos) std::cout << " with " << library;
  }
  return 0;
}

std::string run_project(const Scratch& project, const std::string& device) {
  const Finished finished = run(
      scenario("run_file", {device, project / "src/k.kj", project / "first", project / "second"}));
  return finished.out + finished.err;
}

void lay_out(const Scratch& project, int value) {
  project.write("src/k.kj", uses_header);
  project.write("second/value.h", "#include \"nested/inner.h\"");
  project.write("second/nested/inner.h", "#define VALUE " + std::to_string(value));
}

TEST_P(Hits, ASecondProcessStartsNoWorkerAndLoadsNoCompiler) {
  const FreshCache cache;
  const Scratch project;
  lay_out(project, 1);
  EXPECT_EQ(run_project(project, GetParam()), "1 miss");
  EXPECT_EQ(run_project(project, GetParam()), "1 hit");
}

TEST_P(Hits, AnEditedHeaderGivesTheNewResultAndGoingBackIsAHit) {
  const FreshCache cache;
  const Scratch project;
  for (const auto& [value, expected] : {std::pair(1, "1 miss"), {2, "2 miss"}, {1, "1 hit"}}) {
    lay_out(project, value);
    EXPECT_EQ(run_project(project, GetParam()), expected);
  }
}

TEST_P(Hits, AHeaderThatAppearsEarlierOnThePathWins) {
  const FreshCache cache;
  const Scratch project;
  lay_out(project, 1);
  EXPECT_EQ(run_project(project, GetParam()), "1 miss");
  project.write("first/value.h", "#define VALUE 2");
  EXPECT_EQ(run_project(project, GetParam()), "2 miss");
  project.write("src/value.h", "#define VALUE 3");
  EXPECT_EQ(run_project(project, GetParam()), "3 miss");
}

TEST_P(Hits, AnotherCheckoutHitsOnlyIfItsHeadersAreTheSame) {
  const FreshCache cache;
  const std::array<Scratch, 3> checkouts;
  lay_out(checkouts[0], 1);
  lay_out(checkouts[1], 1);
  lay_out(checkouts[2], 2);
  EXPECT_EQ(run_project(checkouts[0], GetParam()), "1 miss");
  EXPECT_EQ(run_project(checkouts[1], GetParam()), "1 hit");
  EXPECT_EQ(run_project(checkouts[2], GetParam()), "2 miss");
}

TEST_P(Hits, AModuleKeepsTheHeadersOfItsFirstCompile) {
  const Scratch project;
  project.write("value.h", "#define VALUE 1");
  const auto module = kjit::Module::from_file(
      project.write("k.kj",
                    "#include \"value.h\"\ntemplate <class T> [[kjit::kernel]] void "
                    "k(kjit::View<T> out) { out[0] = VALUE; }"));
  module.kernel("k<int>");
  project.write("value.h", "#define VALUE 2");
  const kjit::Array<float> out = kjit::zeros<float>(1);
  module.kernel("k<float>").launch(1, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(1));
}

TEST(Cache, PlainCudaTracksHeadersAndProbes) {
  const FreshCache cache;
  const Scratch project;
  const std::string file = project.write("k.cu",
                                         "#include \"a.h\"\n#if __has_include(<extra.h>)\n#error "
                                         "found\n#endif\n__global__ void NAME() {}");
  const auto compile = [&] {
    return kjit::Module::from_file(file, {.include_dirs = {project / "inc"}})
        .compile(kjit::Target("sm_90"));
  };
  project.write("inc/a.h", "#define NAME one");
  EXPECT_EQ(compile().compiled, 1);
  EXPECT_EQ(compile().compiled, 0);
  project.write("inc/a.h", "#define NAME two");
  EXPECT_EQ(compile().kernels.at(0).name, "two");
  project.write("inc/extra.h", "");
  EXPECT_REFUSED(CompileError, "found", compile());
}

TEST(Cache, ADamagedEntryIsRebuilt) {
  const FreshCache cache;
  const auto compile = [] {
    return kjit::Module::from_dialect("[[kjit::kernel]] void k() {}")
        .compile(kjit::Target("cpu"))
        .compiled;
  };
  compile();
  const kjit::CacheEntry entry = kjit::Cache().list().at(0);
  std::filesystem::resize_file(entry.path, entry.bytes - 1);
  EXPECT_EQ(compile(), 1);
  EXPECT_EQ(compile(), 0);
}

TEST(Cache, AnUnwritableCacheCostsOneWarning) {
  const Scratch project;
  lay_out(project, 1);
  const Finished finished =
      run(scenario("run_file", {"cpu", project / "src/k.kj", project / "second"}),
          {{"KJIT_CACHE_DIR", project / "src/k.kj/cache"}});
  EXPECT_EQ(finished.out, "1 miss");
  EXPECT_THAT(finished.err,
              testing::MatchesRegex("kjit: warning: kernels will not be cached[^\n]*\n"));
}

}  // namespace
}  // namespace testing_kjit
