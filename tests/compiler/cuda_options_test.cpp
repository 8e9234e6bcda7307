// Flags, name expressions and the nvcc back end.

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

std::string ptx_of(const std::string& source, const kjit::CompileOptions& options) {
  const Scratch folder;
  kjit::Module::from_cuda(source, options).save(folder / "k.ptx", {sm_90});
  return read_file(folder / "k.ptx");
}

TEST(Flags, EverySpellingIsOneKey) {
  const FreshCache cache;
  const Scratch folder;
  folder.write("h.h", "static_assert(A == 1 && __cplusplus == 201402L, \"\");");
  const std::string dir = folder.path();
  const auto builds = [](const Words& flags) {
    return kjit::Module::from_cuda("#include <h.h>\n__global__ void k() {}", {.flags = flags})
        .compile(sm_90)
        .compiled;
  };
  EXPECT_EQ(
      builds({"-DA", "-I" + dir, "-std=c++14", "-use_fast_math", "-maxrregcount=32", "-lineinfo"}),
      1);
  EXPECT_EQ(builds({"--define-macro=A=1", "--include-path=" + dir, "--std=c++14", "--use_fast_math",
                    "--maxrregcount=32", "--generate-line-info"}),
            0);
  EXPECT_EQ(
      builds({"-D", "A", "-DB", "-U B", "-I", dir, "-O3", "-std c++14", "-Xcompiler", "-fPIC",
              "-use_fast_math", "--maxrregcount", "32", "-lineinfo", "--expt-relaxed-constexpr"}),
      0);
  EXPECT_REFUSED(ArgumentError, "needs a value", builds({"-I"}));
  EXPECT_REFUSED(ArgumentError, "stale", builds({"--pch"}));
}

TEST(Flags, ReachTheCompiler) {
  const std::string source = "__global__ void k(float* y) { y[0] = y[1] * y[2] + y[3]; }";
  EXPECT_THAT(ptx_of(source, {}), HasSubstr("fma."));
  EXPECT_THAT(ptx_of(source, {.flags = {"--fmad=false"}}), Not(HasSubstr("fma.")));
  EXPECT_THAT(ptx_of(source, {.flags = {"-G"}}), HasSubstr(", debug"));
}

TEST(Flags, AnArchitectureHoldsForATargetAsForAGpu) {
  const auto module = kjit::Module::from_cuda(
      "#ifndef __CUDA_ARCH_FEAT_SM90_ALL\n#error plain\n#endif", {.flags = {"-arch=sm_90a"}});
  EXPECT_EQ(module.compile(sm_90).log, "");
  EXPECT_REFUSED(LoadError, "does not run on compute capability 8.0",
                 module.compile(kjit::Target("sm_80")));
}

TEST(CudaLog, HoldsWarningsOnAHitAndTheTextOfAnError) {
  const FreshCache cache;
  for (const int builds : {1, 0}) {
    const kjit::CompileReport report =
        kjit::Module::from_cuda("#include \"./a.h\"",
                                {.headers = {{"a.h", "__global__ void k() { int idle; }"}}})
            .compile(sm_90);
    EXPECT_EQ(report.compiled, builds);
    EXPECT_THAT(report.log, HasSubstr("a.h:1:27: warning: variable \"idle\""));
  }
  EXPECT_REFUSED(CompileError, "set PRECISION first",
                 kjit::Module::from_cuda("#error set PRECISION first").compile(sm_90));
}

constexpr const char* with_host_code = R"(
#include <vector>
#include "value.h"
template <class T, int N> __global__ void add(T* y) { *y += N + VALUE; }
extern "C" __global__ void clear(int* y) { *y = 0; }
void run(int* y) { std::vector<int> unused(1); clear<<<1, 1>>>(y); }
)";

TEST(CudaLog, SaysThatHostCodeIsLeftOutAndWhatToDoAboutTextureReferences) {
  for (const char* source : {with_host_code, "int main() {}"}) {
    EXPECT_THAT(kjit::Module::from_cuda(source, {.headers = {{"value.h", "#define VALUE 1"}}})
                    .compile(sm_90)
                    .log,
                HasSubstr("read as nvcc reads it"));
  }
  EXPECT_REFUSED(CompileError, "cudaTextureObject_t",
                 kjit::Module::from_cuda("texture<float, 2> image;").compile(sm_90));
}

TEST(CudaFiles, MayHaveAMarkAnyLineEndsAndAnyPath) {
  const FreshCache cache;
  const Scratch folder;
  folder.write("é dir/a b.h", "\xef\xbb\xbf// one\r__global__ void from_header() {}\r\n");
  const std::string file = folder.write(
      "é dir/k ö.cu", "\xef\xbb\xbf#include \"a b.h\"\r\n\r\n#ifdef BAD\r\nnope x;\r\n#endif");
  EXPECT_EQ(kjit::Module::from_file(file).compile(sm_90).kernels.at(0).name, "from_header");
  EXPECT_EQ(kjit::Module::from_file(file).compile(sm_90).compiled, 0);
  EXPECT_REFUSED(CompileError, file + ":4:1: error",
                 kjit::Module::from_file(file, {.flags = {"-DBAD"}}).compile(sm_90));
}

constexpr const char* templates = R"(
using Real = float;
template <class T, int N> __global__ void put(T* y) { *y = N; }
__global__ void twin(int*) {}
__global__ void twin(float*) {}
)";

