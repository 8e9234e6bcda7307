// Numbers are LEB128, and names are indices into the strings.
//
//   file      = 8 bytes of magic, 4 of version, sections, 0
//   section   = u8 kind, size, [alignment, padding: if the kind's top bit is set], contents
//   strings   = count, padding to 4, a u32 offset for each, characters
//   functions = count, then for each its name and more
//   variables = count, then for each its name, type, value, alignment, visibility, is constant

#include "compiler/worker/cuda/tile_ir.hpp"

#include <map>
#include <vector>

#include "support/encoding.hpp"

namespace kjit {
namespace {

enum class TileSection : std::uint8_t { end = 0, strings = 1, functions = 2, variables = 6 };

std::uint64_t read_number(Decoder& in) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = in.get<std::uint8_t>();
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  throw DecodeError();
}

/// `in` began with `whole`.
void skip_padding(Decoder& in, std::string_view whole, std::uint64_t alignment) {
  if (alignment == 0) throw DecodeError();
  const std::uint64_t offset = whole.size() - in.rest().size();
  in.raw((alignment - (offset % alignment)) % alignment);
}

std::map<TileSection, std::string_view> read_sections(std::string_view bytes) {
  std::map<TileSection, std::string_view> sections;
  Decoder in(bytes);
  in.raw(12);
  while (true) {
    const auto byte = in.get<std::uint8_t>();
    const auto kind = static_cast<TileSection>(byte & 0x7fU);
    if (kind == TileSection::end) return sections;
    const std::uint64_t size = read_number(in);
    if (byte >= 0x80) skip_padding(in, bytes, read_number(in));
    sections[kind] = in.raw(size);
  }
}

std::vector<std::string> read_strings(std::string_view section) {
  Decoder in(section);
  const std::uint64_t count = read_number(in);
  skip_padding(in, section, sizeof(std::uint32_t));
  std::vector<std::size_t> offsets;
  while (offsets.size() < count) offsets.push_back(in.get<std::uint32_t>());
  offsets.push_back(in.rest().size());
  std::vector<std::string> strings;
  strings.reserve(count);
  for (std::size_t i = 0; i < count; ++i) strings.emplace_back(in.raw(offsets[i + 1] - offsets[i]));
  return strings;
}

}  // namespace

TileIr read_tile_ir(std::string_view bytes) try {
  if (bytes.empty()) return {};
  std::map<TileSection, std::string_view> sections = read_sections(bytes);
  const std::vector<std::string> strings = read_strings(sections[TileSection::strings]);
  const auto read_name = [&](Decoder& in) {
    const std::uint64_t index = read_number(in);
    return index < strings.size() ? strings[index] : throw DecodeError();
  };

  TileIr ir;
  Decoder functions(sections[TileSection::functions]);
  const std::uint64_t count = read_number(functions);
  // NVRTC makes one up for a source that has none.
  ir.has_kernels = count > 1 || (count == 1 && read_name(functions) != "__$dummy_kernel");

  if (!sections.contains(TileSection::variables)) return ir;
  Decoder variables(sections[TileSection::variables]);
  for (std::uint64_t left = read_number(variables); left > 0; --left) {
    std::string name = read_name(variables);
    for (int field = 0; field < 4; ++field) read_number(variables);
    if (read_number(variables) != 0) ir.constants.insert(std::move(name));
  }
  if (!variables.rest().empty()) ir.constants.clear();
  return ir;
} catch (const DecodeError&) {
  return {.has_kernels = true};
}

}  // namespace kjit
