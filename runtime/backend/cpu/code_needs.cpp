#include "runtime/backend/cpu/code_needs.hpp"

#include <elf.h>

#include <algorithm>
#include <map>

#include "support/encoding.hpp"

namespace kjit::detail {
namespace {

/// More than a process can map, and small enough that sums do not overflow.
constexpr std::uint64_t hopeless_frame = std::uint64_t{1} << 56;

using ElfSections = std::map<std::string_view, std::string_view>;

ElfSections sections_of(std::string_view file, const Elf64_Ehdr& header) {
  const auto from = [](std::string_view bytes, std::uint64_t offset) {
    Decoder in(bytes);
    in.raw(offset);
    return in;
  };
  const auto section = [&](std::uint64_t index) {
    return from(file, header.e_shoff + (index * sizeof(Elf64_Shdr))).get_bytes_as<Elf64_Shdr>();
  };
  const auto content = [&](const Elf64_Shdr& each) {
    return each.sh_type == SHT_NOBITS ? "" : from(file, each.sh_offset).raw(each.sh_size);
  };
  const std::string_view names = content(section(header.e_shstrndx));
  ElfSections sections;
  for (unsigned i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr each = section(i);
    const std::string_view name = from(names, each.sh_name).rest();
    sections[name.substr(0, name.find('\0'))] = content(each);
  }
  return sections;
}

std::uint64_t add_frame(std::uint64_t sum, std::uint64_t frame) {
  return std::min(sum + std::min(frame, hopeless_frame), hopeless_frame);
}

/// LLVM writes each function's address, and the size of its frame in LEB128.
std::uint64_t stated_frames(std::string_view table) {
  std::uint64_t sum = 0;
  for (Decoder in(table); !in.rest().empty();) {
    in.raw(sizeof(Elf64_Addr));
    std::uint64_t frame = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = in.get<std::uint8_t>();
      frame |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    sum = add_frame(sum, frame);
  }
  return sum;
}

/// Older bundles have no such table. Their x86-64 code makes a frame of 128 bytes or more in one of
/// three ways. Bytes that only look like those add to the sum, which costs just address space.
std::uint64_t subtracted_frames(std::string_view code) {
  constexpr std::string_view subtract_number = "\x48\x81\xec";  // sub rsp, imm32
  constexpr std::string_view subtract_rax = "\x48\x29\xc4";     // sub rsp, rax
  constexpr std::string_view load_eax = "\xb8";                 // mov eax, imm32
  constexpr std::string_view load_rax = "\x48\xb8";             // movabs rax, imm64
  std::uint64_t sum = 0;
  const auto add_each = [&]<class Size>(Size, std::string_view before, std::string_view after) {
    for (std::size_t at = code.find(before); at != std::string_view::npos;
         at = code.find(before, at + 1)) {
      Decoder in(code.substr(at + before.size()));
      if (in.rest().size() < sizeof(Size)) break;
      const auto frame = in.get<Size>();
      if (in.rest().starts_with(after) && frame % 8 == 0) sum = add_frame(sum, frame);
    }
  };
  add_each(std::uint32_t(), subtract_number, "");
  add_each(std::uint32_t(), load_eax, subtract_rax);
  add_each(std::uint64_t(), load_rax, subtract_rax);
  return sum;
}

}  // namespace

CodeNeeds read_code_needs(std::string_view shared_object) {
  constexpr std::uint64_t unknown_frames = 256 << 20;  // The dialect's limit.
  // Of the C library's functions that a kernel can call, only printf takes more than a little.
  constexpr std::uint64_t printf_frames = 128 << 10;
  const auto header = Decoder(shared_object).get_bytes_as<Elf64_Ehdr>();
  ElfSections sections = sections_of(shared_object, header);
  const std::string_view table = sections[".stack_sizes"];
  const std::uint64_t frames = !table.empty() ? stated_frames(table)
                               : header.e_machine == EM_X86_64
                                   ? subtracted_frames(sections[".text"])
                                   : unknown_frames;
  const bool prints =
      sections[".dynstr"].find(std::string_view("\0printf\0", 8)) != std::string_view::npos;
  // A recursive function tests its own depth. Aligning a frame can skip as much as the frame itself
  // takes.
  return {.stack_bytes = (2 * frames) + (prints ? printf_frames : 0),
          .has_lines = sections.contains(".debug_line")};
}

}  // namespace kjit::detail
