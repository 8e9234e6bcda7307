#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/harness/scratch.hpp"

namespace testing_kjit {

using Words = std::vector<std::string>;
/// Changes to the environment; a variable with no value is removed.
using Environment = std::map<std::string, std::optional<std::string>>;

struct Finished {
  /// The exit status, or minus the signal.
  int status = 0;
  std::string out;
  std::string err;
};

class Process {
 public:
  /// `input` becomes its standard input.
  explicit Process(Words command, const Environment& changes = {}, std::optional<int> input = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Kills it, unless it was waited for.
  ~Process();

  pid_t pid() const { return pid_; }
  std::string out_so_far() const { return read_file(output_ / "out"); }
  std::string err_so_far() const { return read_file(output_ / "err"); }
  Finished wait();

 private:
  Scratch output_;
  pid_t pid_ = -1;
};

inline Finished run(const Words& command, const Environment& changes = {}) {
  return Process(command, changes).wait();
}

/// The command that runs a SCENARIO of this executable in a process of its own.
Words scenario(const std::string& name, const Words& arguments = {});

using Scenario = int (*)(const Words& arguments);
std::map<std::string, Scenario>& scenarios();

/// Defines a main function. An exception prints its message, and gives the status 1.
#define SCENARIO(name)                                                                  \
  int name(const ::testing_kjit::Words&);                                               \
  const bool name##_is_known = ::testing_kjit::scenarios().emplace(#name, name).second; \
  int name([[maybe_unused]] const ::testing_kjit::Words& arguments)

/// The child processes of `parent`, zombies too.
std::vector<pid_t> children_of(pid_t parent);
/// False for a zombie.
bool is_running(pid_t pid);

/// Polls, and gives up after a time that only a hang would reach.
bool eventually(const std::function<bool()>& condition);

}  // namespace testing_kjit
