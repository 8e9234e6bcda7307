#include "cache/remote_server.hpp"

#include <algorithm>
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

/// A server answers a value that is over its limit by hanging up, perhaps after an error. No
/// server's limit is as low as this.
constexpr std::size_t large_bytes = std::size_t{64} << 10;

std::size_t longest_word(const RedisCommand& command) {
  return std::ranges::max(command, {}, &std::string_view::size).size();
}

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
  std::optional<RedisReply> reply = ask(command, timeout);
  if (!reply || reply->kind != RedisReply::Kind::error) return reply;
  warn(reply->text == "OOM"      ? "is full"
       : reply->text == "NOAUTH" ? "needs a password"
                                 : fmt::format("refused {} with {}", command.front(), reply->text));
  return std::nullopt;
}

std::optional<RedisReply> RemoteServer::ask(const RedisCommand& command,
                                            std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  if (next_look_) {
    if (Clock::now() >= *next_look_) look_again(timeout);
    return std::nullopt;
  }
  const bool is_large = longest_word(command) > large_bytes;
  std::string problem;
  try {
    const std::chrono::nanoseconds reasonable = std::chrono::nanoseconds(timeout) / reasonable_part;
    Deadline deadline =
        Clock::now() + std::max<std::chrono::nanoseconds>(timeout - delay_, reasonable);
    if (!connection_ || connection_->was_closed())
      connection_ = std::make_unique<RedisConnection>(
          address_, std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()));
    RedisReply reply = connection_->call(command, deadline);
    delay_ =
        std::max<std::chrono::nanoseconds>(timeout - (deadline - Clock::now()) - reasonable, {});
    if (!is_large || reply.kind != RedisReply::Kind::error || reply.text != "ERR") return reply;
  } catch (const RedisError& error) {
    if (!is_large || dynamic_cast<const RedisHangUp*>(&error) == nullptr) {
      next_look_ = deadline_in(timeout * time_between_looks);
      problem = fmt::format("cannot be used: {}", error.what());
    }
  }
  connection_.reset();
  lock.unlock();
  warn(!problem.empty() ? problem
                        : fmt::format("refused an entry of {} bytes, which may be over its "
                                      "proto-max-bulk-len or client-query-buffer-limit",
                                      longest_word(command)));
  return std::nullopt;
}

void RemoteServer::look_again(std::chrono::milliseconds timeout) {
  next_look_ = deadline_in(timeout * time_between_looks);
  start_background_thread([this, timeout] {
    try {
      auto connection = std::make_unique<RedisConnection>(address_, timeout);
      connection->ping(timeout / reasonable_part);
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
