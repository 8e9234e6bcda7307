#pragma once

#include <optional>
#include <string>
#include <string_view>

// Messages on the socket between the library and a worker.
//
//   message = u32 protocol, u64 length, bytes
namespace kjit {

/// The descriptor on which a worker finds its end of the socket.
inline constexpr int worker_socket = 3;

/// False when the other side has gone. Never raises SIGPIPE.
bool send_message(int socket, std::string_view bytes);

/// Waits for a message; nothing when the other side has gone. Throws DecodeError when the other
/// side speaks another protocol.
std::optional<std::string> receive_message(int socket);

}  // namespace kjit
