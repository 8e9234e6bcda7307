// A cubin is ELF. NVIDIA's sections are lists of attributes:
//
//   attribute = u8 format, u8 name, u16 value; for format 4, `value` bytes follow
//
// - 0x17 and 0x45 in .nv.info.KERNEL: u32, u16 ordinal, u16 offset, u32 size (0x17: from bit 18).
// - 0x10 in .nv.info.KERNEL: three u32, the required block.
// - 0x3f there: u32, the most blocks in a cluster.
// - 0x5b there: the grid counts clusters.
// - 0x2f in .nv.info: u32 index of a symbol, u32 registers.
// - 0x09 in .nv.compat: 1 for an `a` target.
//
// CUDA 13 adds .note.nv.cuinfo, an ELF note: u16 version, u16 PTX target, u16 release (130).

#include "compiler/artifact/image/cubin.hpp"

#include <elf.h>

#include <algorithm>
#include <map>

#include "support/fail.hpp"

namespace kjit {
namespace {

constexpr std::uint16_t cuda_machine = 190;

std::string_view part(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  Decoder in(bytes);
  in.raw(offset);
  return in.raw(size);
}

template <class T>
std::vector<T> table(std::string_view bytes, std::uint64_t offset, std::uint64_t count,
                     std::uint64_t entry_size) {
  if (count > bytes.size() || (count != 0 && entry_size != sizeof(T))) throw DecodeError();
  std::vector<T> entries;
  for (Decoder in(part(bytes, offset, count * sizeof(T))); !in.rest().empty();)
    entries.push_back(in.get_bytes_as<T>());
  return entries;
}

std::string text_at(std::string_view strings, std::uint64_t offset) {
  const std::size_t end = strings.find('\0', offset);
  if (end == std::string_view::npos) throw DecodeError();
  return std::string(strings.substr(offset, end - offset));
}

/// Sections for shared, local and uninitialised memory have a size but no bytes.
std::string_view content(std::string_view bytes, const Elf64_Shdr& section) {
  const std::uint32_t type = section.sh_type;
  const bool is_reserved = type == SHT_NULL || type == SHT_NOBITS || type == SHT_LOPROC + 7 ||
                           type == SHT_LOPROC + 9 || type == SHT_LOPROC + 10 ||
                           type == SHT_LOPROC + 21;
  return is_reserved ? std::string_view() : part(bytes, section.sh_offset, section.sh_size);
}

template <class Visit>
void for_each_attribute(std::string_view section, Visit visit) {
  for (Decoder in(section); !in.rest().empty();) {
    const auto format = in.get<std::uint8_t>();
    const auto name = in.get<std::uint8_t>();
    const auto value = in.get<std::uint16_t>();
    visit(name, value, Decoder(in.raw(format == 4 ? value : 0)));
  }
}

std::vector<std::size_t> parameter_sizes(std::string_view info) {
  std::map<std::size_t, std::size_t> by_ordinal;
  for_each_attribute(info, [&](std::uint8_t name, std::uint16_t, Decoder in) {
    if (name != 0x17 && name != 0x45) return;
    in.raw(4);
    const auto ordinal = in.get<std::uint16_t>();
    in.raw(2);
    const auto word = in.get<std::uint32_t>();
    by_ordinal[ordinal] = name == 0x17 ? word >> 18 : word & 0xffffU;
  });
  std::vector<std::size_t> sizes;
  for (const auto& [ordinal, size] : by_ordinal) {
    if (ordinal != sizes.size() || size == 0) throw DecodeError();
    sizes.push_back(size);
  }
  return sizes;
}

LaunchDemands launch_demands(std::string_view info) {
  LaunchDemands demands;
  for_each_attribute(info, [&](std::uint8_t name, std::uint16_t, Decoder in) {
    if (name == 0x10) {
      for (std::uint32_t& size : demands.threads) size = in.get<std::uint32_t>();
    }
    if (name == 0x3f) demands.most_cluster_blocks = in.get<std::uint32_t>();
    if (name == 0x5b) demands.grid_counts_clusters = true;
  });
  return demands;
}

/// The indices of the symbols' sections that are too large for the symbols to hold.
std::vector<Elf64_Word> wide_indices(std::string_view bytes,
                                     const std::vector<Elf64_Shdr>& sections) {
  const auto found =
      std::ranges::find(sections, Elf64_Word{SHT_SYMTAB_SHNDX}, &Elf64_Shdr::sh_type);
  if (found == sections.end()) return {};
  return table<Elf64_Word>(bytes, found->sh_offset, found->sh_size / sizeof(Elf64_Word),
                           sizeof(Elf64_Word));
}

/// By the index of the function's symbol.
std::map<std::uint32_t, int> register_counts(std::string_view info) {
  std::map<std::uint32_t, int> counts;
  for_each_attribute(info, [&](std::uint8_t name, std::uint16_t, Decoder in) {
    if (name != 0x2f) return;
    const auto symbol = in.get<std::uint32_t>();
    counts[symbol] = in.get<int>();
  });
  return counts;
}

Target target_of(const Elf64_Ehdr& header, std::string_view compatibility) {
  const bool is_newer = header.e_ident[EI_ABIVERSION] >= 8;
  bool is_specific = (header.e_flags & (is_newer ? 0x8U : 0x800U)) != 0;
  for_each_attribute(compatibility, [&](std::uint8_t name, std::uint16_t value, Decoder) {
    is_specific |= name == 9 && (value & 0xffU) != 0;
  });
  return Target(fmt::format("sm_{}{}", (header.e_flags >> (is_newer ? 8 : 0)) & 0xffU,
                            is_specific ? "a" : ""));
}

/// A cubin's sections. Making one checks that each lies within the file.
struct Sections {
  explicit Sections(std::string_view bytes) : header(Decoder(bytes).get_bytes_as<Elf64_Ehdr>()) {
    if (header.e_machine != cuda_machine || header.e_ident[EI_CLASS] != ELFCLASS64)
      fail<LoadError>("it is an ELF file, but not a 64-bit cubin");
    // Numbers too large for the header, as with 65,280 sections or more, are in the first
    // section's.
    const Elf64_Shdr first =
        table<Elf64_Shdr>(bytes, header.e_shoff, 1, header.e_shentsize).front();
    const std::uint64_t segment_count = header.e_phnum != PN_XNUM ? header.e_phnum : first.sh_info;
    const std::uint64_t section_count = header.e_shnum != 0 ? header.e_shnum : first.sh_size;
    for (const auto& segment :
         table<Elf64_Phdr>(bytes, header.e_phoff, segment_count, header.e_phentsize))
      part(bytes, segment.p_offset, segment.p_filesz);
    all = table<Elf64_Shdr>(bytes, header.e_shoff, section_count, header.e_shentsize);
    names = content(bytes, at(header.e_shstrndx != SHN_XINDEX ? header.e_shstrndx : first.sh_link));
    for (const Elf64_Shdr& section : all) {
      at(section.sh_link);
      by_name[text_at(names, section.sh_name)] = content(bytes, section);
    }
  }

