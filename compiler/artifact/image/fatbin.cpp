//   fatbin = u32 magic, u16 version, u16 header size, u64 size of the members, members
//   member = Member, the rest of its header, payload

#include "compiler/artifact/image/fatbin.hpp"

#include <lz4.h>
#include <zstd.h>

#include "compiler/artifact/image/cubin.hpp"
#include "compiler/artifact/image/ptx.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

struct Member {
  enum Kind : std::uint16_t { ptx = 1, cubin = 2, lto = 8 };
  static constexpr std::uint64_t lz4 = 0x2000;
  static constexpr std::uint64_t zstd = 0x8000;

  std::uint16_t kind, version;
  std::uint32_t header_size;
  std::uint64_t payload_size;
  std::uint32_t compressed_size, options_offset, code_version, architecture, name_offset, name_size;
  std::uint64_t flags, reserved, decompressed_size;
};

std::string decompress(const Member& member, std::string_view payload) {
  if ((member.flags & (Member::lz4 | Member::zstd)) == 0) return std::string(payload);
  payload = Decoder(payload).raw(member.compressed_size);
  // No real code shrinks further, and a damaged size must not exhaust memory.
  constexpr std::uint64_t most = 1U << 30;
  if (member.decompressed_size > std::min(most, (payload.size() * 1024) + (1U << 20)) ||
      payload.size() > most)
    throw DecodeError();
  std::string bytes(member.decompressed_size, '\0');
  const std::size_t size =
      (member.flags & Member::zstd) != 0
          ? ZSTD_decompress(bytes.data(), bytes.size(), payload.data(), payload.size())
          : static_cast<std::size_t>(LZ4_decompress_safe(payload.data(), bytes.data(),
                                                         static_cast<int>(payload.size()),
                                                         static_cast<int>(bytes.size())));
  if (size != bytes.size()) throw DecodeError();
  return bytes;
}

}  // namespace

Fatbin read_fatbin(std::string_view bytes) {
  Decoder header(bytes);
  header.raw(6);
  const auto header_size = header.get<std::uint16_t>();
  const auto size = header.get<std::uint64_t>();
  Decoder whole(bytes);
  whole.raw(header_size);

  Fatbin fatbin;
  for (Decoder in(whole.raw(size)); !in.rest().empty();) {
    const auto member = in.get_bytes_as<Member>();
    in.raw(std::uint64_t{member.header_size} - sizeof member);
    const std::string_view payload = in.raw(member.payload_size);
    if (member.kind == Member::ptx) fatbin.images.push_back(read_ptx(decompress(member, payload)));
    if (member.kind == Member::cubin)
      fatbin.images.push_back(read_cubin(decompress(member, payload)));
    fatbin.has_lto |= member.kind == Member::lto;
  }
  if (fatbin.images.empty() && !fatbin.has_lto) fail<LoadError>("it is a fatbin with no code");
  return fatbin;
}

}  // namespace kjit
