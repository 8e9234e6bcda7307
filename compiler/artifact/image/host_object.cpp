// nvcc puts an object's fatbins in the section `__nv_relfatbin` if their code is relocatable, and
// else in `.nv_fatbin`.
//
//   archive = "!<arch>\n", members
//   member  = 16 bytes of name, 32 of no interest, 10 of size in decimal, "`\n", bytes, padding to
//   2

#include "compiler/artifact/image/host_object.hpp"

#include <elf.h>

#include <algorithm>
#include <charconv>

#include "compiler/artifact/image/fatbin.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

constexpr std::string_view relocatable_section = "__nv_relfatbin";

Decoder from_offset(std::string_view bytes, std::uint64_t offset) {
  Decoder in(bytes);
  in.raw(offset);
  return in;
}

std::vector<std::string_view> fatbins_in_section(std::string_view object, std::string_view name) {
  const auto header = Decoder(object).get_bytes_as<Elf64_Ehdr>();
  const auto section_at = [&](std::uint64_t index) {
    Decoder in = from_offset(object, header.e_shoff);
    in.raw(index * sizeof(Elf64_Shdr));
    return in.get_bytes_as<Elf64_Shdr>();
  };
  const auto bytes_of = [&](const Elf64_Shdr& section) {
    return from_offset(object, section.sh_offset).raw(section.sh_size);
  };
  // Numbers that are too large for the header lie in the first section.
  const std::uint64_t count = header.e_shnum != 0 ? header.e_shnum : section_at(0).sh_size;
  const std::string_view names = bytes_of(
      section_at(header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : section_at(0).sh_link));
  std::vector<std::string_view> fatbins;
  for (std::uint64_t i = 0; i < count; ++i) {
    const Elf64_Shdr section = section_at(i);
    const std::string_view text = from_offset(names, section.sh_name).rest();
    if (text.substr(0, text.find('\0')) == name)
      std::ranges::copy(split_fatbins(bytes_of(section)), std::back_inserter(fatbins));
  }
  return fatbins;
}

}  // namespace

bool is_host_object(std::string_view bytes) {
  if (!bytes.starts_with(ELFMAG) || bytes.size() < sizeof(Elf64_Ehdr)) return false;
  const auto header = Decoder(bytes).get_bytes_as<Elf64_Ehdr>();
  return header.e_type == ET_REL && header.e_ident[EI_CLASS] == ELFCLASS64 &&
         header.e_machine != EM_CUDA;
}

std::vector<CodeUnit> read_host_object(std::string_view bytes) {
  std::vector<CodeUnit> units;
  for (const std::string_view section : {relocatable_section, std::string_view(".nv_fatbin")}) {
    for (const std::string_view fatbin : fatbins_in_section(bytes, section))
      units.push_back(read_fatbin(fatbin));
  }
  if (units.empty()) fail<LoadError>("it is an object file with no device code");
  return units;
}

CodeUnit read_archive(std::string_view bytes) {
  if (bytes.starts_with("!<thin>"))
    fail<LoadError>("it is a thin archive, which only names its members; link those instead");
  CodeUnit unit;
  for (Decoder in = from_offset(bytes, 8); !in.rest().empty();) {
    const std::string_view header = in.raw(60);
    std::uint64_t size = 0;
    if (std::from_chars(&header[48], &header[58], size).ec != std::errc() ||
        !header.ends_with("`\n"))
      throw DecodeError();
    const std::string_view member = in.raw(size);
    if (size % 2 != 0 && !in.rest().empty()) in.raw(1);
    if (!is_host_object(member)) continue;
    for (const std::string_view fatbin : fatbins_in_section(member, relocatable_section))
      add_outline(unit, fatbin);
  }
  if (unit.link_targets.empty()) {
    fail<LoadError>(
        "it is an archive with no relocatable device code; compile its members with nvcc -dc");
  }
  unit.for_linker = bytes;
  return unit;
}

}  // namespace kjit