  const Elf64_Shdr& at(std::size_t index) const {
    return index < all.size() ? all[index] : throw DecodeError();
  }

  Elf64_Ehdr header;
  std::vector<Elf64_Shdr> all;
  std::string_view names;
  std::map<std::string, std::string_view> by_name;
};

constexpr std::string_view kernel_info = ".nv.info.";

}  // namespace

std::map<std::string, LaunchDemands> demands_in_cubin(std::string_view bytes) {
  const Sections sections(bytes);
  std::map<std::string, LaunchDemands> demands;
  for (const auto& [name, info] : sections.by_name) {
    if (name.starts_with(kernel_info))
      demands.emplace(name.substr(kernel_info.size()), launch_demands(info));
  }
  return demands;
}

int release_of_cubin(std::string_view bytes) {
  Decoder note(Sections(bytes).by_name[".note.nv.cuinfo"]);
  if (note.rest().empty()) return 0;
  const std::size_t name_size = note.get_bytes_as<Elf64_Nhdr>().n_namesz;
  note.raw(((name_size + 3) / 4 * 4) + 4);
  const int release = note.get<std::uint16_t>();
  return (release / 10 * 1000) + (release % 10 * 10);
}

Image read_cubin(std::string_view bytes) {
  Sections sections(bytes);
  auto& by_name = sections.by_name;
  Image image{.target = target_of(sections.header, by_name[".nv.compat"])};
  for (const Elf64_Shdr& section : sections.all) {
    if (section.sh_type != SHT_SYMTAB) continue;
    const std::string_view strings = content(bytes, sections.at(section.sh_link));
    std::map<std::uint32_t, int> registers = register_counts(by_name[".nv.info"]);
    const std::vector<Elf64_Word> wide = wide_indices(bytes, sections.all);
    std::uint32_t next = 0;
    for (const auto& symbol : table<Elf64_Sym>(
             bytes, section.sh_offset, section.sh_size / sizeof(Elf64_Sym), section.sh_entsize)) {
      const std::uint32_t index = next++;
      const std::string name = text_at(strings, symbol.st_name);
      const bool is_wide = symbol.st_shndx == SHN_XINDEX;
      if (symbol.st_shndx == SHN_UNDEF || (symbol.st_shndx >= SHN_LORESERVE && !is_wide)) continue;
      if (is_wide && index >= wide.size()) throw DecodeError();
      const std::string home =
          text_at(sections.names, sections.at(is_wide ? wide[index] : symbol.st_shndx).sh_name);
      const unsigned type = ELF64_ST_TYPE(symbol.st_info);
      constexpr unsigned is_entry = 0x10;
      if (type == STT_FUNC && (symbol.st_other & is_entry) != 0) {
        const std::string_view info = by_name[std::string(kernel_info) + name];
        image.kernels.push_back(
            {name, parameter_sizes(info), registers[index], launch_demands(info)});
      }
      const auto variable =
          type == STT_OBJECT && (home.starts_with(".nv.global") || home == ".nv.constant3")
              ? users_variable(name)
              : std::nullopt;
      if (variable) image.variables.push_back(*variable);
    }
  }
  image.bytes = bytes;
  return image;
}

}  // namespace kjit
