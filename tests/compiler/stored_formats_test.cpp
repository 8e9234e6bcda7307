// What released bundles rely on, byte for byte.

#include "compiler/artifact/bundle/bundle.hpp"
#include "compiler/artifact/convention/convention.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

std::string released(const char* name) {
  const auto programs = std::filesystem::canonical("/proc/self/exe").parent_path();
  return read_file(programs / "../share/fixtures/bundle-v1" / name);
}

TEST(BundleFormat1, AReleasedFileIsWrittenAgainUnchanged) {
  for (const char* name : {"dialect.kjb", "plain.kjb"}) {
    const std::string bytes = released(name);
    EXPECT_TRUE(kjit::write_bundle(kjit::read_bundle(bytes)) == bytes) << name;
  }
}

TEST(BundleFormat1, AKernelThatNoConventionCanCallIsRefused) {
  const auto reread = [](const char* name, auto change) {
    kjit::Bundle bundle = kjit::read_bundle(released(name));
    change(bundle.artifacts.at(0).entries.at(0));
    kjit::read_bundle(kjit::write_bundle(bundle));
  };
  const auto add_view = [](kjit::EntryPoint& entry) {
    entry.signature.parameters.push_back({.kind = kjit::Parameter::Kind::view, .rank = 5});
  };
  EXPECT_REFUSED(LoadError, "damaged", reread("dialect.kjb", add_view));
  EXPECT_REFUSED(LoadError, "damaged", reread("dialect.kjb", [](auto& entry) { entry.abi = 0; }));
  EXPECT_REFUSED(LoadError, "damaged", reread("plain.kjb", [](auto& entry) { entry.abi = 2; }));
}

TEST(Convention2, PlacesTheContextAndThenEachLeaf) {
  using Kind = kjit::Parameter::Kind;
  const kjit::Signature kernel{"k",
                               {{.dtype = kjit::dtype_of<char>()},
                                {.kind = Kind::view, .rank = 2},
                                {.kind = Kind::pointer},
                                {.dtype = kjit::DType::opaque(32, 32)}}};
  const auto offsets = [&](kjit::Variant variant) {
    return kjit::layout_parameters(kernel, kjit::convention_of(2), variant).offsets;
  };
  EXPECT_THAT(offsets(kjit::Variant::general), ElementsAre(64, 72, 192, 224));
  EXPECT_THAT(offsets(kjit::Variant::contiguous), ElementsAre(64, 72, 96, 128));
}

TEST(Convention2, WritesEachFieldAsAWord) {
  const kjit::Convention& convention = kjit::convention_of(2);
  const auto address = [](std::uintptr_t value) { return reinterpret_cast<void*>(value); };
  std::array<std::int64_t, 9> words{};
  auto* const bytes = reinterpret_cast<std::byte*>(words.data());
  convention.write_context(bytes, {1, {2, 3, 4, 5}, address(6), address(7), 8});
  EXPECT_THAT(words, ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 0));
  const kjit::Convention::Array array{address(9), 8, 7, {{6, 5, address(4), 3, 2, 1}, {11}}};
  convention.write_general_view(bytes, array, 1);
  EXPECT_THAT(words, ElementsAre(9, 8, 7, 6, 5, 4, 3, 2, 1));
  words = {};
  convention.write_dense_view(bytes, array, 2);
  EXPECT_THAT(words, ElementsAre(9, 6, 11, 0, 0, 0, 0, 0, 0));
}

}  // namespace
}  // namespace testing_kjit
