// Prebuilt images, and linking.

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

std::string image(const std::string& name) { return built("share/test-images/" + name); }

#ifdef NVCC_LACKS_ZSTD
const auto images = testing::Values("kernels.ptx", "kernels.cubin", "plain.fatbin", "lz4.fatbin");
#else
const auto images =
    testing::Values("kernels.ptx", "kernels.cubin", "plain.fatbin", "lz4.fatbin", "zstd.fatbin");
#endif

using Prebuilt = testing::TestWithParam<const char*>;
struct PrebuiltRun : DeviceTest, testing::WithParamInterface<const char*> {
  void SetUp() override {
    std::string_view(GetParam()).ends_with(".cubin") ? use("cuda:0") : use_or_stand_in("cuda:0");
  }
};
INSTANTIATE_TEST_SUITE_P(, Prebuilt, images);
INSTANTIATE_TEST_SUITE_P(, PrebuiltRun, images);

TEST_P(Prebuilt, IsKnownByContentAndListedWithNoCompiler) {
  const Scratch folder;
  const Finished listed =
      run({built("bin/kjit"), "compile", folder.write("misnamed.cu", read_file(image(GetParam())))},
          {{"KJIT_TOOLKIT", "/nowhere"}, {"KJIT_WORKER_PATH", "/nowhere"}});
  EXPECT_THAT(listed.out,
              AllOf(HasSubstr("scale(8 bytes, 4 bytes)"),
                    HasSubstr("ns::add<double, 4u>(const double*, double*, double, ns::Pair)")))
      << listed.err;
}

TEST_P(Prebuilt, CutShortAnywhereIsRefusedOrLacksTheKernel) {
  const std::string whole = read_file(image(GetParam()));
  for (std::size_t size = 0; size + 8 < whole.size(); size += 7) {
    try {
      const auto cut = kjit::Module::from_binary(whole.substr(0, size));
      // PTX can end between two kernels.
      ASSERT_EQ(GetParam(), std::string("kernels.ptx")) << size;
      EXPECT_LT(cut.compile(sm_90).kernels.size(), 2U) << size;
    } catch (const kjit::LoadError& error) {
      EXPECT_THAT(error.what(), HasSubstr("cannot load the image in memory: "));
    }
  }
}

TEST_P(PrebuiltRun, IsCheckedAsFarAsItAllowsAndRuns) {
  const auto module = kjit::Module::from_binary(read_file(image(GetParam())));
  const kjit::Array<float> y = kjit::full<float>(3, 1);
  const kjit::Kernel scale = module.kernel("scale");
  scale.launch(kjit::Grid{.threads = 3}, y, 2);
  module.global<float>("gain").fill(5);
  scale.launch(kjit::Grid{.threads = 3}, y, 1);
  EXPECT_THAT(y.to_vector(), ElementsAre(10, 2, 1));
  EXPECT_REFUSED(ArgumentError, "argument 2 needs 4 bytes, got the long 3",
                 scale.launch(kjit::Grid{}, y, 3L));
  EXPECT_REFUSED(ArgumentError, "needs 2 arguments", scale.launch(kjit::Grid{}, y));

  const kjit::Kernel add = module.kernel("ns::add<double,4>");
  const kjit::Array<double> z = kjit::full<double>(1, 1);
  add.launch(kjit::Grid{}, z, z, 10, std::array{0, 100});
  EXPECT_THAT(z.to_vector(), ElementsAre(115));
  EXPECT_REFUSED(ArgumentError, "needs const double*, got Array<float>",
                 add.launch(kjit::Grid{}, y, z, 10, std::array{0, 100}));
}

