// NVIDIA's tile C++. Most of these need CUDA 13.3: see scripts/test-cuda.

#include "tests/harness/fixtures.hpp"
#include "tests/harness/tile_module.hpp"

namespace testing_kjit {
namespace {

namespace fs = std::filesystem;

constexpr const char* tile_set_source =
    "extern \"C\" __tile_global__ void set(float* y, int n) { y[n] = 1; }\n";

Words declarations_in(const kjit::CompileReport& report) {
  Words all;
  for (const auto& kernel : report.kernels) all.push_back(kernel.declaration());
  std::ranges::sort(all);
  return all;
}

TEST(Tile, AMentionThatIsNotCompiledChangesNothing) {
  const Scratch folder;
  const auto cubin_of = [&](const std::string& more) {
    const std::string source =
        "#if defined(__CUDACC_TILE__) || __cplusplus > 201703\n#error changed\n#endif\n"
        "__global__ void k(int* p) { *p = 1; }\n";
    EXPECT_EQ(kjit::Module::from_cuda(source + more).save(folder / "k.cubin", {sm_90}).log, "");
    return read_file(folder / "k.cubin");
  };
  EXPECT_TRUE(cubin_of("") == cubin_of("// __tile_global__\n#define UNUSED __tile_global__\n"
                                       "#if 0\n#include <cuda_tile.h>\n"
                                       "__tile_global__ void t() {}\n#endif\n"));
}

TEST(Tile, AnOlderToolkitSaysWhatToInstall) {
  if (toolkit_has_tiles()) GTEST_SKIP() << "the toolkit has tile C++";
  const kjit::CompileOptions options{
      .headers = {{"hidden.h", "#define JOIN(a, b) a##b\nJOIN(__tile, _global__) void t() {}"}}};
  for (const char* source : {tile_set_source, "#include <hidden.h>\n__global__ void k() {}",
                             "#include <cuda_tile.h>\n__tile_global__ void t() {}"}) {
    EXPECT_THAT(message_of<kjit::CompileError>(
                    [&] { kjit::Module::from_cuda(source, options).compile(sm_90); }),
                AllOf(HasSubstr("CUDA 13.3 or later"), HasSubstr("nvidia-cuda-tileiras")));
  }
}

TEST(Nvcc, RefusesATileKernel) {
  EXPECT_REFUSED(
      CompileError, "tile kernels need the NVRTC back end",
      kjit::Module::from_cuda(tile_set_source, {.backend = kjit::Backend::nvcc}).compile(sm_90));
}

class TileCompile : public testing::Test {
 protected:
  void SetUp() override {
    if (!toolkit_has_tiles()) GTEST_SKIP() << "the toolkit is older than CUDA 13.3";
  }

  FreshCache cache;
};

TEST_F(TileCompile, DescribesCachesAndSavesBothKindsOfKernel) {
  const std::string path = built("share/tile/kernels.cu");
  const kjit::Module module = kjit::Module::from_file(path, {.name_expressions = {"add<int>"}});
  const kjit::CompileReport report = module.compile(sm_90);
  EXPECT_EQ(report.log, "");
  EXPECT_THAT(declarations_in(report), ElementsAre("add<float>(const float*, float*, int)",
                                                   "add<int>(const int*, int*, int)",
                                                   "number_threads(int*)", "number_tiles(int*)"));

  kjit::Cache::drop_memory();
  EXPECT_EQ(
      kjit::Module::from_file(path, {.name_expressions = {"add<int>"}}).compile(sm_90).compiled, 0);

  module.save(cache / "k.kjb", {sm_90});
  EXPECT_EQ(declarations_in(kjit::Module::from_file(cache / "k.kjb").compile(sm_90)),
            declarations_in(report));
  module.save(cache / "k.cubin", {sm_90});
  EXPECT_EQ(kjit::Module::from_file(cache / "k.cubin").compile(sm_90).kernels.size(), 4U);
}

TEST_F(TileCompile, FindsAKernelThatAMacroMakes) {
  const auto module = kjit::Module::from_cuda(
      "#define MAKE(name) extern \"C\" __tile_global__ void name(short* p) { *p = 1; }\nMAKE(k)");
  EXPECT_THAT(declarations_in(module.compile(sm_90)), ElementsAre("k(short*)"));
}

TEST_F(TileCompile, InstantiatesOnDemandUnlessAVariableCanBeWritten) {
  const auto instantiate = [](const std::string& variable) {
    const auto module = kjit::Module::from_cuda(
        "#include <cuda_tile.h>\n" + variable +
        " int value = 3;\ntemplate <class T> __tile_global__ void k(T* p) { *p = value; }\n"
        "__tile_global__ void plain(int* p) { *p = value; }");
    module.compile(sm_90);
    return module.kernel("k<float>").parameters().at(0).type;
  };
  EXPECT_EQ(instantiate("constexpr"), "float*");
  EXPECT_REFUSED(ArgumentError, "variable 'value'", instantiate("__tile__"));
}

TEST_F(TileCompile, ShowsTheUsersOwnError) {
  EXPECT_THAT(
      message_of<kjit::CompileError>([] {
        kjit::Module::from_cuda("__tile_global__ void k(int* p) { *p = typo; }").compile(sm_90);
      }),
      AllOf(HasSubstr("\"typo\" is undefined"), Not(HasSubstr("expected a declaration"))));
}

TEST_F(TileCompile, TakesFlagsAndSpecificTargets) {
  for (const char* flag : {"-G", "-lineinfo", "-enable-tile", "-std=c++17"}) {
    const auto module = kjit::Module::from_cuda(tile_set_source, {.flags = {flag}});
    EXPECT_THAT(declarations_in(module.compile(kjit::Target("sm_90a"))),
                ElementsAre("set(float*, int)"));
  }
}

TEST_F(TileCompile, RefusesPtxOldGpusAndLinking) {
  const auto module = kjit::Module::from_cuda(tile_set_source);
  EXPECT_REFUSED(CompileError, "sm_80 or later", module.compile(kjit::Target("compute_90")));
  EXPECT_REFUSED(CompileError, "sm_80 or later", module.compile(kjit::Target("sm_75")));
  EXPECT_REFUSED(CompileError, "cannot be linked", kjit::Module::link({module}).compile(sm_90));
}

TEST_F(TileCompile, OnlyATileKernelNeedsTileiras) {
  const Scratch toolkit;
  const fs::path nvrtc = kjit::installation().nvrtc.path;
  fs::create_directory_symlink(nvrtc.parent_path(), toolkit / "lib");
  fs::create_directory_symlink(nvrtc.parent_path().parent_path() / "include", toolkit / "include");
  const auto compile = [&](const std::string& source) {
    return run({built("bin/kjit"), "compile", toolkit.write("k.cu", source), "--target", "sm_90"},
               {{"KJIT_TOOLKIT", toolkit.path()}});
  };
  EXPECT_THAT(compile(tile_set_source).err, HasSubstr("no bin/tileiras"));
  EXPECT_THAT(compile("#include <cuda_tile.h>\n__global__ void k() {}").out,
              HasSubstr(": 1 compiled"));
}

class TileOnGpu : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped() || HasFatalFailure()) return;
    const std::optional<kjit::Module> found = tile_module("kernels");
    if (!found) GTEST_SKIP() << why_no_tile_module("kernels");
    module = *found;
  }

  kjit::Module module;
};

