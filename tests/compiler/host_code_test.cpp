// Host code in a plain CUDA source is left out, and changes nothing in its kernels.

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "tests/compiler/cuda_source.hpp"

namespace testing_kjit {
namespace {

struct WithHostCode {
  const char* name;
  const char* source;
  /// In the kernel; it must come to 7000.
  const char* value = "7000";
};

using HostCode = testing::TestWithParam<WithHostCode>;

TEST_P(HostCode, IsLeftOut) {
  const CompiledCuda compiled(std::string(GetParam().source) +
                              "\n__global__ void k(int* out, int timer, int name) { *out = (" +
                              GetParam().value +
                              ") + 0 * timer * name; }\nint main() { k<<<1, 1>>>(nullptr, 0, 0); "
                              "return cudaDeviceSynchronize(); }");
  EXPECT_THAT(compiled.kernels(), ElementsAre("k"));
  EXPECT_THAT(compiled.ptx, HasSubstr(", 7000;"));
  EXPECT_THAT(compiled.report.log, Not(HasSubstr("warning")));
}

const std::vector<WithHostCode> with_host_code_cases = {
    {"Launcher",
     "#include <cuda_runtime.h>\n__global__ void k(int*, int, int);\nvoid run(int* x, cudaStream_t "
     "s) { k<<<1, 32, 0, s>>>(x, 0, 0); }"},
    {"StandardLibrary",
     "#include <stdexcept>\n#include <string>\n#include <iostream>\nusing namespace std;\n"
     "struct Shape { int n; static std::string name() { return \"shape\"; } };\n"
     "inline void check(bool ok) { if (!ok) throw std::runtime_error(\"bad\"); }\n"
     "ostream& operator<<(ostream& o, Shape s) { return o << s.n; }\nstring label = \"a\";",
     "Shape{7000}.n"},
    {"UnreadHeaders",
     "#include <torch/extension.h>\n#include \"timer.h\"\nusing namespace at;\nnamespace F = "
     "torch::nn;\nREGISTER(k)\n"
     "torch::Tensor forward(torch::Tensor x) { return x; }\nPYBIND11_MODULE(m, n) { n.def(\"f\", "
     "&forward); }\n"
     "__device__ int widen(at::Half h) { return h; }\n__device__ int widen(int n) { return n + "
     "sizeof(half) - 2; }",
     "widen(7000)"},
    {"NamesThatAKernelHasToo",
     "#include <watch.h>\nStopWatch* timer = make_watch();\nvoid name() { fprintf(stderr, \"x\"); "
     "exit(1); }\nfloat out[4];"},
    {"UnmarkedHelpers",
     "const int base = 3000;\nint twice(int n);\nint twice(int n) { return 2 * n; }\nstruct V { "
     "int x; V(int n) : x{n} {} };\nV operator+(V a, V b) { return a.x + b.x; }",
     "(V(twice(base)) + V(1000)).x"},
    {"VirtualHostMethods",
     "#include <string>\nstruct A { int n; virtual std::string text() const { return \"\"; } };\n"
     "struct B { int n; virtual void show() { fputs(\"b\", stdout); } };\nstruct C : B { void "
     "show() override; };\nvoid C::show() { throw 1; }",
     "6952 + sizeof(A) + sizeof(B) + sizeof(C)"},
    {"HostMembers",
     "#include <vector>\n#include <log.h>\nstruct Buffer {\n int* data; Log *log, *other;\n using "
     "Host = std::vector<int>;\n"
     " Buffer(const Host& h);\n explicit Buffer(int n) { cudaMalloc(&data, n); }\n ~Buffer() { "
     "cudaFree(data); }\n friend class Pool;\n"
     " __device__ static int size();\n};\nBuffer::Buffer(const Host& h) : data(nullptr) {}\nint "
     "Buffer::size() { return 6976; }\n"
     "class Pool { std::vector<Buffer> all; };",
     "Buffer::size() + sizeof(Buffer)"},
    {"Specialisations",
     "#include <string>\n#include <functional>\ntemplate <class T, bool = 2 < sizeof(T)> struct Of "
     "{ static const int n = 1; };\n"
     "template <> struct Of<std::string> { static const int n = 2; };\ntemplate <class T> struct "
     "Of<T*> { static const int n = 7000; };\n"
     "struct Key {};\nnamespace std { template <> struct hash<Key> { size_t operator()(Key) const "
     "{ return std::string().size(); } }; }",
     "Of<Key*>::n"},
    {"UnnamedUses",
     "#include <iostream>\nnamespace n { struct R { __device__ const int* begin() const { return "
     "a; } __device__ const int* end() const { return a + 2; } int a[2]; };\n"
     "__device__ int operator\"\"_k(unsigned long long v) { return 1000 * v; } }\nusing namespace "
     "n;\n"
     "__device__ int sum(R r) { int s = 0; for (int x : r) s += x; return s; }",
     "sum({{3_k, 4_k}})"},
    {"Declarators",
     "#include <stdio.h>\ntypedef struct { int a, b; } Pair, *PairPointer;\nenum { first = 1 << 2, "
     "second };\ntypedef int (*Function)(int);\n"
     "constexpr int table[] = {1, 6995}, zero = 0;\nstatic FILE* logs[2] = {stdout, "
     "stderr};\nvoid (*on_exit_hook)(int) = exit;\n"
     "extern \"C\" { __device__ int (same)(int n) { return n; } }\nauto host_lambda = [](int n) { "
     "return rand() % n; };\n"
     "int guarded() try { return 1; } catch (...) { return 2; }",
     "Function(same)(Pair{second, table[1]}.a) + table[1] + zero"},
    {"GlobalsThatLocalsHide",
     "float length = 1;\nfloat dx = length / 100;\nstruct Config { int n; Config() { n = 1; } } "
     "config;\n"
     "double now() { float table[int(dx)]; return table[0]; }\n"
     "__device__ int step(int dx, Config*) { int a = 1, now = dx; for (int length = 0; length < 1; "
     "++length) now += a; return now; }",
     "step(6999, nullptr)"},
    {"LayoutsThatHostPartsDecide",
     "#include <string>\n#include <vector>\nstruct B { int a; char c; B(const std::string&); "
     "};\nstruct D : B { char d; };\n"
     "struct P { int n; alignas(16) std::vector<int>* host = nullptr; void (*log)(std::string) = "
     "nullptr; float (*data); };\n"
     "#pragma pack(push, 1)\nclass Gone { std::string s;\n#pragma pack(pop)\n};\nstruct After { "
     "char c; int i; };",
     "6936 + sizeof(D) + sizeof(P) + sizeof(After) + (P().host != nullptr)"},
    {"MacrosOfMissingHeaders",
     "#include <catch.hpp>\nBEGIN_NAMESPACE\n__device__ int g(double) { return 1; "
     "}\nTEST_CASE(\"adds\") { REQUIRE(1 == 1); }\nHOST_DEVICE inline int f(int n) { return n; "
     "}\n__device__ int g(int n) { return f(n); }\n"
     "namespace at::native { using namespace at::cuda; }",
     "g(7000)"},
    {"NamesInPragmasAndMacrosThatWereNotExpanded",
     "constexpr int unrolled = 2;\n__device__ int f(int n) {\n#pragma unroll unrolled\nfor (int i "
     "= 0; i < 2; ++i) ++n;\nreturn n; }\n#define f(x) 1\n#define NOTHING",
     "f NOTHING(6998)"},
    {"ALauncherOfItsKernelsName",
     "template <class T> __global__ void add(T*) {}\ntemplate <class T> void add(T* v, int n) { "
     "add<T><<<1, n>>>(v); }\ntemplate void add<int>(int*, int);"},
    {"ContainersInAClass",
     "#include <vector>\nusing namespace std;\nstruct S { S() { all.push_back(1); } ~S(); "
     "vector<vector<int>> all{1}; std::string a, b; std::map<int, pair<int, int>> m; char c; };\n"
     "S::~S() { a.clear(); }\nstruct T : S { char d; };",
     "6856 + sizeof(T)"},
    {"ConstantsMadeOfConstants",
     "const float a = 3500;\nstatic const double b = -a, c = -2 * b;\ninline void __check__(int) { "
     "exit(1); }\n__device__ int same(int n) { return n; }",
     "same(c)"},
    {"MadeByOneMacro",
     "#define BOTH(n) __device__ int get_##n() { return n; } void run_##n() { puts(#n); abort(); "
     "}\nBOTH(7000)",
     "get_7000()"},
    {"HostPragmas",
     "#pragma comment(lib, \"x\")\nvoid loop(int n) {\n#pragma omp parallel for\n#pragma "
     "unroll\nfor (int i = 0; i < n; ++i) rand(); }"},
    {"Thrust",
     "#include <thrust/device_vector.h>\n#include <thrust/sort.h>\nstruct Less { __host__ "
     "__device__ bool operator()(int a, int b) const { return a < b; } };\n"
     "void sort(thrust::device_vector<int>& v) { thrust::sort(v.begin(), v.end(), Less()); }",
     "7000 * Less()(1, 2)"},
};

INSTANTIATE_TEST_SUITE_P(, HostCode, testing::ValuesIn(with_host_code_cases),
                         [](const auto& each) { return each.param.name; });

TEST(HostContainers, HaveTheSizesThatThisHostGivesThem) {
  const std::string source =
      "#include <string>\nusing namespace std;\nstruct S { string a; vector<int> b; list<int> c; "
      "set<int> d; map<int, int> e; "
      "unordered_map<int, int> f; shared_ptr<int> g; function<void(int, int)> h; };\n__global__ "
      "void k(S) {}";
  EXPECT_EQ(CompiledCuda(source).report.kernels.at(0).parameters.at(0).dtype.size(),
            sizeof(std::string) + sizeof(std::vector<int>) + sizeof(std::list<int>) +
                sizeof(std::set<int>) + sizeof(std::map<int, int>) +
                sizeof(std::unordered_map<int, int>) + sizeof(std::shared_ptr<int>) +
                sizeof(std::function<void(int, int)>));
}

TEST(HostVariables, GetAWarningOnlyWhereAKernelUsesThem) {
  const std::string log = CompiledCuda(R"(
    float gain = 1, width = 2;
    const float offset = 3;
    void set_gain(float g) { gain = g; }
    __global__ void k(float* out, float width) { *out = gain * width + offset; })")
                              .report.log;
  EXPECT_THAT(log,
              HasSubstr("kernel.cu:2:11: warning: device code uses the host variable \"gain\""));
  EXPECT_THAT(log, Not(testing::AnyOf(HasSubstr("\"width\""), HasSubstr("\"offset\""))));
}

TEST(UnreadHeaders, AreNamedAndSoIsEachMacroThatTheyMightHaveDefined) {
  const std::string log = CompiledCuda(R"(#include "settings.h"
    #ifndef GUARD_H
    #define GUARD_H
    #endif
    #ifndef TILE
    #define TILE 16
    #endif
    #if WIDE || defined(_WIN32)
    #endif
    __global__ void k() {}
    int main() {})")
                              .report.log;
  EXPECT_THAT(
      log, AllOf(HasSubstr("kernel.cu:1:1: note: settings.h was not found"),
                 HasSubstr("warning: TILE is taken as undefined"), HasSubstr("warning: WIDE is")));
  EXPECT_THAT(log, Not(testing::AnyOf(HasSubstr("GUARD_H is"), HasSubstr("_WIN32 is"))));
}

TEST(UnreadHeaders, AreAnErrorWhereThereIsNoHostCode) {
  EXPECT_THAT(refusal_of_cuda("#include \"settings.h\"\n__global__ void k() {}"),
              HasSubstr("cannot open source file \"settings.h\""));
}

TEST(UnreadHeaders, CauseAMissOnceTheyAppear) {
  const FreshCache cache;
  const Scratch folder;
  const std::string file =
      folder.write("k.cu", "#include \"later.h\"\n__global__ void k() {}\nint main() {}");
  EXPECT_EQ(kjit::Module::from_file(file).compile(sm_90).kernels.size(), 1U);
  folder.write("later.h", "__global__ void other() {}");
  EXPECT_EQ(kjit::Module::from_file(file).compile(sm_90).kernels.size(), 2U);
}

TEST(WhatIsLeftOut, IsNamedWithItsCauseWhenAKernelNeedsIt) {
  EXPECT_THAT(
      refusal_of_cuda("#include <vector>\nstruct P { flaot x; };\n__global__ void k(P) {}"),
      testing::StartsWith(
          "kernel.cu:2:12: error: \"flaot\" is undefined in device code, so \"P\" was left out"));
  EXPECT_THAT(refusal_of_cuda("#include <vector>\nint roll() { return rand(); }\n__global__ void "
                              "k(int* y) { *y = roll(); }"),
              testing::StartsWith("kernel.cu:2:21: error: \"rand\" is undefined in device code"));
}

TEST(WhatIsLeftOut, IsNeverAKernelNorAMistakeInTheSourcesDeviceCode) {
  EXPECT_THAT(refusal_of_cuda("int n = 3\n__global__ void k() {};\nint main() {}"),
              HasSubstr("kernel.cu:2"));
  EXPECT_THAT(refusal_of_cuda("__device__ int unused() { return nope; }\nint main() {}"),
              HasSubstr("\"nope\" is undefined"));
  EXPECT_THAT(refusal_of_cuda("void run() { {\n__global__ void k() {}\n}"), HasSubstr("error"));
}

TEST(WhatIsLeftOut, IsNeverReplacedByANamesakeInSilence) {
  EXPECT_THAT(refusal_of_cuda(
                  "#include <string>\ntemplate <class T> struct Of { static const int n = 1; };\n"
                  "template <> struct Of<float> { static const int n = 2; std::ofstream log; "
                  "};\n__global__ void k(int* y) { *y = Of<float>::n; }"),
              HasSubstr("so \"Of\" was left out"));
  EXPECT_THAT(CompiledCuda("#include <real.h>\n__device__ int f(double) { return 1; }\n__device__ "
                           "int f(real_t) { return 2; }\n"
                           "__global__ void k(int* y) { *y = f(1.0f); }\nint main() {}")
                  .report.log,
              HasSubstr("kernel.cu:3:18: warning: this declaration is left out"));
}

TEST(WhatIsLeftOut, HidesNoFailedAssertionAndNoMisspelledKernel) {
  EXPECT_THAT(refusal_of_cuda("constexpr int warp = 32;\nstatic_assert(100 % warp == 0, \"whole "
                              "warps\");\nint main() {}"),
              HasSubstr("whole warps"));
  EXPECT_THAT(refusal_of_cuda("__globl__ void k() {}\nint main() {}"), HasSubstr("kernel.cu:1"));
}

TEST(HostLaunches, AreOfferedWhenThereIsNoKernel) {
  const CompiledCuda compiled(
      "template <class T, int N> __global__ void k(T*) {}\nvoid run() { k<unsigned char, 4><<<1, "
      "1>>>(nullptr); }");
  EXPECT_THAT(compiled.report.log, HasSubstr("its host code launches k<unsigned char, 4>;"));
}

TEST(HostFunctions, ThatOnlyTakeAKernelsAddressInstantiateIt) {
  EXPECT_THAT(
      CompiledCuda(
          "#include <vector>\nnamespace n { template <int> __global__ void k(int*) {} }\nusing "
          "namespace n;\n"
          "static void make() { [[maybe_unused]] auto p = reinterpret_cast<void*>(&k<3>); }")
          .kernels(),
      ElementsAre("n::k<3>"));
}

TEST(HostCodeInALibrary, LeavesItsDeviceFunctionsToLinkWith) {
  const auto library = kjit::Module::from_cuda(
      "#include \"bump.h\"\nint main() {}",
      {.headers = {{"bump.h", "__device__ int bump(int x) { return x + 1; }"}}});
  const auto user = kjit::Module::from_cuda(
      "__device__ int bump(int); __global__ void k(int* y) { *y = bump(*y); }");
  EXPECT_EQ(kjit::Module::link({user, library}).compile(sm_90).kernels.size(), 1U);
}

}  // namespace
}  // namespace testing_kjit
