// hiredis speaks the protocol. The socket is ours, as its own calls raise SIGPIPE, time each read
// rather than a whole reply, and may take a standard stream's number.

#include "cache/redis.hpp"

#include <hiredis/hiredis.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "cache/connect.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

/// That of a network of 10 MB/s.
constexpr std::chrono::nanoseconds time_for_a_byte(100);
constexpr const char* too_slow = "it did not answer in time";
constexpr const char* not_redis = "its answer is not that of a Redis server";

[[noreturn]] void refuse_with_errno() { throw RedisError(std::generic_category().message(errno)); }

bool is_hang_up(int error) { return error == EPIPE || error == ECONNRESET; }

RedisReply to_reply(const redisReply& reply) {
  using Kind = RedisReply::Kind;
  if (reply.type == REDIS_REPLY_NIL) return {};
  if (reply.type == REDIS_REPLY_INTEGER) return {Kind::number, "", reply.integer};
  if (reply.str == nullptr) throw RedisError(not_redis);
  std::string text(reply.str, reply.len);
  if (reply.type != REDIS_REPLY_ERROR) return {Kind::text, std::move(text)};
  // These have no codes of their own.
  if (text.starts_with("ERR max number of clients"))
    throw RedisError("it has reached its limit of clients");
  if (text.starts_with("ERR invalid password")) return {Kind::error, "WRONGPASS"};
  if (text.starts_with("ERR AUTH <password> called without") ||
      text.starts_with("ERR Client sent AUTH"))
    throw RedisError("it was given a password, and has none");
  text.erase(std::ranges::find_if(text, [](char c) { return c < 'A' || c > 'Z'; }), text.end());
  return {Kind::error, text.substr(0, 16)};
}

}  // namespace

std::string RedisAddress::shown() const {
  return fmt::format("redis://{}:{}{}",
                     host.find(':') != std::string::npos ? '[' + host + ']' : host, port,
                     database != 0 ? fmt::format("/{}", database) : "");
}

RedisConnection::RedisConnection(const RedisAddress& address, std::chrono::milliseconds time) try
    : reader_(redisReaderCreate(), redisReaderFree) {
  if (!reader_) throw RedisError("out of memory");
  Deadline deadline = deadline_in(time);
  if (!connect_to(address.host, address.port, deadline, socket_)) throw RedisError(too_slow);
  if (!address.user.empty() || !address.password.empty()) log_in(address, deadline);
  if (address.database == 0) return;
  const RedisReply reply = call({"SELECT", std::to_string(address.database)}, deadline);
  if (reply.kind == RedisReply::Kind::error)
    fail<RedisError>("it refused SELECT {} with {}", address.database, reply.text);
} catch (const std::system_error& error) {
  throw RedisError(error.what());
}

void RedisConnection::log_in(const RedisAddress& address, Deadline& deadline) {
  RedisCommand login = {"AUTH", address.password};
  if (!address.user.empty()) login.insert(login.begin() + 1, address.user);
  const RedisReply reply = call(login, deadline);
  if (reply.kind != RedisReply::Kind::error) return;
  if (reply.text == "WRONGPASS") throw RedisError("it refused the user or the password");
  fail<RedisError>("it refused AUTH with {}", reply.text);
}

RedisReply RedisConnection::call(const RedisCommand& command, Deadline& deadline) {
  std::vector<const char*> words;
  std::vector<std::size_t> sizes;
  for (const std::string_view word : command) {
    words.push_back(word.empty() ? "" : word.data());
    sizes.push_back(word.size());
  }
  char* bytes = nullptr;
  const long long size =
      redisFormatCommandArgv(&bytes, static_cast<int>(words.size()), words.data(), sizes.data());
  if (size < 0) throw RedisError("out of memory");
  const std::unique_ptr<char, void (*)(char*)> owner(bytes, redisFreeCommand);
  send({bytes, static_cast<std::size_t>(size)}, deadline);
  return receive(deadline);
}

void RedisConnection::ping(std::chrono::milliseconds time) {
  Deadline deadline = deadline_in(time);
  const RedisReply reply = call({"PING"}, deadline);
  // A user who may not PING has had an answer all the same.
  if (reply.kind == RedisReply::Kind::error && reply.text != "NOPERM")
    fail<RedisError>("it answered {}", reply.text);
}

bool RedisConnection::was_closed() const {
  pollfd socket{.fd = socket_.get(), .events = POLLIN, .revents = 0};
  return !socket_ || ::poll(&socket, 1, 0) > 0;
}

void RedisConnection::wait_for(short event, Deadline deadline) const try {
  if (!wait_for_socket(socket_.get(), event, deadline)) throw RedisError(too_slow);
} catch (const std::system_error& error) {
  throw RedisError(error.what());
}

void RedisConnection::send(std::string_view bytes, Deadline& deadline) const {
  while (!bytes.empty()) {
    wait_for(POLLOUT, deadline);
    const ssize_t sent =
        ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && is_hang_up(errno)) return;
    if (sent < 0 && errno != EAGAIN && errno != EINTR) refuse_with_errno();
    if (sent < 0) continue;
    bytes.remove_prefix(static_cast<std::size_t>(sent));
    deadline += sent * time_for_a_byte;
  }
}

RedisReply RedisConnection::receive(Deadline& deadline) {
  constexpr std::size_t most_bytes = std::size_t{513} << 20;  // Redis holds no longer string.
  std::vector<char> buffer(std::size_t{1} << 16);
  void* reply = nullptr;
  for (std::size_t total = 0; reply == nullptr;) {
    wait_for(POLLIN, deadline);
    const ssize_t count = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && is_hang_up(errno)))
      throw RedisHangUp("it closed the connection");
    if (count < 0 && errno != EAGAIN && errno != EINTR) refuse_with_errno();
    if (count < 0) continue;
    // No command here is answered by a list, for which hiredis would allocate whatever is claimed.
    if (total == 0 && std::string_view("+-:$").find(buffer[0]) == std::string_view::npos)
      throw RedisError(not_redis);
    total += static_cast<std::size_t>(count);
    deadline += count * time_for_a_byte;
    if (total > most_bytes ||
        redisReaderFeed(reader_.get(), buffer.data(), static_cast<std::size_t>(count)) !=
            REDIS_OK ||
        redisReaderGetReply(reader_.get(), &reply) != REDIS_OK)
      throw RedisError(not_redis);
  }
  const std::unique_ptr<void, void (*)(void*)> owner(reply, freeReplyObject);
  return to_reply(*static_cast<const redisReply*>(reply));
}

}  // namespace kjit
