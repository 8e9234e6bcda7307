// Name expressions of plain CUDA, and the binaries that they end up in.

#include "tests/compiler/cuda_source.hpp"

namespace testing_kjit {
namespace {

constexpr const char* put_source =
    "template <int N> __global__ void put(int* y) { *y = N; }\n__global__ void plain() {}\n";

Words puts_up_to(int count) {
  Words names;
  for (int i = 0; i < count; ++i) names.push_back(kjit::name_expression("put", i));
  return names;
}

std::string type_taken_by(const kjit::Module& module, const std::string& kernel) {
  return module.kernel(kernel).parameters().at(0).type;
}

TEST(Instantiations, CompileOnDemandBesideConstants) {
  const auto module = kjit::Module::from_cuda(R"(
    #include <cooperative_groups.h>
    constexpr int tile = 16;
    __device__ const float table[2] = {1, 2};
    template <class T> struct Traits { static constexpr int size = sizeof(T); };
    template <class T> __global__ void put(T* y) { static const int own[2] = {3, 4}; *y = tile + table[int(*y)] + own[int(*y)] + Traits<T>::size; })");
  module.compile(sm_90);
  EXPECT_EQ(type_taken_by(module, "put<float>"), "float*");
}

TEST(Instantiations, MustBeDeclaredBesideAnyMutableVariable) {
  for (const char* source :
       {"template <class T> __global__ void add() { static int total; ++total; }",
        "template <class T> __device__ T total; template <class T> __global__ void add() { "
        "++total<T>; }",
        "__constant__ const int* total; template <class T> __global__ void add() { if (*total) "
        "__trap(); }"}) {
    const auto module = kjit::Module::from_cuda(source);
    module.compile(sm_90);
    EXPECT_REFUSED(ArgumentError, "total", module.kernel("add<int>"));
  }
}

TEST(Instantiations, KeepTheReadingOfTheirModule) {
  const auto module = kjit::Module::from_cuda(
      "#ifdef __NVCC__\ntypedef char Mark;\n#else\ntypedef int Mark;\n#endif\ntemplate <class T> "
      "__global__ void k(Mark*) {}");
  module.compile(sm_90);
  EXPECT_EQ(type_taken_by(module, "k<uint32_t>"), "int*");
}

TEST(Instantiations, KeepAValuesType) {
  const auto module =
      kjit::Module::from_cuda("template <auto V> __global__ void k(decltype(V)* y) { *y = V; }",
                              {.name_expressions = {"k<3>"}});
  module.compile(sm_90);
  EXPECT_EQ(type_taken_by(module, "k<3L>"), "long*");
  EXPECT_EQ(type_taken_by(module, kjit::name_expression("k", 4U)), "unsigned int*");
  EXPECT_EQ(type_taken_by(module, kjit::name_expression("k", short{-4})), "short*");
  EXPECT_EQ(type_taken_by(module, kjit::name_expression("k", std::numeric_limits<int>::min())),
            "int*");
}

TEST(Instantiations, AreNamedByAnyExpressionThatNvrtcTakes) {
  const CompiledCuda compiled(
      R"(
    #include <cupy/complex.cuh>
    template <char C> __global__ void split() {}
    template <class T> __global__ void of(T*) {}
    __global__ void twin(int*) {}
    __global__ void twin(float*) {}
    template <class T> __constant__ T gain = 2;)",
      {.name_expressions = {"split<'\\n'>", "split<';'>", "split<sizeof(\"a) b\")>", "split<1'0>",
                            "(void(*)(float*))twin", "&gain<float>",
                            kjit::name_expression<std::complex<float>>("of")}});
  EXPECT_THAT(compiled.kernels(),
              ElementsAre("split<'\\n'>", "split<';'>", "split<sizeof(\"a) b\")>", "split<10>",
                          "(void(*)(float*))twin", "of<std::complex<float>>", "twin"));
  EXPECT_THAT(compiled.ptx, HasSubstr("_Z4gainIfE"));
  for (const char* name : {"k<'a>", "k<\"\n\">", "k<R\"(\">", "k; int x"})
    EXPECT_REFUSED(ArgumentError, "is not a kernel's name",
                   kjit::Module::from_cuda("", {.name_expressions = {name}}));
}

SCENARIO(instantiate_many) {
  const auto compile = [](const std::string& source, int count) {
    const kjit::CompileReport report =
        kjit::Module::from_cuda(source, {.name_expressions = puts_up_to(count)}).compile(sm_90);
    EXPECT_EQ(std::ssize(report.kernels), count + 1);
    return std::pair(report.compiled, report.cached);
  };
  EXPECT_EQ(compile(put_source, 12), std::pair(3, 0));
  EXPECT_EQ(compile(put_source, 12), std::pair(0, 3));
  EXPECT_EQ(compile(put_source, 13), std::pair(1, 3));
  const std::string newest = kjit::Cache().list().at(0).key;
  EXPECT_THAT(kjit::Cache().show(newest).options, ElementsAre("--kernel put<12>"));

  const std::string with_state = std::string(put_source) + "__device__ int total;";
  EXPECT_EQ(compile(with_state, 12), std::pair(1, 0));
  EXPECT_EQ(compile(with_state, 12), std::pair(0, 1));
  EXPECT_EQ(compile(with_state, 13), std::pair(1, 0));

  const Scratch folder;
  const auto module = kjit::Module::from_cuda(put_source, {.name_expressions = puts_up_to(13)});
  for (const char* file : {"all.kjb", "all.cubin"}) {
    module.save(folder / file, {sm_90});
    EXPECT_EQ(kjit::Module::from_file(folder / file).compile(sm_90).kernels.size(), 14U);
  }
  return testing::Test::HasFailure() ? 1 : 0;
}

TEST(Instantiations, CompileSideBySideAndOneMoreCompilesAlone) {
  const FreshCache cache;
  const Finished finished = run(scenario("instantiate_many"), {{"KJIT_WORKERS", "3"}});
  EXPECT_EQ(finished.status, 0) << finished.out;
}

using InstantiationsOnGpu = CudaTest;

TEST_F(InstantiationsOnGpu, RunFromAllTheirBinariesAndFromABundle) {
  const Scratch folder;
  const auto module = kjit::Module::from_cuda(put_source, {.name_expressions = puts_up_to(16)});
  module.save(folder / "all.kjb", {stands_in() ? kjit::Target("compute_80") : here().target()});
  const kjit::Array<int> y = kjit::zeros<int>(1);
  for (const kjit::Module& each : {module, kjit::Module::from_file(folder / "all.kjb")}) {
    each.load();
    for (int i = 0; i < 16; ++i) {
      each.kernel(kjit::name_expression("put", i)).launch(kjit::Grid{}, y);
      EXPECT_THAT(y.to_vector(), ElementsAre(i));
    }
  }
}

TEST_F(InstantiationsOnGpu, AVariablesTypeIsCheckedWhereverItComesFrom) {
  const Scratch folder;
  const std::string source = R"(
    __constant__ float gain = 1;
    namespace n { __device__ int counts[2][2]; }
    __managed__ double total;
    struct Pair { float a, b; };
    __device__ Pair pair;
    template <class T> __device__ T bias = 2;
    __global__ void k(float* y) { *y = gain + bias<float>; })";
  const auto module = kjit::Module::from_cuda(source, {.name_expressions = {"&bias<float>"}});
  module.save(folder / "k.kjb", {stands_in() ? kjit::Target("compute_80") : here().target()});
  for (const kjit::Module& each : {module, kjit::Module::from_file(folder / "k.kjb"),
                                   stands_in() ? module : kjit::Module::link({module})}) {
    EXPECT_REFUSED(ArgumentError, "the variable 'gain' holds float, not int",
                   each.global<int>("gain"));
    EXPECT_REFUSED(ArgumentError, "holds int, not float", each.global<float>("n::counts"));
    EXPECT_REFUSED(ArgumentError, "holds double, not long", each.global<long>("total"));
    EXPECT_REFUSED(ArgumentError, "holds float, not int", each.global<int>("bias<float>"));
    EXPECT_EQ(each.global<float>("pair").size(), 2);
    each.global<float>("bias< float >").fill(5);
    const kjit::Array<float> y = kjit::zeros<float>(1);
    each.kernel("k").launch(kjit::Grid{}, y);
    EXPECT_THAT(y.to_vector(), ElementsAre(6));
  }
}

}  // namespace
}  // namespace testing_kjit
