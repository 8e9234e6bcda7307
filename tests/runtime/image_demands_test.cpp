// What the readers of cubins and PTX find out for a launch.

#include <elf.h>

#include <cstring>

#include "compiler/artifact/image/image.hpp"
#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

const kjit::Image::Kernel& kernel_in(const kjit::Image& image, const std::string& symbol) {
  const auto found = std::ranges::find(image.kernels, symbol, &kjit::Image::Kernel::symbol);
  return image.kernels.at(static_cast<std::size_t>(found - image.kernels.begin()));
}

kjit::Image ptx_with(const std::string& kernels, const std::string& opening = "") {
  return kjit::read_images(opening + ".version 9.0\n.target sm_90\n" + kernels).at(0);
}

TEST(PtxReader, TakesIntegersInEveryBase) {
  const kjit::Image image = ptx_with(
      ".entry k(.param .b8 a[0x10], .param .b8 b[020], .param .b8 c[0b11], .param .b32 d[5U], "
      ".param .b8 e[0XaU][2]) .reqntid 0x20, 010 {}");
  EXPECT_THAT(image.kernels.at(0).sizes, ElementsAre(16, 16, 3, 20, 20));
  EXPECT_THAT(image.kernels.at(0).demands.threads, ElementsAre(32, 8, 1));
  for (const std::string size : {"09", "0x", "1z", "0x10000", "4096][4096][4096][4096][4096][17"})
    EXPECT_REFUSED(LoadError, "no possible size",
                   ptx_with(".entry k(.param .b8 a[" + size + "]) {}"));
  EXPECT_REFUSED(LoadError, "block of no possible size", ptx_with(".entry k() .reqntid 0 {}"));
}

TEST(PtxReader, SkipsLineMarkers) {
  const kjit::Image image =
      ptx_with(".entry k(\n# 9 \"b.h\" 2\n.param .u32 n) {}", "# 1 \"a.ptx\"\n#line 4\n");
  EXPECT_THAT(image.kernels.at(0).sizes, ElementsAre(4));
  EXPECT_EQ(image.bytes.find_first_not_of(" \n"), image.bytes.find(".version"));
  EXPECT_EQ(kjit::format_of("#include <a.h>\nint x;"), kjit::ImageFormat::unknown);
}

TEST(PtxReader, GivesEachKernelItsOwnDemands) {
  const kjit::Image image = ptx_with(
      ".entry a() .blocksareclusters .reqntid 4, 3, 2 .reqnctapercluster 2 {}\n"
      ".entry b .maxntid 64 .maxclusterrank 4 {}");
  EXPECT_THAT(kernel_in(image, "a").demands.threads, ElementsAre(4, 3, 2));
  EXPECT_TRUE(kernel_in(image, "a").demands.grid_counts_clusters);
  EXPECT_THAT(kernel_in(image, "b").demands.threads, Each(0));
  EXPECT_FALSE(kernel_in(image, "b").demands.grid_counts_clusters);
  EXPECT_EQ(kernel_in(image, "b").demands.most_cluster_blocks, 4U);
}

void expect_demands_cubin(const std::string& bytes) {
  const kjit::Image image = kjit::read_images(bytes).at(0);
  EXPECT_THAT(kernel_in(image, "fixed").sizes, ElementsAre(8));
  EXPECT_THAT(kernel_in(image, "fixed").demands.threads, ElementsAre(32, 2, 1));
  EXPECT_THAT(kernel_in(image, "bounded").demands.threads, Each(0));
  EXPECT_EQ(kernel_in(image, "bounded").demands.most_cluster_blocks, 4U);
  EXPECT_EQ(image.variables.at(0).name, "counter");
}

template <class T>
T struct_at(const std::string& bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, &bytes.at(offset), sizeof value);
  return value;
}

template <class T>
void put_struct(std::string& bytes, std::size_t offset, const T& value) {
  bytes.replace(offset, sizeof value, reinterpret_cast<const char*>(&value), sizeof value);
}

/// The same cubin in the form of one with 65,280 sections, which would take long to compile.
std::string with_wide_numbers(std::string bytes, std::uint64_t claimed_sections = 0) {
  auto header = struct_at<Elf64_Ehdr>(bytes, 0);
  std::vector<Elf64_Shdr> sections(header.e_shnum);
  std::memcpy(sections.data(), &bytes.at(header.e_shoff), sections.size() * sizeof(Elf64_Shdr));
  const Elf64_Shdr symbols =
      *std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  Elf64_Shdr indices{.sh_type = SHT_SYMTAB_SHNDX, .sh_offset = bytes.size()};
  for (std::size_t at = symbols.sh_offset; at < symbols.sh_offset + symbols.sh_size;
       at += sizeof(Elf64_Sym)) {
    auto symbol = struct_at<Elf64_Sym>(bytes, at);
    put_struct(bytes, bytes.size(), Elf64_Word{symbol.st_shndx});
    if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx < SHN_LORESERVE)
      symbol.st_shndx = SHN_XINDEX;
    put_struct(bytes, at, symbol);
  }
  indices.sh_size = bytes.size() - indices.sh_offset;
  sections.push_back(indices);
  sections[0].sh_size = claimed_sections != 0 ? claimed_sections : sections.size();
  sections[0].sh_link = std::exchange(header.e_shstrndx, SHN_XINDEX);
  header.e_shnum = 0;
  header.e_shoff = bytes.size();
  for (const Elf64_Shdr& section : sections) put_struct(bytes, bytes.size(), section);
  put_struct(bytes, 0, header);
  return bytes;
}

TEST(CubinReader, FindsDemandsHoweverSectionsAreNumbered) {
  const std::string cubin = read_file(built("share/test-images/demands.cubin"));
  expect_demands_cubin(cubin);
  expect_demands_cubin(with_wide_numbers(cubin));
  EXPECT_REFUSED(LoadError, "damaged",
                 kjit::read_images(with_wide_numbers(cubin, (1UL << 58) + 2)));
}

}  // namespace
}  // namespace testing_kjit
