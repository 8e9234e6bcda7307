#include "compiler/client/workers/worker.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "compiler/artifact/protocol/channel.hpp"
#include "compiler/artifact/protocol/work_folders.hpp"
#include "compiler/client/workers/process_memory.hpp"
#include "support/cores.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "support/setting.hpp"
#include "support/spawn.hpp"
#include "support/standard_numbers.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

/// The worker gets what the loader needs, and nothing that could change a compiler's output.
std::vector<std::string> worker_environment(const std::string& work_prefix) {
  std::vector<std::string> kept = {work_prefix_variable + ('=' + work_prefix)};
  for (const char* name : {"LD_LIBRARY_PATH", "PATH", "TMPDIR", "TZ"}) {
    if (const std::string value = environment(name); !value.empty())
      kept.push_back(name + ('=' + value));
  }
  return kept;
}

void open_pair(UnsharedDescriptor& ours, UnsharedDescriptor& theirs, const std::string& path) {
  const StandardNumbersTaken taken;
  const NoFork scope;
  std::array<int, 2> ends = {-1, -1};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0) {
    ours.hold(Descriptor(ends[0]), scope);
    theirs.hold(Descriptor(ends[1]), scope);
  }
  if (!ours || !theirs)
    throw std::system_error(errno, std::generic_category(), "cannot start " + path);
}

void name_limits(Diagnostics& failure) {
  const std::string clause = limits_in_force();
  if (!clause.empty())
    failure = Diagnostics::verbatim(std::string(trimmed(failure.text())) + clause);
}

std::string describe_end(std::optional<int> status) {
  if (!status) return "died while compiling" + limits_in_force(true);
  if (WIFSIGNALED(*status)) {
    return fmt::format("died of signal {} ({}) while compiling{}", WTERMSIG(*status),
                       ::strsignal(WTERMSIG(*status)), limits_in_force());
  }
  if (WEXITSTATUS(*status) == worker_has_no_thread)
    return "could not start the compiler's thread" + limits_in_force(true);
  return fmt::format("died with exit status {} while compiling{}", WEXITSTATUS(*status),
                     limits_in_force());
}

}  // namespace

Worker::Worker(WorkerFile file) try : file_(std::move(file)), work_prefix_(new_work_prefix()) {
  UnsharedDescriptor theirs;
  open_pair(socket_, theirs, file_.path);
  const timeval between_checks{.tv_usec = 20'000};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    ::setsockopt(socket_.get(), SOL_SOCKET, option, &between_checks, sizeof between_checks);
  const Unpinned unpinned;
  // In a group of its own, it does not die of a Ctrl-C that the program handles.
  pid_ = spawn({.arguments = {file_.path},
                .environment = worker_environment(work_prefix_),
                .descriptors = {{worker_socket, theirs.get()}},
                .has_own_group = true});
  log(LogLevel::debug, "started kjit-worker {}", pid_);
} catch (const std::system_error& error) {
  const bool lacks_room = error.code().value() == EAGAIN || error.code().value() == ENOMEM;
  throw CompileError(error.what() + (lacks_room ? limits_in_force(true) : ""));
}

Worker::~Worker() {
  if (pid_ > 0) stop();
}

bool Worker::is_alive() const {
  pollfd socket{.fd = socket_.get(), .events = POLLIN | POLLRDHUP, .revents = 0};
  return ::poll(&socket, 1, 0) == 0;
}

std::string Worker::stop() {
  if (!socket_) return "belongs to the process that this one was forked from";
  const LongWait waiting;
  // While its end is open the process exists, so its id cannot have passed to another, even in a
  // program that ignores SIGCHLD.
  if (is_alive()) ::kill(-pid_, SIGKILL);
  // This ends one that we may no longer signal, too.
  ::shutdown(socket_.get(), SHUT_RDWR);
  const std::optional<int> status = wait_for(std::exchange(pid_, -1));
  if (is_in_job_) remove_work_folders(work_prefix_);
  return describe_end(status);
}

std::uint64_t Worker::memory() const { return memory_of_process(pid_); }

Response Worker::run(const Request& request, const CompileLimits& limits) {
  const LongWait waiting;
  const auto start = std::chrono::steady_clock::now();
  const std::string& name = request.job.source.name;
  const bool runs_nvcc =
      request.job.kind == Job::Kind::preprocess_nvcc || request.job.kind == Job::Kind::build_nvcc;
  const auto check_limits = [&] {
    const std::chrono::duration<double> time_limit = limits.time;
    if (std::chrono::steady_clock::now() - start > time_limit) {
      fail<CompileError>(
          "{}: error: the compile passed the time limit of {} s; KJIT_COMPILE_TIMEOUT raises it",
          name, time_limit.count());
    }
    if ((runs_nvcc ? memory_of_group(pid_) : memory()) > limits.memory_bytes) {
      fail<CompileError>(
          "{}: error: the compile passed the worker memory limit of {}; KJIT_WORKER_MEMORY raises "
          "it",
          name, format_size(limits.memory_bytes));
    }
  };
  try {
    is_in_job_ = true;
    send_message(socket_.get(), encode(request), check_limits);
    if (const auto reply = receive_message(socket_.get(), check_limits)) {
      is_in_job_ = false;
      auto response = decode<Response>(*reply);
      // A failure that is about no line of the source may come from a lack of room.
      if (response.failure && response.failure->first_error() == nullptr)
        name_limits(*response.failure);
      if (response.is_last)
        throw CompileFailure(
            Diagnostics::verbatim(name + ": error: " + response.failure.value().text()));
      return response;
    }
  } catch (const DecodeError&) {
    fail<CompileError>("{} is not the kjit-worker of this release of kjit", file_.path);
  }
  fail<WorkerDied>("{}: error: kjit-worker ({}) {}", name, file_.path, stop());
}

}  // namespace kjit
