// What released bundles rely on, byte for byte.

#include <random>

#include "compiler/artifact/bundle/bundle.hpp"
#include "compiler/artifact/bundle/compression.hpp"
#include "compiler/artifact/bundle/format1.hpp"
#include "compiler/artifact/bundle/format2.hpp"
#include "compiler/artifact/convention/convention.hpp"
#include "support/hash.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

std::string released(const char* name) {
  const auto programs = std::filesystem::canonical("/proc/self/exe").parent_path();
  return read_file(programs / "../share/fixtures/bundle-v1" / name);
}

using kjit::format2::Section;

constexpr std::size_t header_bytes = 36;

std::vector<Section> sections_of(const kjit::Bundle& bundle) {
  return kjit::decode<std::vector<Section>>(kjit::format2::write(bundle));
}

std::string& contents_of(std::vector<Section>& sections, std::string_view name) {
  return std::ranges::find(sections, name, &Section::name)->contents;
}

/// With a checksum that is right, so that the sections themselves are read.
kjit::Bundle read_sections(const std::vector<Section>& sections) {
  const std::string body = kjit::encode(sections);
  return kjit::read_bundle(
      "kjit-bdl" +
      kjit::encode(std::uint32_t{2}, std::uint64_t{body.size()}, kjit::hash_bytes(body)) + body);
}

