#include "cache/connect.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <future>
#include <system_error>

#include "support/standard_numbers.hpp"
#include "support/threads.hpp"

namespace kjit {
namespace {

struct NameErrors : std::error_category {
  const char* name() const noexcept override { return "getaddrinfo"; }
  std::string message(int code) const override { return ::gai_strerror(code); }
};

struct Addresses {
  int error = 0;
  std::shared_ptr<addrinfo> first;
};

Addresses look_up(const std::string& host, int port, int flags) {
  const addrinfo wanted{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &wanted, &first);
  return error != 0 ? Addresses{error} : Addresses{0, {first, ::freeaddrinfo}};
}

/// Null if the time ran out. A name is looked up on another thread, as that has no time limit.
std::shared_ptr<addrinfo> addresses_of(const std::string& host, int port, Deadline deadline) {
  if (const Addresses literal = look_up(host, port, AI_NUMERICHOST); literal.first)
    return literal.first;
  const auto promise = std::make_shared<std::promise<Addresses>>();
  std::future<Addresses> result = promise->get_future();
  if (!start_background_thread([=] { promise->set_value(look_up(host, port, 0)); }))
    throw std::system_error(EAGAIN, std::generic_category());
  if (result.wait_until(deadline) != std::future_status::ready) return nullptr;
  const Addresses found = result.get();
  static const auto* const errors = new NameErrors;
  if (found.error != 0) throw std::system_error(found.error, *errors);
  return found.first;
}

/// Returns the errno of a failure, or 0.
int start_connecting(const addrinfo& address, UnsharedDescriptor& socket) {
  const StandardNumbersTaken taken;
  const NoFork scope;
  Descriptor made(::socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!made) return errno;
  const int yes = 1;
  ::setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
  if (::connect(made.get(), address.ai_addr, address.ai_addrlen) != 0 && errno != EINPROGRESS)
    return errno;
  socket.hold(std::move(made), scope);
  return 0;
}

}  // namespace

bool wait_for_socket(int socket, short event, Deadline deadline) {
  const LongWait waiting;
  for (;;) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    pollfd watched{.fd = socket, .events = event, .revents = 0};
    const int ready = ::poll(&watched, 1, static_cast<int>(std::max<long>(left.count(), 0)));
    if (ready >= 0) return ready > 0;
    if (errno != EINTR) throw std::system_error(errno, std::generic_category());
  }
}

bool connect_to(const std::string& host, int port, Deadline deadline, UnsharedDescriptor& socket) {
  const LongWait waiting;
  const std::shared_ptr<addrinfo> addresses = addresses_of(host, port, deadline);
  if (!addresses) return false;
  int error = 0;
  for (const addrinfo* each = addresses.get(); each != nullptr; each = each->ai_next) {
    error = start_connecting(*each, socket);
    if (error != 0) continue;
    if (!wait_for_socket(socket.get(), POLLOUT, deadline)) return false;
    socklen_t size = sizeof error;
    ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    if (error == 0) return true;
  }
  throw std::system_error(error, std::generic_category());
}

}  // namespace kjit
