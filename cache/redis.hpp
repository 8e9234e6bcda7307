#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cache/lock.hpp"
#include "kjit/error.hpp"
#include "support/unshared_descriptor.hpp"

struct redisReader;

namespace kjit {

struct RedisAddress {
  std::string host;
  int port = 6379;
  std::string user;
  std::string password;
  int database = 0;

  /// The URL without its user and password.
  std::string shown() const;

  friend auto operator<=>(const RedisAddress&, const RedisAddress&) = default;
};

struct RedisReply {
  enum class Kind { nil, text, number, error };

  Kind kind = Kind::nil;
  /// Of an error, only its code, such as `OOM`: the rest may quote a password.
  std::string text;
  long long number = 0;
};

using RedisCommand = std::vector<std::string_view>;

/// The connection is lost, or was never made.
class RedisError : public Error {
 public:
  using Error::Error;
};

/// The server closed the connection.
class RedisHangUp : public RedisError {
 public:
  using RedisError::RedisError;
};

/// One connection, for one thread at a time. No call outlasts its time, whatever the server or the
/// name service does, and none raises SIGPIPE. Members throw RedisError.
class RedisConnection {
 public:
  /// Connects, logs in and selects the database.
  RedisConnection(const RedisAddress& address, std::chrono::milliseconds time);

  /// The deadline moves on as bytes do, so that a large entry on a sound network is in time.
  RedisReply call(const RedisCommand& command, Deadline& deadline);
  void ping(std::chrono::milliseconds time);

  /// Whether the server has hung up since the last call, as it does on idle clients. True in a
  /// forked child.
  bool was_closed() const;

 private:
  void log_in(const RedisAddress& address, Deadline& deadline);
  void wait_for(short event, Deadline deadline) const;
  /// Stops early if the server hangs up, which may have said why.
  void send(std::string_view bytes, Deadline& deadline) const;
  RedisReply receive(Deadline& deadline);

  UnsharedDescriptor socket_;
  std::unique_ptr<redisReader, void (*)(redisReader*)> reader_;
};

}  // namespace kjit
