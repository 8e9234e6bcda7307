// The two readings of plain CUDA.

#include <nlohmann/json.hpp>

#include "tests/compiler/cuda_source.hpp"

namespace testing_kjit {
namespace {

using kjit::Reading;

constexpr const char* by_compiler = R"(
#ifdef __NVCC__
#define WIDTH 7016
#else
#define WIDTH 7032
#endif
extern "C" __global__ void k(int* out) { *out = WIDTH; }
)";

TEST(Readings, WhatBareNvrtcTakesKeepsItsMeaningWhateverIsDeadOrAComment) {
  for (const char* more :
       {"", "#if 0\n__global__ void old(int*) {}\n#endif", "// int main() { k<<<1, 1>>>(); }"}) {
    const CompiledCuda compiled(std::string(by_compiler) + more);
    EXPECT_THAT(compiled.ptx, HasSubstr("7032"));
    EXPECT_EQ(compiled.report.reading, Reading::nvrtc);
    EXPECT_EQ(compiled.report.log, "");
  }
}

TEST(Readings, AnyOtherSourceIsReadAsNvccDoesAndTheLogSaysWhy) {
  for (const char* more : {"int main() {}", "__device__ float pi = M_PI;", "__device__ uint n;"}) {
    const CompiledCuda compiled(std::string(by_compiler) + more);
    EXPECT_THAT(compiled.ptx, HasSubstr("7016"));
    EXPECT_EQ(compiled.report.reading, Reading::nvcc);
    EXPECT_EQ(compiled.report.log,
              "kernel.cu: note: read as nvcc reads it, since NVRTC alone stops at kernel.cu:8\n");
  }
}

TEST(Readings, AnOptionFixesTheReading) {
  EXPECT_THAT(CompiledCuda(by_compiler, {.reading = Reading::nvcc}).ptx, HasSubstr("7016"));
  EXPECT_THAT(refusal_of_cuda("__device__ float pi = M_PI;", {.reading = Reading::nvrtc}),
              HasSubstr("\"M_PI\" is undefined"));
}

TEST(Readings, TheToolsNameTheReading) {
  const FreshCache cache;
  const Scratch folder;
  const std::string file = folder.write("k.cu", by_compiler);
  const auto json_of = [](const Words& command) { return nlohmann::json::parse(run(command).out); };
  EXPECT_EQ(json_of({built("bin/kjit"), "compile", file, "--json", "--reading", "nvcc"})["reading"],
            "nvcc");
  const std::string key = kjit::Cache().list().at(0).key;
  EXPECT_EQ(json_of({built("bin/kjit-cache"), "show", key, "--json"})["reading"], "nvcc");
  EXPECT_THAT(run({built("bin/kjit-cache"), "show", key}).out,
              testing::ContainsRegex("reading +nvcc"));
  EXPECT_EQ(json_of({built("bin/kjit"), "compile", file, "--json"})["reading"], "nvrtc");
}

TEST(Readings, TheSecondHasNvccsMacros) {
  EXPECT_THAT(CompiledCuda(R"(
    #if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ || !defined(__GNUC__) || !defined(__linux__) || defined(__clang__)
    #error the host
    #endif
    #if defined(__CUDACC_RTC__) || __CUDA_ARCH__ != 900 || CUDART_VERSION < 12000 || __cplusplus != 201703L
    #error the compiler
    #endif
    #if !defined(M_PI) || !defined(INT_MAX) || defined(FLT_MAX) || !defined(cudaStreamNonBlocking)
    #error the implicit headers
    #endif
    __global__ void k(float* y) { *y = FLT_MAX; }
    int main() {})")
                  .kernels(),
              ElementsAre("k"));
}

TEST(Readings, ASourceForNvrtcAloneMayStillUseWhatNvccSupplies) {
  EXPECT_THAT(
      CompiledCuda("#ifdef __CUDACC_RTC__\n__global__ void k(float* y) { *y = M_PI; }\n#endif")
          .kernels(),
      ElementsAre("k"));
  EXPECT_THAT(CompiledCuda("#ifdef __CUDACC_RTC__\ntypedef float Real;\n#endif\n__global__ void "
                           "k(Real* y) { *y = M_PI; }")
                  .kernels(),
              ElementsAre("k"));
}

TEST(Readings, WhenBothFailTheUsersOwnErrorIsShown) {
  const std::string typo = "\n__global__ void k(int* out) { *outt = 1; }";
  for (const char* head :
       {"#ifdef __NVCC__\n#include <host_side_logging.h>\n#endif", "\n\n#include <vector>",
        "\n\nint main() {}", "\n\n__device__ float pi = M_PI;"}) {
    EXPECT_THAT(
        refusal_of_cuda(head + typo),
        HasSubstr("kernel.cu:4:32: error: identifier \"outt\" is undefined\n    4 | __global__"));
    EXPECT_THAT(refusal_of_cuda(head + typo),
                Not(testing::AnyOf(HasSubstr("M_PI\""), HasSubstr("host function"))));
  }
  EXPECT_THAT(refusal_of_cuda("#ifdef __NVCC__\n#error not for nvcc\n#endif" + typo),
              HasSubstr("outt"));
}

TEST(Readings, NoWarningOfTheUsersIsSilenced) {
  const std::string log = CompiledCuda(R"(
    #define A 1
    #define A 2
    #warning mine
    __global__ void k(int* p) { int idle; dim3 d = {*p, 1, 1}; *p = d.x * M_PI; })")
                              .report.log;
  EXPECT_THAT(log, AllOf(HasSubstr("kernel.cu:3:13: warning: incompatible redefinition"),
                         HasSubstr("warning: mine"),
                         HasSubstr("kernel.cu:5:37: warning: variable \"idle\""),
                         HasSubstr("warning: invalid narrowing")));
}

TEST(Readings, KjitsHeadersYieldToTheSourcesOwnNamesInBoth) {
  const std::string source = R"(
    #include <math.h>
    #include <stdint.h>
    #include <limits>
    enum Category { FP_NAN = 7100, FP_ZERO };
    typedef long long int64_t;
    __device__ int float_t;
    namespace std { template <class T> struct numeric_limits { static const int digits = 20; }; }
    __global__ void k(std::int64_t* out) { const int M_E = 300; *out = FP_ZERO + M_E + std::numeric_limits<int>::digits; })";
  for (const Reading reading : {Reading::nvrtc, Reading::nvcc}) {
    const CompiledCuda compiled(source, {.reading = reading});
    EXPECT_THAT(compiled.ptx, HasSubstr("7421"));
    EXPECT_EQ(compiled.report.kernels.at(0).parameters.at(0).type, "long long*");
  }
}

