#include "cache/lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <set>
#include <thread>

#include "support/mutex.hpp"
#include "support/process_local.hpp"

namespace kjit {
namespace {

struct HeldNames {
  Mutex mutex;
  Condition released;
  std::set<std::string> names;
};

/// Empty if another process created or deleted the file at that very moment.
Descriptor open_file(const std::filesystem::path& path, FileLock::Use use,
                     Permissions permissions) {
  constexpr int flags = O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;
  // First without O_CREAT, which a sticky folder refuses for another user's file.
  if (Descriptor file = open_to_write(path, flags); file) return file;
  if (errno != ENOENT || use == FileLock::Use::existing) throw FileError("open", path, errno);
  Descriptor file = open_to_write(path, flags | O_CREAT | O_EXCL, permissions.bits);
  if (!file && errno != EEXIST) throw FileError("create", path, errno);
  if (file && permissions.overrides_umask) ::fchmod(file.get(), permissions.bits);
  return file;
}

/// True also where the file system has no locks.
bool try_lock(const Descriptor& file) {
  struct flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
  return ::fcntl(file.get(), F_SETLK, &whole) == 0 ||
         (errno != EAGAIN && errno != EACCES && errno != EINTR);
}

bool was_deleted(const Descriptor& file, const std::filesystem::path& path) {
  struct stat ours{};
  struct stat named{};
  if (::lstat(path.c_str(), &named) != 0) return errno == ENOENT;
  return ::fstat(file.get(), &ours) == 0 && ours.st_ino != named.st_ino;
}

}  // namespace

ThreadLock::ThreadLock(std::string name, Deadline deadline) : name_(std::move(name)) {
  HeldNames& held = ProcessLocal<HeldNames>::get();
  std::unique_lock lock(held.mutex);
  timed_out_ =
      !held.released.wait_until(lock, deadline, [&] { return held.names.insert(name_).second; });
}

ThreadLock::~ThreadLock() {
  if (timed_out_) return;
  HeldNames& held = ProcessLocal<HeldNames>::get();
  const std::lock_guard lock(held.mutex);
  held.names.erase(name_);
  held.released.notify_all();
}

FileLock::FileLock(std::filesystem::path path, Use use, Permissions permissions, Deadline deadline)
    : path_(std::move(path)), use_(use), thread_lock_(path_, deadline) {
  if (thread_lock_.timed_out()) return;
  const LongWait waiting;
  // F_SETLKW cannot time out without a signal, so this polls.
  using std::chrono::microseconds;
  for (microseconds pause(50);; pause = std::min(pause * 2, microseconds(5000))) {
    Descriptor file = open_file(path_, use, permissions);
    if (file && try_lock(file) && !was_deleted(file, path_)) {
      file_ = std::move(file);
      return;
    }
    if (std::chrono::steady_clock::now() >= deadline) return;
    std::this_thread::sleep_for(pause);
  }
}

FileLock::~FileLock() {
  if (file_ && use_ == Use::temporary && ::getpid() == holder_) ::unlink(path_.c_str());
}

}  // namespace kjit