TEST(NameExpressions, MatchInAnySpellingAndCompileOnDemand) {
  const FreshCache cache;
  const auto module = kjit::Module::from_cuda(templates, {.name_expressions = {"put<float,4>"}});
  module.compile(sm_90);
  EXPECT_EQ(module.kernel("put< float, 4 >").parameters().at(0).type, "float*");
  EXPECT_EQ(kjit::Cache().list().size(), 1U);
  EXPECT_EQ(module.kernel("put<Real, 2 + 2>").parameters().at(0).type, "float*");
  EXPECT_EQ(module.kernel("put<char, 1>").parameters().at(0).type, "char*");
  EXPECT_REFUSED(ArgumentError, "its kernels are put<float, 4>", module.kernel("putt<int, 1>"));
  EXPECT_REFUSED(ArgumentError, "name one by its symbol: _Z4twinPf, _Z4twinPi",
                 module.kernel("twin"));
  EXPECT_EQ(module.kernel("_Z4twinPi").parameters().at(0).type, "int*");
}

TEST(NameExpressions, ThatWouldSplitAVariableMustBeDeclared) {
  const auto module = kjit::Module::from_cuda(
      "__device__ int total; template <int N> __global__ void add() { total += N; }",
      {.name_expressions = {"add<2>"}});
  module.compile(sm_90);
  EXPECT_THAT(module.kernel("add<1 + 1>").parameters(), IsEmpty());
  EXPECT_REFUSED(ArgumentError, "its own copy of the variable 'total'; declare it",
                 module.kernel("add<3>"));
}

TEST(NameExpressions, AreBuiltFromTypesAndValues) {
  EXPECT_EQ(kjit::name_expression<float>("predict", 4, -2L, true), "predict<float, 4, -2L, true>");
  EXPECT_EQ(kjit::name_expression("k", kjit::type<const long long*>, kjit::dtype_of<kjit::half>(),
                                  "Mine", kjit::type<std::complex<double>>),
            "k<long long const*, __half, Mine, std::complex<double>>");
}

/// Each name here would run a command, or break one, if it reached a shell.
kjit::CompileOptions awkward_nvcc_options(const Scratch& folder, int value) {
  folder.write("a $(touch ran) `b` 'c'/value.h",
               "#define VALUE (" + std::to_string(value) + " + sizeof(TEXT))");
  return {.defines = {{"TEXT", "\"$(touch " + folder / "ran" + ")\"[0]"}},
          .include_dirs = {folder / "a $(touch ran) `b` 'c'"},
          .flags = {"-O3", "--use_fast_math"},
          .name_expressions = {"add<int, 10>"},
          .backend = kjit::Backend::nvcc};
}

TEST(Nvcc, TakesHostCodeKeepsTextFromTheShellAndIsCachedByPreprocessedText) {
  const FreshCache cache;
  const Scratch folder;
  const auto compile = [&](const std::string& more, int value) {
    return kjit::Module::from_cuda(with_host_code + more, awkward_nvcc_options(folder, value))
        .compile(sm_90);
  };
  const kjit::CompileReport first = compile("", 1);
  ASSERT_EQ(first.kernels.size(), 2U);
  EXPECT_EQ(std::tuple(first.kernels[0].name, first.kernels[1].name,
                       first.kernels[1].parameters.at(0).type),
            std::tuple("add<int, 10>", "clear", "int*"));
  EXPECT_EQ(compile("// A comment.", 1).compiled, 0);
  EXPECT_EQ(compile("", 2).compiled, 1);
  EXPECT_FALSE(std::filesystem::exists(folder / "ran"));
  EXPECT_REFUSED(CompileError, "kernel.cu:7:1: error", compile("nope x;", 1));
  EXPECT_REFUSED(ArgumentError, "through a shell",
                 kjit::Module::from_cuda(
                     "", {.flags = {"-maxrregcount=$(id)"}, .backend = kjit::Backend::nvcc}));
}

using CudaOptionsOnGpu = CudaTest;

TEST_F(CudaOptionsOnGpu, NvccsKernelsRun) {
  const Scratch folder;
  const auto module = kjit::Module::from_cuda(with_host_code, awkward_nvcc_options(folder, 100));
  const kjit::Array<int> y = kjit::full<int>(1, 5);
  module.kernel("clear").launch(kjit::Grid{}, y);
  module.kernel("add<int,10>").launch(kjit::Grid{}, y);
  EXPECT_THAT(y.to_vector(), ElementsAre(111));
}

TEST_F(CudaOptionsOnGpu, AChosenArchitectureIsUsed) {
  const std::string own = here().target().name();
  const kjit::Array<int> y = kjit::zeros<int>(1);
  const auto run_for = [&](const std::string& target) {
    kjit::Module::from_cuda("__global__ void k(int* y) { *y = __CUDA_ARCH__; }",
                            {.flags = {"--gpu-architecture=" + target}})
        .kernel("k")
        .launch(kjit::Grid{}, y);
    return y.to_vector()[0];
  };
  EXPECT_EQ(run_for("compute_75"), 750);
  if (here().compute_capability().major >= 9) {
    EXPECT_EQ(run_for(own + 'a'), here().target().architecture() * 10);
  }
}

TEST_F(CudaOptionsOnGpu, AnInstantiationOnDemandRunsAndAStructGoesByValue) {
  struct Matrix {
    std::array<std::array<double, 4>, 4> m;
  } matrix{};
  matrix.m[3][2] = 7;
  const kjit::Array<double> y = kjit::zeros<double>(1);
  kjit::Module::from_cuda(
      "template <class T> struct M { T m[4][4]; }; template <class T, int R> __global__ void "
      "at(M<T> a, T* y) { *y = a.m[R][2]; }")
      .kernel(kjit::name_expression<double>("at", 3))
      .launch(kjit::Grid{}, matrix, y);
  EXPECT_THAT(y.to_vector(), ElementsAre(7));
}

}  // namespace
}  // namespace testing_kjit