TEST(Readings, MacrosMeanTheSameInTheSecond) {
  const CompiledCuda compiled(
      R"cu(
    constexpr int again = 7000;
    #define again again + 1
    #define TEXT(x) #x
    #define UNROLLED _Pragma("unroll")
    #define MINUS -
    #pragma pack(push, ONE)
    struct Packed { char c; int i; };
    #pragma pack(pop)
    template <int N> __global__ void k(int* y) {
      static_assert(sizeof(Packed) == 5 && sizeof(TEXT(a + b)) == 6 && sizeof(R"(
)") == 2 && __LINE__ == 12);
      UNROLLED for (int i = 0; i < 2; ++i) y[i] = again -MINUS N;
      assert(y != NULL);
    }
    int main() {})cu",
      {.defines = {{"COUNT", "20"}, {"ONE", "1"}}, .name_expressions = {"k<COUNT>"}});
  EXPECT_THAT(compiled.ptx, HasSubstr("7021"));
}

TEST(Readings, KjitsAdditionsComeBeforeTheUsersPreInclude) {
  for (const char* first : {"__device__ int value() { return GIVEN; }",
                            "__device__ uint value() { return GIVEN + int(M_PI) - 3; }"}) {
    EXPECT_THAT(CompiledCuda("__global__ void k(int* y) { *y = value(); }",
                             {.defines = {{"GIVEN", "7200"}},
                              .headers = {{"first.h", first}},
                              .flags = {"--pre-include=first.h"}})
                    .ptx,
                HasSubstr("7200"));
  }
}

