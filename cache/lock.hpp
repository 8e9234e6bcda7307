#pragma once

#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <string>

#include "support/file.hpp"

// Locks here only save work or keep a count right, so whoever cannot get one in time goes on
// without it.
namespace kjit {

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline deadline_in(std::chrono::milliseconds time) {
  constexpr std::chrono::milliseconds a_year = std::chrono::hours(24 * 365);  // Cannot overflow.
  return std::chrono::steady_clock::now() + std::min(time, a_year);
}

/// Holds a name against this process's other threads.
class ThreadLock {
 public:
  ThreadLock(std::string name, Deadline deadline);
  ThreadLock(const ThreadLock&) = delete;
  ThreadLock& operator=(const ThreadLock&) = delete;
  ~ThreadLock();

  bool timed_out() const { return timed_out_; }

 private:
  std::string name_;
  bool timed_out_;
};

/// Holds a file against other threads and processes.
///
/// It is a POSIX record lock, because that dies with its process and, unlike `flock`, is not kept
/// alive by a forked child. Such a lock is the whole process's, and closing any descriptor of the
/// file drops it; hence the ThreadLock, without which the file is never opened.
class FileLock {
 public:
  enum class Use {
    existing,   ///< Only if it is there.
    lasting,    ///< Created, and kept.
    temporary,  ///< Created, and deleted on release, except by a forked child.
  };

  /// Throws FileError if the file cannot be opened.
  FileLock(std::filesystem::path path, Use use, Permissions permissions, Deadline deadline);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  bool timed_out() const { return !file_; }
  /// Open for reading and writing, unless the wait timed out.
  const Descriptor& file() const { return file_; }

 private:
  std::filesystem::path path_;
  Use use_;
  pid_t holder_ = ::getpid();
  ThreadLock thread_lock_;
  Descriptor file_;
};

}  // namespace kjit
