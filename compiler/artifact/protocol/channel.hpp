#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/function_ref.hpp"

// Messages on the socket between the library and a worker.
//
//   message = u32 protocol, u64 length, bytes
namespace kjit {

/// The descriptor on which a worker finds its end of the socket.
inline constexpr int worker_socket = 3;

/// A worker's exit status when the system gives it no thread to compile on.
inline constexpr int worker_has_no_thread = 71;

/// Called while a transfer is under way, at least as often as the socket's timeouts expire. It may
/// throw to give up.
using Watch = FunctionRef<void()>;

/// The bytes on the socket.
std::string frame_message(std::string_view bytes);

/// False when the other side has gone. Never raises SIGPIPE.
bool send_message(int socket, std::string_view bytes, Watch watch = [] {});

/// Waits for a message; nothing when the other side has gone. Throws DecodeError when the other
/// side speaks another protocol.
std::optional<std::string> receive_message(int socket, Watch watch = [] {});

}  // namespace kjit
