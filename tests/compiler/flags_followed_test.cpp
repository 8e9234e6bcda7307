// Each flag is followed or warned of; and sources of any name.

#include <cstdio>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit::flags_followed {
namespace {

constexpr const char* hopper = "-gencode=arch=compute_90a,code=sm_90a";
constexpr const char* needs_hopper =
    "#ifndef __CUDA_ARCH_FEAT_SM90_ALL\n#error plain\n#endif\n__global__ void k() {}";
constexpr const char* multiply_add =
    "extern \"C\" __global__ void k(float* y) { y[0] = y[1] * y[2] + y[3]; }";

kjit::CompileReport compiled(const std::string& source, const Words& flags,
                             const kjit::Target& target = sm_90) {
  return kjit::Module::from_cuda(source, {.flags = flags}).compile(target);
}

TEST(FlagsFollowed, SeveralInOneItemAndThoseWithValues) {
  EXPECT_THAT(compiled(std::string("static_assert(WANTED);") + multiply_add,
                       {"-O3 -DWANTED", "--ptxas-options=-v,-O2", "--diag-suppress 177"})
                  .log,
              HasSubstr("registers"));
}

TEST(FlagsFollowed, UndefiningOneOfTheCompilersMacros) {
  const std::string source =
      "#if defined(__CUDACC_RTC__) || defined(__NVCC__)\n#error still defined\n#endif";
  EXPECT_EQ(compiled(source, {"-U__CUDACC_RTC__"}).log, "");
  EXPECT_REFUSED(CompileError, "still defined", compiled(source, {}));
}

TEST(FlagsFollowed, GencodeChoosesTheTargetOfACompileAndOfAFile) {
  const Words flags = {"-gencode arch=compute_80,code=sm_80", hopper};
  EXPECT_EQ(compiled(needs_hopper, flags).log, "");
  const Scratch folder;
  kjit::Module::from_cuda(needs_hopper, {.flags = flags}).save(folder / "k.kjb", {sm_90});
  EXPECT_THAT(kjit::Module::from_file(folder / "k.kjb").fixed_targets(),
              ElementsAre(kjit::Target("sm_90a")));
}

TEST(FlagsFollowed, OrWarnedOfWithNoNewCacheKey) {
  const FreshCache cache;
  EXPECT_EQ(compiled(multiply_add, {"-O3 -Xcompiler -fPIC"}).log, "");
  // No NVRTC that kjit takes knows compute_35.
  for (const auto& [flag, warning] :
       {std::pair("-gencode=arch=compute_80,code=sm_80", "-gencode is ignored"),
        {"-gencode=arch=compute_35,code=compute_35", "-gencode is ignored"},
        {"-Xcompiler=-funsigned-char", "the host compiler's option -funsigned-char"}}) {
    const kjit::CompileReport report = compiled(multiply_add, {flag});
    EXPECT_THAT(report.log, HasSubstr(std::string("kernel.cu: warning: ") + warning));
    EXPECT_EQ(report.compiled, 0);
  }
}

TEST(FlagsFollowed, OrWarnedOfWhereTheyCannotApply) {
  EXPECT_THAT(compiled(multiply_add, {"-maxrregcount=32"}, kjit::Target("compute_80")).log,
              HasSubstr("-maxrregcount=32 is ignored"));
  const Scratch folder;
  const auto module = kjit::Module::from_cuda(multiply_add, {.flags = {"-arch=sm_80"}});
  EXPECT_THAT(module.save(folder / "k.cubin", {sm_90}).log, HasSubstr("-arch=sm_80 is ignored"));
  EXPECT_THAT(
      kjit::Module::from_file(folder / "k.cubin", {.flags = {"-O3", "-G"}}).compile(sm_90).log,
      HasSubstr("these flags are ignored: -G\n"));
  EXPECT_THAT(kjit::Module::from_dialect("[[kjit::kernel]] void k() {}", {.flags = {"-dlto"}})
                  .compile(sm_90)
                  .log,
              HasSubstr("-dlto is ignored"));
}

const kjit::CompileOptions absolute_headers = {
    .headers = {{"/nowhere/a.h", "#include \"b.h\""}, {"/nowhere/b.h", "constexpr int b = 2;"}}};
constexpr const char* uses_absolute_headers = "#include \"/nowhere/a.h\"\nstatic_assert(b == 2);\n";

TEST(FlagsHeaders, InMemoryMayHaveAbsoluteNames) {
  const std::string text = uses_absolute_headers;
  EXPECT_EQ(kjit::Module::from_cuda(text, absolute_headers).compile(sm_90).log, "");
  EXPECT_EQ(kjit::Module::from_dialect(text + "[[kjit::kernel]] void k() {}", absolute_headers)
                .compile(sm_90)
                .log,
            "");
}

TEST(Nvcc, TakesPtxasOptionsIncludesAndAbsoluteHeadersWithNoShell) {
  const Scratch folder;
  kjit::CompileOptions options = absolute_headers;
  options.backend = kjit::Backend::nvcc;
  options.flags = {"-Xptxas=-v", "-include", folder.write("$(exit) `x`.h", "using Real = float;")};
  const std::string text = uses_absolute_headers + std::string("__global__ void k(Real*) {}");
  EXPECT_THAT(kjit::Module::from_cuda(text, options).compile(sm_90).log,
              AllOf(HasSubstr("registers"), Not(HasSubstr("kjit"))));
  options.flags = {"-Xptxas=-v;id"};
  EXPECT_REFUSED(ArgumentError, "through a shell", kjit::Module::from_cuda(text, options));
}

TEST(Nvcc, LeavesNoFilesWhenItIsInterrupted) {
  const Scratch folder;
  const Scratch temporary;
  const std::string file = folder.write("slow.cu", "#include <regex>\n#include <iostream>");
  const Words command = {built("bin/kjit"), "compile", file, "--backend", "nvcc"};
  const auto is_clean = [&] { return std::filesystem::is_empty(temporary.path()); };
  {
    const Process killed(command, {{"TMPDIR", temporary.path()}});
    ASSERT_TRUE(eventually([&] { return !is_clean(); }));
  }
  EXPECT_TRUE(eventually(is_clean));
  EXPECT_THAT(run(command, {{"TMPDIR", temporary.path()}, {"KJIT_COMPILE_TIMEOUT", "0.1"}}).err,
              HasSubstr("time limit"));
  EXPECT_TRUE(is_clean());
}

TEST(SourceLanguage, IsGivenForAFileOfAnyName) {
  const Scratch folder;
  const std::string file = folder.write("k.h", multiply_add);
  EXPECT_REFUSED(LoadError, "--language", kjit::Module::from_file(file));
  EXPECT_THAT(
      run({built("bin/kjit"), "compile", file, "--language", "cuda", "--target", "sm_90"}).out,
      HasSubstr("k(float*)"));
  EXPECT_TRUE(kjit::Module::from_file(folder.write("k.cu", axpy_source),
                                      {.language = kjit::Language::dialect})
                  .runs_on_cpu());
}

TEST(SourceLanguage, StandardInputServesEveryCommand) {
  const Scratch folder;
  const std::string file =
      folder.write("k", "[[kjit::kernel]] void k(kjit::View<int> y) { y[0] = 7; }");
  const auto output_of = [&](Words command) {
    command[0] = built("bin/" + command[0]);
    command.insert(command.end(), {"--language", "dialect"});
    const std::unique_ptr<FILE, int (*)(FILE*)> input(std::fopen(file.c_str(), "r"), std::fclose);
    const Finished finished = Process(command, {}, ::fileno(input.get())).wait();
    return finished.out + finished.err;
  };
  EXPECT_THAT(output_of({"kjit", "run", "-", "k", "--device", "cpu", "--extent", "1", "zeros:1"}),
              HasSubstr("[7]"));
  EXPECT_THAT(output_of({"kjit", "compile", "-", "--target", "cpu"}), HasSubstr("k(View<int> y)"));
  EXPECT_THAT(output_of({"kjit", "emit", "-"}), HasSubstr("__global__"));
  EXPECT_THAT(output_of({"kjit-cache", "why", "-", "--target", "cpu"}), HasSubstr("<stdin>"));
}

using FlagsOnGpu = GpuTest;

TEST_F(FlagsOnGpu, GencodeChoosesWhatRunsAndALaunchWarnsIfItCannot) {
  const auto run_with = [](const std::string& entry) {
    const kjit::Array<int> y = kjit::zeros<int>(1);
    kjit::Module::from_cuda(
        "__global__ void k(int* y) { *y = __CUDA_ARCH__;\n#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n*y += "
        "1;\n#endif\n}",
        {.flags = {entry}})
        .kernel("k")
        .launch(kjit::Grid{}, y);
    return y.to_vector()[0];
  };
  const int own = here().target().architecture() * 10;
  EXPECT_EQ(run_with("-gencode=arch=compute_75,code=compute_75"), 750);
  EXPECT_EQ(run_with(hopper), own == 900 ? 901 : own);
  std::string logged;
  kjit::set_log_sink([&](kjit::LogLevel, std::string_view text) { logged += text; });
  EXPECT_EQ(run_with("-gencode=arch=compute_35,code=sm_35"), own);
  kjit::set_log_sink({});
  EXPECT_THAT(logged, HasSubstr("-gencode is ignored"));
}

}  // namespace
}  // namespace testing_kjit::flags_followed
