// CUTLASS's own GEMM kernels, from the headers that scripts/fetch-cutlass installs.

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

struct CutlassGemm {
  const char* file;
  const char* kernel;
  const char* target;
};

constexpr CutlassGemm ampere_gemm{"ampere.cu", "cutlass::Kernel<Gemm>", "sm_80"};
constexpr CutlassGemm hopper_gemm{"hopper.cu", "cutlass::device_kernel<Gemm>", "sm_90a"};

class Cutlass : public DeviceTest {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(headers_)) GTEST_SKIP() << "run scripts/fetch-cutlass";
  }

  kjit::Module module_of(const CutlassGemm& gemm, const Words& flags = {}) const {
    return kjit::Module::from_file(
        built("share/cutlass-kernels/") + gemm.file,
        {.include_dirs = {headers_}, .flags = flags, .name_expressions = {gemm.kernel}});
  }

 private:
  std::string headers_ = built("share/cutlass");
};

TEST_F(Cutlass, AnAmpereGemmCompiles) {
  const kjit::CompileReport report =
      module_of(ampere_gemm).compile(kjit::Target(ampere_gemm.target));
  EXPECT_THAT(report.kernels.at(0).parameters.at(0).type, testing::EndsWith("::Params"));
  EXPECT_THAT(report.log, Not(HasSubstr("warning")));
}

TEST_F(Cutlass, AHopperGemmCompiles) {
  const kjit::CompileReport report =
      module_of(hopper_gemm).compile(kjit::Target(hopper_gemm.target));
  EXPECT_THAT(report.kernels.at(0).parameters.at(0).type, testing::EndsWith("::Params"));
  EXPECT_THAT(report.log, Not(HasSubstr("warning")));
}

class CutlassOnGpu : public Cutlass {
 protected:
  static constexpr int m = 256;
  static constexpr int n = 384;
  static constexpr int k = 512;

  void SetUp() override {
    Cutlass::SetUp();
    if (!IsSkipped()) use_or_stand_in("cuda:0");
  }

  /// Small integers, whose sums of products are exact.
  static float element(int row, int column, int seed) {
    return static_cast<float>(((row * seed) + (column * 3) + (row * column)) % 7 - 3);
  }

  static kjit::Array<kjit::half> matrix(int rows, int seed) {
    std::vector<kjit::half> values(static_cast<std::size_t>(rows) * k);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = kjit::half(element(static_cast<int>(i / k), static_cast<int>(i % k), seed));
    return kjit::from_vector(values).reshape({1, rows, k});
  }

  template <class Input>
  static void expect_product(const kjit::Module& module, const CutlassGemm& gemm, const Input& a,
                             const Input& b) {
    const kjit::Kernel kernel = module.kernel(gemm.kernel);
    const kjit::DType type = kernel.parameters().at(0).dtype;
    const auto params = kjit::zeros<std::uint8_t>(type.size());
    const auto sizes = kjit::zeros<int>(2);
    const auto c = kjit::zeros<float>({m, n});
    module.kernel("prepare").launch(kjit::Grid{}, params, sizes, a, b, c, m, n, k);
    const std::vector<int> launch = sizes.to_vector();
    const std::vector<std::uint8_t> bytes = params.to_vector();
    kernel.launch(
        kjit::Grid{.blocks = {m / 128, n / 128}, .threads = {launch[0]}, .shared_bytes = launch[1]},
        kjit::with_arrays(kjit::Argument(type, std::as_bytes(std::span(bytes))),
                          {.reads = {a, b}, .writes = {c}}));

    std::vector<float> expected(std::size_t{m} * n);
    for (int i = 0; i < m * n; ++i) {
      for (int j = 0; j < k; ++j)
        expected[static_cast<std::size_t>(i)] += element(i / n, j, 5) * element(i % n, j, 11);
    }
    EXPECT_TRUE(c.to_vector() == expected);
  }
};

TEST_F(CutlassOnGpu, AnAmpereGemmAgreesWithTheHost) {
  expect_product(module_of(ampere_gemm), ampere_gemm, matrix(m, 5), matrix(n, 11));
}

TEST_F(CutlassOnGpu, AHopperGemmAgreesWithTheHost) {
  if (here().compute_capability().major != 9) GTEST_SKIP() << "it needs capability 9.0";
  const kjit::TensorMapOptions tiles{.box = {1, 128, 64},
                                     .swizzle = kjit::TensorMapOptions::Swizzle::bytes128};
  expect_product(module_of(hopper_gemm, {"-arch=sm_90a"}), hopper_gemm,
                 kjit::TensorMap(matrix(m, 5), tiles), kjit::TensorMap(matrix(n, 11), tiles));
}

}  // namespace
}  // namespace testing_kjit
