#include "compiler/artifact/bundle/bundle.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

#if defined(__x86_64__)
/// (1 + 2^-12)^2 - 1 keeps its last bit only if it is fused, which the first x86-64 cannot do.
TEST(PortableCode, ABundleHoldsCodeForTheOldestProcessorToo) {
  const Scratch folder;
  const kjit::DeviceScope scope(kjit::device("cpu"));
  kjit::Module::from_dialect("[[kjit::kernel]] void k(float a, float* out) { *out = a * a - 1; }")
      .save(folder / "k.kjb", {kjit::Target("cpu")});
  kjit::Bundle bundle = kjit::read_bundle(read_file(folder / "k.kjb"));
  const auto result = [&] {
    const auto out = kjit::zeros<float>(1);
    kjit::Module::from_binary(kjit::write_bundle(bundle)).kernel("k").launch(1, 1 + 0x1p-12F, out);
    return out.to_vector()[0];
  };
  EXPECT_EQ(result(), __builtin_cpu_supports("x86-64-v3") ? 0x1p-11F + 0x1p-24F : 0x1p-11F);
  std::erase_if(bundle.artifacts, [](const auto& each) { return each.target != "cpu:x86-64"; });
  EXPECT_EQ(result(), 0x1p-11F);

  bundle.artifacts.at(0).target = "cpu:riscv64";
  EXPECT_REFUSED(LoadError, "has no code for this kind of processor", result());
  bundle.artifacts.at(0).entries.at(0).abi = 99;
  EXPECT_REFUSED(LoadError, "calling convention 99", result());
}
#endif

}  // namespace
}  // namespace testing_kjit