TEST(Readings, Cxx03IsCompiledAsThat) {
  const CompiledCuda compiled(
      "__global__ void k(float* y) { int constexpr = __cplusplus; *(int*)y = constexpr; }",
      {.flags = {"-std=c++03"}});
  EXPECT_THAT(compiled.ptx, HasSubstr("199711"));
  EXPECT_EQ(compiled.report.kernels.at(0).declaration(), "k(float*)");
}

TEST(Readings, TheHostsOwnIncludeFolderDoesNotHideKjitsHeaders) {
  EXPECT_EQ(CompiledCuda("#include <stdint.h>\n__global__ void k(uint32_t*) {}",
                         {.include_dirs = {"/usr/include"}})
                .report.reading,
            Reading::nvrtc);
}

TEST(Readings, APathMayHoldAQuoteWithLineInformation) {
  const Scratch folder;
  folder.write("a\"b/h.h", "__device__ int one() { return 1; }");
  for (const char* more : {"", "int main() {}"}) {
    const std::string file = folder.write(
        "a\"b/k.cu",
        std::string("#include \"h.h\"\n__global__ void k(int* y) { *y = one(); }\n") + more);
    kjit::Module::from_file(file, {.line_info = true}).save(folder / "k.cubin", {sm_90});
    EXPECT_THAT(read_file(folder / "k.cubin"), AllOf(HasSubstr(".debug_line"), HasSubstr("k.cu")));
  }
}

TEST(Readings, ADependentLaunchsCallsNeedNoOption) {
  EXPECT_THAT(
      CompiledCuda("__global__ void k() { cudaGridDependencySynchronize(); "
                   "cudaTriggerProgrammaticLaunchCompletion(); }")
          .ptx,
      AllOf(HasSubstr("griddepcontrol.wait"), HasSubstr("griddepcontrol.launch_dependents")));
}

TEST(Readings, AFailureSaysWhichFlagIsMissing) {
  EXPECT_THAT(refusal_of_cuda(
                  "__global__ void child() {}\n__global__ void parent() { child<<<1, 1>>>(); }"),
              HasSubstr("-rdc=true"));
  EXPECT_THAT(
      refusal_of_cuda("__global__ void k() { asm volatile(\"wgmma.fence.sync.aligned;\"); }"),
      HasSubstr("-arch=sm_90a"));
}

TEST(Readings, ATypesNameMayBeOfAnyLength) {
  std::string source =
      "template <int> struct Tile {};\ntemplate <class... T> struct Params { float* out; };\nusing "
      "P = Params<int";
  for (int i = 0; i < 300; ++i) source += ", Tile<" + std::to_string(i) + '>';
  source +=
      ">;\nextern \"C\" __global__ void k(P p) { *p.out = 1; }\ntemplate <class T> __global__ void "
      "of(T) {}";
  const kjit::CompileReport report = CompiledCuda(source, {.name_expressions = {"of<P>"}}).report;
  for (const kjit::Signature& kernel : report.kernels)
    EXPECT_THAT(kernel.parameters.at(0).type, testing::EndsWith("Tile<299>>"));
  EXPECT_EQ(report.kernels.size(), 2U);
}

TEST(Nvcc, TakesLongNamesToo) {
  std::string source =
      "template <int> struct Tile {};\ntemplate <class... T> struct Params {};\nusing P = "
      "Params<int";
  for (int i = 0; i < 300; ++i) source += ", Tile<" + std::to_string(i) + '>';
  const CompiledCuda compiled(
      source + ">;\n__device__ int n;\ntemplate <class T> __global__ void of(T) {}",
      {.name_expressions = {"of<P>"}, .backend = kjit::Backend::nvcc});
  EXPECT_THAT(compiled.kernels(), ElementsAre("of<P>"));
}

}  // namespace
}  // namespace testing_kjit
