#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

using PlainCudaRun = CudaTest;

constexpr const char* scale_source = R"(
template <class T>
__global__ void scale(T* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] *= FACTOR;
}
extern "C" __global__ void __launch_bounds__(64) iota(unsigned* y) { y[threadIdx.x] = threadIdx.x; }
)";

kjit::Module scale_module() {
  return kjit::Module::from_cuda(
      scale_source, {.defines = {{"FACTOR", "3"}}, .name_expressions = {"scale< float >"}});
}

/// Each kernel as `name(type, type)`.
Words declarations(const kjit::Module& module) {
  Words all;
  for (const kjit::Signature& kernel : module.compile(kjit::Target("sm_90")).kernels) {
    std::string text = kernel.name + '(';
    for (const kjit::Parameter& each : kernel.parameters)
      text += (text.ends_with('(') ? "" : ", ") + each.type;
    all.push_back(text + ')');
  }
  return all;
}

TEST(PlainCuda, ReportsTheParametersOfEveryKernel) {
  EXPECT_THAT(declarations(scale_module()),
              ElementsAre("scale<float>(float*, int)", "iota(unsigned int*)"));
}

TEST(PlainCuda, FindsKernelsBehindMacrosAndSkipsDisabledOnes) {
  EXPECT_THAT(declarations(kjit::Module::from_cuda(R"(
    #define KERNEL(name, T) extern "C" __global__ void name##_##T(const T* x) {}
    KERNEL(sum, double)
    #if 0
    __global__ void disabled() {}
    #endif
    namespace ns { __global__ void inner(char) {} })")),
              testing::UnorderedElementsAre("sum_double(const double*)", "ns::inner(char)"));
}

TEST(PlainCuda, AnErrorHasTheUsersPlace) {
  const auto module =
      kjit::Module::from_cuda("__global__ void k() {\n    int x = nope;\n}", {.name = "mine.cu"});
  EXPECT_REFUSED(CompileError,
                 "mine.cu:2:13: error: identifier \"nope\" is undefined\n    2 |     int x = nope;",
                 module.compile(kjit::Target("sm_90")));
}

TEST(PlainCuda, AnUnknownFlagIsNamed) {
  EXPECT_REFUSED(
      CompileError, "--no-such-flag",
      kjit::Module::from_cuda("", {.flags = {"--no-such-flag"}}).compile(kjit::Target("sm_90")));
}

TEST(PlainCuda, ATargetThatNvrtcLacksIsNamedWithThoseItHas) {
  EXPECT_REFUSED(CompileError, "cannot compile for sm_35; it knows",
                 scale_module().compile(kjit::Target("sm_35")));
}

TEST(PlainCuda, RunsOnTheCpu) {
  const kjit::DeviceScope scope(kjit::device("cpu"));
  const auto ids = kjit::zeros<unsigned>(3);
  scale_module().kernel("iota").launch(kjit::Grid{.threads = 3}, ids);
  EXPECT_THAT(ids.to_vector(), ElementsAre(0, 1, 2));
}

TEST_F(PlainCudaRun, TakesAGrid) {
  const std::size_t n = 1000;
  const kjit::Array<float> y = kjit::full<float>({n}, 2);
  scale_module()
      .kernel("scale<float>")
      .launch(kjit::Grid{.blocks = {(n + 255) / 256}, .threads = {256}}, y, n);
  EXPECT_THAT(y.to_vector(), Each(6));
  const kjit::Array<unsigned> ids = kjit::zeros<unsigned>(3);
  scale_module().kernel("iota").launch({.threads = 3}, ids);
  EXPECT_THAT(ids.to_vector(), ElementsAre(0, 1, 2));
}

TEST_F(PlainCudaRun, IsChecked) {
  const kjit::Kernel iota = scale_module().kernel("iota");
  const kjit::Array<unsigned> ids = kjit::zeros<unsigned>(100);
  EXPECT_REFUSED(ArgumentError, "iota: argument 1 needs unsigned int*, got Array<double>",
                 iota.launch(kjit::Grid{}, kjit::zeros<double>(1)));
  EXPECT_REFUSED(ArgumentError, "kjit::Grid", iota.launch(1, ids));
  EXPECT_REFUSED(ArgumentError, "1 to 64 threads", iota.launch(kjit::Grid{.threads = 65}, ids));
  const kjit::Module module = scale_module();
  if (stands_in())
    module.compile();  // With no GPU in sight, a name is checked only once there is code.
  EXPECT_REFUSED(ArgumentError, "its kernels are scale<float>, iota", module.kernel("nope"));
}

}  // namespace
}  // namespace testing_kjit
