#include "support/build_id.hpp"

#include <elf.h>

#include "support/file.hpp"

namespace kjit {
namespace {

std::optional<Digest> find_in_notes(std::string_view notes) {
  const auto padded = [](std::uint64_t size) { return (size + 3) / 4 * 4; };
  for (Decoder in(notes); !in.rest().empty();) {
    const auto note = in.get_bytes_as<Elf64_Nhdr>();
    const std::string_view owner = in.raw(padded(note.n_namesz));
    const std::string_view content = in.raw(padded(note.n_descsz));
    if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) return hash_bytes(content);
  }
  return std::nullopt;
}

std::optional<Digest> find_in_file(const InputFile& file) try {
  const std::string start = file.read(0, sizeof(Elf64_Ehdr));
  if (!start.starts_with(ELFMAG)) return std::nullopt;
  Decoder start_in(start);
  const auto header = start_in.get_bytes_as<Elf64_Ehdr>();
  const std::string table = file.read(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
  for (Decoder in(table); !in.rest().empty();) {
    const auto segment = in.get_bytes_as<Elf64_Phdr>();
    if (segment.p_type != PT_NOTE) continue;
    if (auto id = find_in_notes(file.read(segment.p_offset, segment.p_filesz))) return id;
  }
  return std::nullopt;
} catch (const DecodeError&) {
  return std::nullopt;
}

}  // namespace

Digest build_id(const std::filesystem::path& path) {
  const InputFile file(path);
  const std::optional<Digest> id = find_in_file(file);
  return id ? *id : hash_bytes(file.read_all());
}

}  // namespace kjit
