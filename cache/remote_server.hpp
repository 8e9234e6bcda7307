#pragma once

#include <chrono>
#include <optional>

#include "cache/redis.hpp"
#include "support/mutex.hpp"

namespace kjit {

/// This process's line to one server, shared by its threads. Once the server has failed, or its
/// delays have added up to the timeout, no caller waits for it again: a background thread finds out
/// when it is back.
class RemoteServer {
 public:
  /// It lives as long as the process.
  static RemoteServer& at(const RedisAddress& address);

  explicit RemoteServer(RedisAddress address) : address_(std::move(address)) {}

  /// Nothing, after a warning, if the server is away or refuses.
  std::optional<RedisReply> call(const RedisCommand& command, std::chrono::milliseconds timeout);

  /// The same, but a refusal is returned, with no warning.
  std::optional<RedisReply> ask(const RedisCommand& command, std::chrono::milliseconds timeout);

  /// The first is a warning, and the others are logged as `info`.
  void warn(std::string_view problem) const;

 private:
  void look_again(std::chrono::milliseconds timeout);

  const RedisAddress address_;
  Mutex mutex_;
  std::unique_ptr<RedisConnection> connection_;
  /// How much longer than is reasonable the recent calls have taken.
  std::chrono::nanoseconds delay_{};
  /// Set while it is away.
  std::optional<Deadline> next_look_;
};

}  // namespace kjit