TEST(PrebuiltErrors, NameTheFileAndTheCause) {
  const Scratch folder;
  EXPECT_REFUSED(LoadError, "k.cubin: it is an ELF file, but not a 64-bit cubin",
                 kjit::Module::from_file(folder.write("k.cubin", read_file("/bin/sh"))));
  EXPECT_REFUSED(LoadError, "k.ptx: it is not PTX",
                 kjit::Module::from_file(folder.write("k.ptx", "hello")));
  EXPECT_REFUSED(LoadError, "k.fatbin: it is empty",
                 kjit::Module::from_file(folder.write("k.fatbin", "")));
  EXPECT_REFUSED(LoadError, "plain.fatbin has no code for compute capability 7.5; it holds sm_80, ",
                 kjit::Module::from_file(image("plain.fatbin")).compile(kjit::Target("sm_75")));
}

constexpr const char* caller =
    "extern __device__ int triple(int);\n__device__ int base = 4;\nextern \"C\" __global__ void "
    "k(int* y) { *y = triple(base); }";

std::vector<kjit::Module> linked_modules() {
  const std::string library = "__device__ int triple(int x) { return 3 * x; }";
  const auto with = [](const kjit::Module& part, const Words& flags = {}) {
    return kjit::Module::link({kjit::Module::from_cuda(caller, {.flags = flags}), part});
  };
  return {with(kjit::Module::from_cuda(library)),
          with(kjit::Module::from_cuda(library, {.flags = {"-dlto"}}), {"-dlto"}),
          with(kjit::Module::from_file(image("library.ptx"))),
          with(kjit::Module::from_file(image("library.cubin"))),
          with(kjit::Module::from_file(image("library.ltoir")))};
}

TEST(Link, TakesSourcesPtxCubinsAndLtoIrAndIsCached) {
  const FreshCache cache;
  for (const int builds : {1, 0}) {
    for (const kjit::Module& module : linked_modules()) {
      const kjit::CompileReport report = module.compile(sm_90);
      EXPECT_EQ(report.compiled, builds);
      ASSERT_EQ(report.kernels.size(), 1U) << report.kernels.back().name;
      EXPECT_EQ(report.kernels[0].parameters.at(0).type, "int*");
    }
  }
}

TEST(Link, NamesWhatIsMissing) {
  EXPECT_REFUSED(CompileError, "triple",
                 kjit::Module::link({kjit::Module::from_cuda(caller)}).compile(sm_90));
  EXPECT_REFUSED(LoadError, "use Module::link",
                 kjit::Module::from_file(image("library.ltoir")).compile(sm_90));
}

TEST(Link, StillMissesASymbolAfterAnotherLinkHasFailed) {
  std::string from_the_future = read_file(image("library.ptx"));
  from_the_future.replace(from_the_future.find(".version "), sizeof ".version", ".version 9");
  const auto source = kjit::Module::from_cuda(caller);
  EXPECT_REFUSED(
      CompileError, ": error: nvJitLink failed",
      kjit::Module::link({source, kjit::Module::from_binary(from_the_future)}).compile(sm_90));
  EXPECT_REFUSED(CompileError, "triple", kjit::Module::link({source}).compile(sm_90));
}

using LinkOnGpu = GpuTest;

TEST_F(LinkOnGpu, TheResultRuns) {
  for (const kjit::Module& module : linked_modules()) {
    const kjit::Array<int> y = kjit::zeros<int>(1);
    module.global<int>("base").fill(5);
    module.kernel("k").launch(kjit::Grid{}, y);
    EXPECT_THAT(y.to_vector(), ElementsAre(15));
  }
}

TEST_F(LinkOnGpu, RelocatableCodeGetsTheDeviceRuntime) {
  const kjit::Array<int> y = kjit::zeros<int>(3);
  kjit::Module::from_cuda(
      "__global__ void child(int* y) { y[threadIdx.x] = 9; }\n__global__ void parent(int* y) { "
      "child<<<1, 3>>>(y); }",
      {.flags = {"-rdc=true"}})
      .kernel("parent")
      .launch(kjit::Grid{}, y);
  EXPECT_THAT(y.to_vector(), Each(9));
}

}  // namespace
}  // namespace testing_kjit
