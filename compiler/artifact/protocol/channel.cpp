#include "compiler/artifact/protocol/channel.hpp"

#include <sys/socket.h>

#include <cerrno>

#include "support/encoding.hpp"

namespace kjit {
namespace {

/// Raised with any change to Request or Response.
constexpr std::uint32_t protocol = 0x6b6a0005;

bool should_retry(ssize_t result, Watch watch) {
  if (result >= 0 || (errno != EINTR && errno != EAGAIN)) return false;
  watch();
  return true;
}

std::optional<std::string> receive_exactly(int socket, std::size_t size, Watch watch) {
  std::string bytes(size, '\0');
  for (std::size_t done = 0; done < size;) {
    const ssize_t got = ::recv(socket, &bytes[done], size - done, 0);
    if (should_retry(got, watch)) continue;
    if (got <= 0) return std::nullopt;
    done += static_cast<std::size_t>(got);
  }
  return bytes;
}

}  // namespace

std::string frame_message(std::string_view bytes) { return encode(protocol, bytes); }

bool send_message(int socket, std::string_view bytes, Watch watch) {
  const std::string framed = frame_message(bytes);
  for (std::string_view rest = framed; !rest.empty();) {
    const ssize_t sent = ::send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (should_retry(sent, watch)) continue;
    if (sent < 0) return false;
    rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

std::optional<std::string> receive_message(int socket, Watch watch) {
  const auto header = receive_exactly(socket, sizeof protocol + sizeof(std::uint64_t), watch);
  if (!header) return std::nullopt;
  Decoder in(*header);
  if (in.get<std::uint32_t>() != protocol) throw DecodeError();
  return receive_exactly(socket, in.get<std::uint64_t>(), watch);
}

}  // namespace kjit
