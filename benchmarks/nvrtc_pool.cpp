#include "benchmarks/nvrtc_pool.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <system_error>

namespace bench {
namespace {

/// Takes NVRTC's path, the target, the source, and then the flags. Its input is the socket.
SCENARIO(nvrtc_pool_process) {
  constexpr int socket = STDIN_FILENO;
  const BareNvrtc nvrtc(arguments.at(0), arguments.at(1));
  const std::string& source = arguments.at(2);
  const Flags flags(arguments.begin() + 3, arguments.end());
  for (char job = 0; ::read(socket, &job, 1) == 1;) {
    nvrtc.compile(source, flags);
    if (::send(socket, &job, 1, MSG_NOSIGNAL) != 1) return 1;
  }
  return 0;
}

void check_call(bool succeeded, const char* call) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), call);
}

}  // namespace

NvrtcPool::Sockets::Sockets() {
  std::array<int, 2> ends{};
  check_call(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "socketpair");
  ours = ends[0];
  theirs = ends[1];
}

NvrtcPool::Sockets::~Sockets() {
  ::close(ours);
  ::close(theirs);
}

NvrtcPool::NvrtcPool(std::size_t processes, const std::string& nvrtc_path,
                     const std::string& target, const std::string& source, const Flags& flags) {
  testing_kjit::Words command =
      testing_kjit::scenario("nvrtc_pool_process", {nvrtc_path, target, source});
  command.insert(command.end(), flags.begin(), flags.end());
  while (processes_.size() < processes)
    processes_.emplace_back(command, testing_kjit::Environment(), sockets_.theirs);
}

void NvrtcPool::compile(std::size_t count) const {
  std::string jobs(count, 0);
  check_call(::write(sockets_.ours, jobs.data(), count) == std::ssize(jobs), "write");
  const auto is_running = [](const testing_kjit::Process& process) {
    return testing_kjit::is_running(process.pid());
  };
  while (count > 0) {
    // A process that has died will never answer, so look for one after each quiet second.
    pollfd answers{.fd = sockets_.ours, .events = POLLIN};
    if (::poll(&answers, 1, 1000) > 0) {
      const ssize_t done = ::read(sockets_.ours, jobs.data(), count);
      check_call(done > 0, "read");
      count -= static_cast<std::size_t>(done);
    } else if (!std::ranges::all_of(processes_, is_running)) {
      throw std::runtime_error("a process that runs bare NVRTC ended before its work was done");
    }
  }
}

}  // namespace bench
