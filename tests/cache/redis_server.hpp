#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {

/// A socket that listens on a free port of the loopback address.
class Listener {
 public:
  Listener() : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* any = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    if (::bind(socket_, any, size) != 0 || ::listen(socket_, 8) != 0 ||
        ::getsockname(socket_, any, &size) != 0)
      throw std::runtime_error("cannot listen on the loopback address");
    port_ = std::to_string(ntohs(address.sin_port));
  }
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { ::close(socket_); }

  int socket() const { return socket_; }
  const std::string& port() const { return port_; }

 private:
  int socket_;
  std::string port_;
};

/// A real redis-server, on loopback.
class RedisServer {
 public:
  RedisServer() { start(); }

  void start() {
    process_.emplace(Words{"redis-server", "--bind", "127.0.0.1", "--port", port_, "--save", "",
                           "--dir", folder_.path()});
    if (!eventually([&] { return ask({"PING"}) == "PONG\n"; }))
      throw std::runtime_error("redis-server did not start: " + process_->out_so_far());
  }
  void kill() { process_.reset(); }
  void signal(int number) const { ::kill(process_->pid(), number); }

  const std::string& port() const { return port_; }
  std::string url(const std::string& login = "") const {
    return "redis://" + login + "127.0.0.1:" + port_;
  }

  std::string ask(Words command) const {
    command.insert(command.begin(), {"redis-cli", "-h", "127.0.0.1", "-p", port_, "--raw"});
    return run(command).out;
  }

  /// Runs a Lua statement for each key, which it knows as `k`.
  void for_each_key(const std::string& statement) const {
    EXPECT_EQ(
        ask({"EVAL",
             "for _, k in ipairs(redis.call('KEYS', '*')) do " + statement + " end return 1", "0"}),
        "1\n");
  }

 private:
  Scratch folder_;
  std::string port_ = Listener().port();
  std::optional<Process> process_;
};

}  // namespace testing_kjit