TEST_F(TileOnGpu, RunsAloneAndInAGraph) {
  constexpr int n = 1000;
  const auto x = kjit::arange<float>(n);
  const auto y = kjit::full<float>(n + 1, 1);
  const auto add = [&] { module.kernel("add<float>").launch(kjit::Grid{.blocks = {16}}, x, y, n); };
  add();
  const kjit::Stream stream;
  const kjit::StreamScope scope(stream);
  const kjit::Graph graph = kjit::capture(stream, add);
  graph.launch(stream);
  graph.launch(stream);
  std::vector<float> expected(n + 1, 1);
  for (std::size_t i = 0; i < n; ++i) expected[i] += 3 * static_cast<float>(i);
  EXPECT_EQ(y.to_vector(), expected);
}

TEST_F(TileOnGpu, EachKindOfKernelHasItsVariables) {
  const auto y = kjit::zeros<int>(3);
  const auto expect_numbers_from = [&](int tile, int thread) {
    // Three blocks, though this one's compiler makes a cluster of two out of each.
    module.kernel("number_tiles").launch(kjit::Grid{.blocks = {3}}, y);
    EXPECT_THAT(y.to_vector(), ElementsAre(tile, tile + 1, tile + 2));
    module.kernel("number_threads").launch(kjit::Grid{.threads = {3}}, y);
    EXPECT_THAT(y.to_vector(), ElementsAre(thread, thread + 1, thread + 2));
  };
  expect_numbers_from(5, 7);
  module.global<int>("tile_offset").fill(10);
  module.global<int>("thread_offset").fill(20);
  expect_numbers_from(10, 20);
}

TEST_F(TileOnGpu, ChecksArgumentsAndTheGrid) {
  const kjit::Kernel kernel = module.kernel("number_tiles");
  const auto y = kjit::zeros<int>(1);
  EXPECT_REFUSED(ArgumentError, "int*", kernel.launch(kjit::Grid{}, kjit::zeros<float>(1)));
  for (const int threads : {2, 32, 128})
    EXPECT_REFUSED(ArgumentError, "a block of 1",
                   kernel.launch(kjit::Grid{.threads = {threads}}, y));
  EXPECT_REFUSED(ArgumentError, "shared memory", kernel.launch(kjit::Grid{.shared_bytes = 8}, y));
  EXPECT_REFUSED(ArgumentError, "cooperative", kernel.launch(kjit::Grid{.cooperative = true}, y));
  EXPECT_REFUSED(ArgumentError, "cluster",
                 kernel.launch(kjit::Grid{.blocks = {2}, .cluster = {2}}, y));
  EXPECT_REFUSED(ArgumentError, "65535", kernel.launch(kjit::Grid{.blocks = {1, 65536}}, y));
  EXPECT_EQ(kernel.attributes().max_threads_per_block, 1);
  EXPECT_EQ(kernel.suggested_block_size(), 1);
  EXPECT_GT(kernel.occupancy(1), 0);
}

}  // namespace
}  // namespace testing_kjit
