#pragma once

// The one way in which kjit starts another program: by its arguments, with no shell.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

namespace kjit {

struct Command {
  /// A program with no slash in its name is searched for in our PATH.
  std::vector<std::string> arguments;
  /// All of the child's, as `NAME=value`.
  std::vector<std::string> environment{};
  /// Ours, by the number that each gets in the child. It has no others, and a standard stream that
  /// is not here is /dev/null. They are moved in ascending order.
  std::map<int, int> descriptors{};
  /// Empty for ours.
  std::string folder{};
  /// Then it does not get the terminal's signals, and can be killed with its children. It must
  /// call `drop_early_signals`.
  bool has_own_group = false;
};

/// A child is in our group for a moment before it has its own, so it starts with all signals
/// blocked. This drops those that have come, and lets later ones in.
inline void drop_early_signals() {
  sigset_t all;
  sigfillset(&all);
  const timespec no_wait{};
  while (::sigtimedwait(&all, nullptr, &no_wait) > 0) {
  }
  ::sigprocmask(SIG_UNBLOCK, &all, nullptr);
}

/// The child ignores no signal, and in our group blocks none. Throws std::system_error.
inline pid_t spawn(Command command) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  int unused = STDERR_FILENO + 1;
  for (const auto& [theirs, ours] : command.descriptors) {
    posix_spawn_file_actions_adddup2(&actions, ours, theirs);
    unused = std::max(unused, theirs + 1);
  }
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (!command.descriptors.contains(standard))
      posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, unused);
  if (!command.folder.empty())
    posix_spawn_file_actions_addchdir_np(&actions, command.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  if (command.has_own_group) sigfillset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  constexpr short clean_signals = POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF;
  posix_spawnattr_setflags(
      &attributes, command.has_own_group ? clean_signals | POSIX_SPAWN_SETPGROUP : clean_signals);

  const auto pointers_to = [](std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();
    return pointers;
  };
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, command.arguments.at(0).c_str(), &actions, &attributes,
                   pointers_to(command.arguments).data(), pointers_to(command.environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start " + command.arguments[0]);
  return child;
}

/// Waits for a child to end, and gives its status as `waitpid` does; nothing if the program has
/// reaped it already, as it does by ignoring SIGCHLD.
inline std::optional<int> wait_for(pid_t child) {
  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return std::nullopt;
  }
  return status;
}

}  // namespace kjit
