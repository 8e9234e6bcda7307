#include "cache/remote_server.hpp"

#include <map>

#include "support/log.hpp"
#include "support/mutex.hpp"
#include "support/process_local.hpp"
#include "support/threads.hpp"

namespace kjit {
namespace {

using Clock = std::chrono::steady_clock;

/// In timeouts.
constexpr int time_between_looks = 10;
/// A call may take this part of the timeout without counting as a delay.
constexpr int reasonable_part = 100;

}  // namespace

RemoteServer& RemoteServer::at(const RedisAddress& address) {
  struct Servers {
    Mutex mutex;
    std::map<RedisAddress, RemoteServer> all;
  };
  Servers& servers = ProcessLocal<Servers>::get();
  const std::lock_guard lock(servers.mutex);
  return servers.all.try_emplace(address, address).first->second;
}

std::optional<RedisReply> RemoteServer::call(const RedisCommand& command,
                                             std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  if (next_look_) {
    if (Clock::now() >= *next_look_) look_again(timeout);
    return std::nullopt;
  }
  std::string problem;
  try {
    const std::chrono::nanoseconds reasonable = std::chrono::nanoseconds(timeout) / reasonable_part;
    Deadline deadline =
        Clock::now() + std::max<std::chrono::nanoseconds>(timeout - delay_, reasonable);
    if (!connection_ || connection_->was_closed())
      connection_.emplace(address_,
                          std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()));
    RedisReply reply = connection_->call(command, deadline);
    delay_ =
        std::max<std::chrono::nanoseconds>(timeout - (deadline - Clock::now()) - reasonable, {});
    if (reply.kind != RedisReply::Kind::error) return reply;
    problem = reply.text == "OOM" ? "is full"
              : reply.text == "NOAUTH"
                  ? "needs a password"
                  : fmt::format("refused {} with {}", command.front(), reply.text);
  } catch (const RedisError& error) {
    connection_.reset();
    next_look_ = deadline_in(timeout * time_between_looks);
    problem = fmt::format("cannot be used: {}", error.what());
  }
  lock.unlock();
  warn(problem);
  return std::nullopt;
}

void RemoteServer::look_again(std::chrono::milliseconds timeout) {
  next_look_ = deadline_in(timeout * time_between_looks);
  start_background_thread([this, timeout] {
    try {
      RedisConnection connection(address_, timeout);
      connection.ping(timeout / reasonable_part);
      const std::lock_guard lock(mutex_);
      connection_ = std::move(connection);
      delay_ = {};
      next_look_.reset();
    } catch (const std::exception& error) {
      log(LogLevel::debug, "the remote cache {} is still away: {}", address_.shown(), error.what());
    }
  });
}

void RemoteServer::warn(std::string_view problem) const {
  const std::string message =
      fmt::format("the remote cache {} {}; compiling locally", address_.shown(), problem);
  if (!warn_once(address_.shown(), message)) log(LogLevel::info, "{}", message);
}

}  // namespace kjit
