#include "compiler/artifact/channel.hpp"

#include <sys/socket.h>

#include <cerrno>

#include "support/encoding.hpp"

namespace kjit {
namespace {

/// Raised with any change to Request or Response.
constexpr std::uint32_t protocol = 0x6b6a0001;

bool send_all(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) return false;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

std::optional<std::string> receive_exactly(int socket, std::size_t size) {
  std::string bytes(size, '\0');
  for (std::size_t done = 0; done < size;) {
    const ssize_t got = ::recv(socket, &bytes[done], size - done, 0);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) return std::nullopt;
    done += static_cast<std::size_t>(got);
  }
  return bytes;
}

}  // namespace

bool send_message(int socket, std::string_view bytes) {
  return send_all(socket, encode(protocol, bytes));
}

std::optional<std::string> receive_message(int socket) {
  const auto header = receive_exactly(socket, sizeof protocol + sizeof(std::uint64_t));
  if (!header) return std::nullopt;
  Decoder in(*header);
  if (in.get<std::uint32_t>() != protocol) throw DecodeError();
  return receive_exactly(socket, in.get<std::uint64_t>());
}

}  // namespace kjit