TEST(BundleFormat1, AReleasedFileLosesNothingWhenItIsSavedAgain) {
  for (const char* name : {"dialect.kjb", "plain.kjb"}) {
    const std::string bytes = released(name);
    const kjit::Bundle again = kjit::read_bundle(kjit::write_bundle(kjit::read_bundle(bytes)));
    EXPECT_TRUE(kjit::format1::write(again) == bytes.substr(header_bytes)) << name;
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

TEST(BundleFormat2, EachSectionFollowsTheGrammar) {
  using Kind = kjit::Parameter::Kind;
  using kjit::encode;
  const kjit::DType matrix = kjit::DType::matrix(kjit::dtype_of<double>(), 2, 3);
  const kjit::EntryPoint entry{.signature = {"k", {{"x", "X", Kind::view, matrix, 4, true}}},
                               .symbol = "s",
                               .abi = 2,
                               .variant = kjit::Variant::large,
                               .traits = {1, {64}, true, false, {4, {{7, true, false}}, true}}};
  const kjit::Pattern pattern{.kind = Kind::pointer,
                              .type = 5,
                              .rank = 6,
                              .is_complex = true,
                              .wrapper = kjit::Pattern::Wrapper::matrix,
                              .rows = 7,
                              .columns = 8};
  const kjit::Bundle bundle{.is_dialect = true,
                            .artifacts = {{"sm_90", "code", {entry}, "", {{"v", "w"}}}},
                            .variables = {{"g", matrix, 16, 48, "i"}},
                            .templates = {{"t", {{"T", true, false}}, {pattern}}},
                            .aliases = {{"a", "b"}}};

  const auto text = [](std::string_view value) { return encode(value); };
  const auto u8 = [](std::uint8_t value) { return encode(value); };
  const auto u64 = [](std::uint64_t value) { return encode(value); };
  const std::string one = u64(1);
  const std::string stored_matrix = u8(4) + encode(8, 8, 2, 3);
  const std::string parameter = text("x") + text("X") + u8(1) + stored_matrix + encode(4, true) +
                                u8(0) + encode(0, 1, 0, 0) + u64(0);
  const std::vector<Section> expected = {
      {"module", true, encode(true, false)},
      {"artifacts", true,
       one + text("sm_90") + one + text("k") + one + parameter + text("s") + encode(2) + u8(2) +
           one + text("v") + text("w")},
      {"binaries", true, u64(4) + text(kjit::compress_together({"code"}))},
      {"traits", true, encode(1) + one + encode(64, true, false)},
      {"widening", true, encode(4) + one + encode(7, true, false, true)},
      {"variables", true, one + text("g") + stored_matrix + u64(16) + u64(48) + text("i")},
      {"templates", false,
       one + text("t") + one + text("T") + encode(true, false) + one + u8(2) +
           encode(5, 6, true, false) + u8(2) + encode(7, 8) + u64(0)},
      {"aliases", false, one + text("a") + text("b")}};
  for (const kjit::Bundle& each : {bundle, read_sections(expected)}) {
    std::vector<Section> written = sections_of(each);
    for (const Section& section : expected) {
      const auto found = std::ranges::find(written, section.name, &Section::name);
      ASSERT_TRUE(found != written.end()) << section.name;
      EXPECT_EQ(encode(*found), encode(section)) << section.name;
    }
  }
}

TEST(BundleFormat2, AnUnknownSectionIsSkippedUnlessItIsRequired) {
  const kjit::Bundle bundle = kjit::read_bundle(released("dialect.kjb"));
  std::vector<Section> sections = sections_of(bundle);
  sections.push_back({"colours", false, "anything"});
  std::ranges::reverse(sections);
  EXPECT_TRUE(kjit::write_bundle(read_sections(sections)) == kjit::write_bundle(bundle));

  sections.front().is_required = true;
  contents_of(sections, "traits") = "what the later section explains";
  EXPECT_REFUSED(LoadError, "from a later release: it needs the section 'colours'",
                 read_sections(sections));
}

TEST(BundleFormat2, ASectionThatIsRepeatedCutOrPaddedIsDamage) {
  const std::vector<Section> whole = sections_of(kjit::read_bundle(released("dialect.kjb")));
  for (std::size_t i = 0; i < whole.size(); ++i) {
    SCOPED_TRACE(whole[i].name);
    std::vector<Section> sections = whole;
    sections[i].contents += '\0';
    EXPECT_REFUSED(LoadError, "damaged", read_sections(sections));
    sections[i].contents.resize(whole[i].contents.size() - 1);
    EXPECT_REFUSED(LoadError, "damaged", read_sections(sections));
    sections = whole;
    sections.push_back(whole[i]);
    EXPECT_REFUSED(LoadError, "damaged", read_sections(sections));
  }
  for (const char* needed : {"module", "artifacts", "binaries"}) {
    std::vector<Section> sections = whole;
    std::erase_if(sections, [&](const Section& each) { return each.name == needed; });
    EXPECT_REFUSED(LoadError, "damaged", read_sections(sections)) << needed;
  }
}

TEST(BundleFormat2, ABinarysSizeIsCheckedAndNotTrusted) {
  const kjit::Bundle bundle = kjit::read_bundle(released("plain.kjb"));
  std::vector<Section> sections = sections_of(bundle);
  const std::uint64_t size = bundle.artifacts[0].binary.size();
  for (const std::uint64_t claimed : {size - 1, size + 1, size << 32, ~std::uint64_t{0}}) {
    contents_of(sections, "binaries").replace(0, sizeof claimed, kjit::encode(claimed));
    EXPECT_REFUSED(LoadError, "damaged", read_sections(sections));
  }
}

TEST(BundleFormat2, AFrameMustEndWhereItsPartsDo) {
  const std::string frame = kjit::compress_together({"one", "", "three"});
  const std::vector<std::uint64_t> sizes = {3, 0, 5};
  EXPECT_THAT(kjit::decompress_together(frame, sizes), ElementsAre("one", "", "three"));
  for (std::size_t size = 0; size < frame.size(); ++size)
    EXPECT_THROW(kjit::decompress_together(frame.substr(0, size), sizes), kjit::DecodeError);
  EXPECT_THROW(kjit::decompress_together(frame + frame, sizes), kjit::DecodeError);
}

TEST(BundleFormat2, ALargeTableIsStoredOnceHoweverFarApartItsCopiesAre) {
  std::mt19937 random(1);
  std::string table(9 << 20, '\0');
  for (char& each : table) each = static_cast<char>(random());
  const std::vector<std::string> parts = {"a" + table, "bcd" + table + "e"};
  const std::string frame = kjit::compress_together({parts[0], parts[1]});
  EXPECT_LT(frame.size(), table.size() * 101 / 100);
  EXPECT_TRUE(kjit::decompress_together(frame, {parts[0].size(), parts[1].size()}) == parts);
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
  const kjit::Convention::Array array{address(9), 8, 7, 0, {{6, 5, address(4), 3, 2, 1}, {11}}};
  convention.write_general_view(bytes, array, 1);
  EXPECT_THAT(words, ElementsAre(9, 8, 7, 6, 5, 4, 3, 2, 1));
  words = {};
  convention.write_dense_view(bytes, array, 2);
  EXPECT_THAT(words, ElementsAre(9, 6, 11, 0, 0, 0, 0, 0, 0));
}

TEST(Convention3, AddsAWordBeforeAGeneralViewsAxes) {
  const kjit::Convention& convention = kjit::convention_of(3);
  std::array<std::int64_t, 10> words{};
  const kjit::Convention::Array array{nullptr, 8, 7, 1, {{6, 5, nullptr, 4, 3, 2}}};
  EXPECT_EQ(convention.general_view_bytes(1), sizeof words);
  convention.write_general_view(reinterpret_cast<std::byte*>(words.data()), array, 1);
  EXPECT_THAT(words, ElementsAre(0, 8, 7, 1, 6, 5, 0, 4, 3, 2));
}

}  // namespace
}  // namespace testing_kjit
