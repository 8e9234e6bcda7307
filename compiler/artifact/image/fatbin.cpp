//   file   = fatbins, with zeros between them
//   fatbin = u32 magic, u16 version, u16 header size, u64 size of the members, members
//   member = Member, the rest of its header, payload
//
// `nvcc --concat` compresses several images as one member, a group. The rest of its header is
// u32 count, u32 size, and a header for each image, whose `header_size` is instead the image's
// offset in the group's payload.

#include "compiler/artifact/image/fatbin.hpp"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>

#include "compiler/artifact/image/cubin.hpp"
#include "compiler/artifact/image/ptx.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

struct Member {
  enum Kind : std::uint16_t { ptx = 1, cubin = 2, lto = 8, group = 0x100 };
  static constexpr std::uint64_t lz4 = 0x2000;
  static constexpr std::uint64_t zstd = 0x8000;
  static constexpr std::uint64_t specific = 0x100000;
  static constexpr std::uint64_t family = 0x200000;

  std::uint16_t kind, version;
  std::uint32_t header_size;
  std::uint64_t payload_size;
  std::uint32_t compressed_size, options_offset, code_version, architecture, name_offset, name_size;
  std::uint64_t flags, reserved, decompressed_size;

  bool is_image() const { return kind == ptx || kind == cubin; }

  Target target() const {
    const char* suffix = (flags & family) != 0 ? "f" : "";
    return Target(fmt::format("{}_{}{}", kind == cubin ? "sm" : "compute", architecture,
                              (flags & specific) != 0 ? "a" : suffix));
  }
};

/// A member as it lies in the file.
struct Stored {
  Member header;
  /// Those in a group; else `header` alone.
  std::vector<Member> contents;
  std::string_view payload;
};

std::string decompress(const Member& member, std::string_view payload) {
  if ((member.flags & (Member::lz4 | Member::zstd)) == 0) return std::string(payload);
  payload = Decoder(payload).raw(member.compressed_size);
  // A damaged size must not exhaust memory. At best, LZ4 spends a byte on 255, and Zstandard four
  // on 128 KiB; and Zstandard states the size too.
  const bool is_zstd = (member.flags & Member::zstd) != 0;
  const std::uint64_t stated =
      is_zstd ? ZSTD_getFrameContentSize(payload.data(), payload.size()) : ZSTD_CONTENTSIZE_UNKNOWN;
  if (member.decompressed_size > payload.size() * (is_zstd ? 32768 : 255) ||
      (stated != ZSTD_CONTENTSIZE_UNKNOWN && stated != member.decompressed_size))
    throw DecodeError();
  if (std::max<std::uint64_t>(member.decompressed_size, payload.size()) > 1U << 30)
    fail<LoadError>("it has a compressed image of more than 1 GiB");
  std::string bytes(member.decompressed_size, '\0');
  const std::size_t size =
      is_zstd ? ZSTD_decompress(bytes.data(), bytes.size(), payload.data(), payload.size())
              : static_cast<std::size_t>(LZ4_decompress_safe(payload.data(), bytes.data(),
                                                             static_cast<int>(payload.size()),
                                                             static_cast<int>(bytes.size())));
  if (size != bytes.size()) throw DecodeError();
  return bytes;
}

/// These headers do not say how long they are, with their names and options. The next one is known
/// by its version, and by an offset at which the last image ends.
std::vector<Member> read_group(const Member& group, Decoder in) {
  const auto count = in.get<std::uint32_t>();
  in.raw(4);
  std::vector<Member> members;
  for (std::uint64_t offset = 0; members.size() < count;) {
    const auto member = Decoder(in.rest()).get_bytes_as<Member>();
    const bool is_next = member.version == group.version && member.header_size == offset;
    in.raw(is_next ? sizeof member : 8);
    if (!is_next) continue;
    members.push_back(member);
    offset += member.payload_size;
  }
  return members;
}

/// The header, and then the members.
std::pair<std::string_view, std::string_view> parts_of_fatbin(std::string_view bytes) {
  Decoder header(bytes);
  header.raw(6);
  const auto header_size = header.get<std::uint16_t>();
  const auto size = header.get<std::uint64_t>();
  if (header_size < 16) throw DecodeError();
  Decoder whole(bytes);
  return {whole.raw(header_size), whole.raw(size)};
}

std::vector<Stored> members_of_fatbin(std::string_view fatbin) {
  std::vector<Stored> members;
  for (Decoder in(parts_of_fatbin(fatbin).second); !in.rest().empty();) {
    const auto header = in.get_bytes_as<Member>();
    const Decoder more(in.raw(std::uint64_t{header.header_size} - sizeof header));
    members.push_back(
        {header, header.kind == Member::group ? read_group(header, more) : std::vector{header},
         in.raw(header.payload_size)});
  }
  return members;
}

}  // namespace

std::vector<std::string_view> split_fatbins(std::string_view bytes) {
  std::vector<std::string_view> fatbins;
  while (format_of(bytes.substr(0, 4)) == ImageFormat::fatbin) {
    const auto [header, members] = parts_of_fatbin(bytes);
    fatbins.push_back(bytes.substr(0, header.size() + members.size()));
    bytes.remove_prefix(
        std::min(bytes.find_first_not_of('\0', fatbins.back().size()), bytes.size()));
  }
  return fatbins;
}

CodeUnit read_fatbin(std::string_view fatbin) {
  CodeUnit unit;
  for (const Stored& stored : members_of_fatbin(fatbin)) {
    const bool has_image = std::ranges::any_of(stored.contents, &Member::is_image);
    const std::string payload = has_image ? decompress(stored.header, stored.payload) : "";
    Decoder in(payload);
    for (const Member& member : stored.contents) {
      const bool is_in_group = has_image && stored.header.kind == Member::group;
      const std::string_view bytes = is_in_group ? in.raw(member.payload_size) : in.rest();
      if (member.kind == Member::ptx) unit.images.push_back(read_ptx(bytes));
      if (member.kind == Member::cubin) unit.images.push_back(read_cubin(bytes));
      if (member.kind == Member::lto) unit.link_targets.push_back(member.target());
    }
  }
  unit.has_lto = !unit.link_targets.empty();
  if (unit.has_lto) unit.for_linker = fatbin;
  return unit;
}

void add_outline(CodeUnit& unit, std::string_view fatbin) {
  for (const Stored& stored : members_of_fatbin(fatbin)) {
    for (const Member& member : stored.contents) {
      if (!member.is_image() && member.kind != Member::lto) continue;
      unit.has_lto |= member.kind == Member::lto;
      if (std::ranges::count(unit.link_targets, member.target()) == 0)
        unit.link_targets.push_back(member.target());
    }
  }
}

}  // namespace kjit
