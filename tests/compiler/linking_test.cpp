// Objects, archives, files of several fatbins, and what a link takes from its parts' flags.

#include <cstring>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit::linking {
namespace {

std::string image_path(const std::string& name) { return built("share/test-images/" + name); }
std::string image_bytes(const std::string& name) { return read_file(image_path(name)); }

Words kernel_names(const kjit::CompileReport& report) {
  Words names;
  for (const kjit::Signature& kernel : report.kernels) names.push_back(kernel.name);
  std::ranges::sort(names);
  return names;
}

kjit::Module calling(const kjit::Module& library, const Words& flags = {}) {
  return kjit::Module::link(
      {kjit::Module::from_cuda(
           "__device__ int triple(int); __global__ void k(int* y) { *y = triple(*y); }",
           {.flags = flags}),
       library});
}

TEST(Objects, AndArchivesLink) {
  for (const char* name : {"library.o", "library.a"}) {
    const auto module = calling(kjit::Module::from_file(image_path(name)));
    EXPECT_THAT(kernel_names(module.compile(sm_90)), ElementsAre("k")) << name;
    EXPECT_REFUSED(LoadError, "has no code for sm_75; it holds sm_80",
                   module.compile(kjit::Target("sm_75")));
  }
}

TEST(Objects, ThatCannotServeSayWhy) {
  EXPECT_REFUSED(LoadError, "use Module::link",
                 kjit::Module::from_file(image_path("library.a")).compile(sm_90));
  EXPECT_REFUSED(LoadError, "not relocatable",
                 calling(kjit::Module::from_file(image_path("kernels.cubin"))).compile(sm_90));
  EXPECT_REFUSED(LoadError, "no relocatable device code",
                 kjit::Module::from_binary(std::string("!<arch>\n")));
  EXPECT_REFUSED(LoadError, "thin archive", kjit::Module::from_binary(std::string("!<thin>\n")));
  for (const char* name : {"library.o", "library.a"}) {
    const std::string whole = image_bytes(name);
    for (std::size_t size = 0; size + 8 < whole.size(); size += 61)
      EXPECT_REFUSED(LoadError, "cannot load", kjit::Module::from_binary(whole.substr(0, size)));
  }
}

TEST(Fatbins, MayBeVeryWellCompressed) {
  EXPECT_THAT(kernel_names(kjit::Module::from_file(image_path("table.fatbin")).compile(sm_90)),
              ElementsAre("look_up"));
}

kjit::Module two_fatbins() {
  return kjit::Module::from_binary(image_bytes("plain.fatbin") + std::string(8, '\0') +
                                   image_bytes("table.fatbin"));
}

TEST(Fatbins, InOneFileAreAllRead) {
  const kjit::Module module = two_fatbins();
  EXPECT_THAT(kernel_names(module.compile(sm_90)),
              ElementsAre("look_up", HasSubstr("ns::add"), "scale"));
  EXPECT_EQ(module.kernel("look_up").parameters().size(), 1U);
  const auto older_last =
      kjit::Module::from_binary(image_bytes("table.fatbin") + image_bytes("plain.fatbin"));
  EXPECT_EQ(older_last.kernel("look_up").parameters().size(), 1U);
  const Scratch folder;
  EXPECT_REFUSED(UnsupportedError, "holds 2 binaries", module.save(folder / "k.cubin", {sm_90}));
}

/// The 64 bytes that start a member of a fatbin.
std::string member(std::uint16_t kind, std::size_t header_size, std::size_t payload_size) {
  const std::array<std::uint64_t, 8> words = {kind | 0x1010000U | (header_size << 32),
                                              payload_size};
  return {reinterpret_cast<const char*>(words.data()), sizeof words};
}

TEST(Fatbins, MayHoldAGroupOfImagesAsNvccConcatMakes) {
  const std::string ptx = image_bytes("kernels.ptx");
  const std::string cubin = image_bytes("kernels.cubin");
  const std::string options("H\0\0\0\x10\0\0\0--compile-only  \0\0\0\0\0\0\0\0", 32);
  const std::string headers = std::string("\2\0\0\0\xa8\0\0\0", 8) + member(1, 0, ptx.size()) +
                              options + member(2, ptx.size(), cubin.size());
  const std::string group =
      member(0x100, 64 + headers.size(), ptx.size() + cubin.size()) + headers + ptx + cubin;
  std::string fatbin("\x50\xed\x55\xba\1\0\x10\0\0\0\0\0\0\0\0\0", 16);
  const std::uint64_t size = group.size();
  std::memcpy(&fatbin[8], &size, sizeof size);
  EXPECT_THAT(kjit::Module::from_binary(fatbin + group).fixed_targets(),
              ElementsAre(kjit::Target("compute_80"), sm_90));
}

constexpr const char* multiply_add =
    "extern \"C\" __global__ void k(float* y) { y[0] = y[1] * y[2] + y[3]; }";

std::string saved(const kjit::Module& module, const std::string& name) {
  const Scratch folder;
  module.save(folder / name, {sm_90});
  return read_file(folder / name);
}

TEST(LinkTimeOptimisation, KeepsTheOptionsForGeneratingCode) {
  const auto usual = kjit::Module::from_cuda(multiply_add, {.flags = {"-dlto"}});
  const auto strict =
      kjit::Module::from_cuda(multiply_add, {.flags = {"-dlto"}, .strict_math = true});
  EXPECT_TRUE(saved(usual, "k.cubin") != saved(strict, "k.cubin"));
  EXPECT_THAT(saved(usual, "k.ptx"), HasSubstr("fma."));
  EXPECT_THAT(saved(strict, "k.ptx"), Not(HasSubstr("fma.")));
  EXPECT_THAT(
      kjit::Module::link({usual, kjit::Module::from_cuda("", {.flags = {"-dlto -ftz=true"}})})
          .compile(sm_90)
          .log,
      HasSubstr("differ in -ftz"));
}

TEST(LinkTimeOptimisation, ItsIrCanBeSavedAndLinkedLater) {
  const Scratch folder;
  const std::string file = folder / "k.ltoir";
  EXPECT_REFUSED(ArgumentError, "-dlto", kjit::Module::from_cuda(multiply_add).save(file, {sm_90}));
  const kjit::CompileOptions options = {.flags = {"-dlto", "-fmad=false"}};
  EXPECT_THAT(kjit::Module::from_cuda(multiply_add, options).save(file, {sm_90}).log,
              HasSubstr("-fma=0"));
  EXPECT_THAT(saved(kjit::Module::link({kjit::Module::from_file(file, options)}), "k.ptx"),
              AllOf(HasSubstr(".entry k("), Not(HasSubstr("fma."))));
}

#ifndef NVCC_LACKS_ZSTD
TEST(Nvcc, MakesLtoIr) {
  const auto module = kjit::Module::from_cuda(
      "template <class T> __global__ void k(T* y) { y[0] = y[1] * y[2] + y[3]; }",
      {.flags = {"-dlto", "-fmad=false"},
       .name_expressions = {"k<float>"},
       .backend = kjit::Backend::nvcc});
  EXPECT_THAT(saved(module, "k.ptx"), AllOf(HasSubstr("mul.rn.f32"), Not(HasSubstr("fma."))));
}
#endif

kjit::Module library_for(const std::string& condition, const std::string& flag) {
  return kjit::Module::from_cuda("#if !(" + condition + ")\n#error another target\n#endif\n" +
                                     "__device__ int triple(int x) { return 3 * x; }",
                                 {.flags = {flag}});
}

TEST(Link, FollowsItsPartsArchitectures) {
  const auto hopper = calling(library_for("defined __CUDA_ARCH_FEAT_SM90_ALL", "-arch=sm_90a"));
  EXPECT_THAT(kjit::Module::from_binary(saved(hopper, "k.cubin")).fixed_targets(),
              ElementsAre(kjit::Target("sm_90a")));
  EXPECT_EQ(hopper.compile(sm_90).log, "");
  EXPECT_REFUSED(LoadError, "-arch=sm_90a, which does not run on compute capability 8.0",
                 hopper.compile(kjit::Target("sm_80")));
  for (const char* flag : {"-arch=compute_80", "-arch=sm_80"})
    EXPECT_EQ(calling(library_for("__CUDA_ARCH__ == 800", flag)).compile(sm_90).log, "");
}

using ObjectsAndPartsOnGpu = GpuTest;

TEST_F(ObjectsAndPartsOnGpu, ObjectsArchivesAndOlderPartsRun) {
  for (const kjit::Module& library : {kjit::Module::from_file(image_path("library.o")),
                                      kjit::Module::from_file(image_path("library.a")),
                                      library_for("__CUDA_ARCH__ == 750", "-arch=compute_75")}) {
    const kjit::Array<int> y = kjit::full<int>(1, 5);
    calling(library).kernel("k").launch(kjit::Grid{}, y);
    EXPECT_THAT(y.to_vector(), ElementsAre(15));
  }
}

TEST_F(ObjectsAndPartsOnGpu, RelocatablePtxGetsTheDeviceRuntime) {
  const kjit::Array<int> y = kjit::zeros<int>(1);
  kjit::Module::from_cuda(
      "__global__ void child(int* y) { *y = __CUDA_ARCH__; }\n"
      "__global__ void parent(int* y) { child<<<1, 1>>>(y); }",
      {.flags = {"-rdc=true", "-arch=compute_75"}})
      .kernel("parent")
      .launch(kjit::Grid{}, y);
  EXPECT_THAT(y.to_vector(), ElementsAre(750));
}

TEST_F(ObjectsAndPartsOnGpu, EachFatbinInAFileHasItsKernelsAndVariables) {
  const kjit::Module module = two_fatbins();
  const kjit::Array<float> y = kjit::zeros<float>(1);
  module.global<float>("table").fill(3);
  module.global<float>("gain").fill(5);
  module.kernel("look_up").launch(kjit::Grid{}, y);
  module.kernel("scale").launch(kjit::Grid{}, y, 1);
  EXPECT_THAT(y.to_vector(), ElementsAre(15));
}

}  // namespace
}  // namespace testing_kjit::linking
