#include "cache/ledger.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "cache/lock.hpp"

namespace kjit {
namespace {

constexpr std::string_view magic = "kjit-ldg";

/// Its holder needs microseconds, so one that takes longer has been stopped.
constexpr std::chrono::seconds longest_wait(1);

std::filesystem::path path_in(const Folder& folder) { return folder.path() / "kjit.ledger"; }

std::string bytes_of(const Ledger& ledger) {
  const std::string body = std::string(magic) + encode(ledger);
  return body + encode(hash_bytes(body));
}

Ledger read_from(int file) {
  std::string bytes = bytes_of({});
  if (::pread(file, bytes.data(), bytes.size(), 0) != std::ssize(bytes)) return {};
  Decoder in(std::string_view(bytes).substr(magic.size()));
  const auto ledger = in.get<Ledger>();
  return bytes_of(ledger) == bytes ? ledger : Ledger();
}

/// Leaves a stopped holder with the lock of a file that has no name, so that nobody waits for it
/// again. What that holder was about to book is lost, so a scan falls due.
void replace_ledger(const std::filesystem::path& path, FunctionRef<void(Ledger&)> change) {
  const InputFile old(path, O_NOFOLLOW);
  Ledger ledger = read_from(old.descriptor());
  ledger.scanned_at = std::min<std::int64_t>(ledger.scanned_at, 1);
  change(ledger);
  publish_file(path, bytes_of(ledger), {old.status().st_mode & 0666U, true});
}

}  // namespace

void update_ledger(const Folder& folder, const std::optional<Permissions>& permissions,
                   FunctionRef<void(Ledger&)> change) {
  const std::filesystem::path path = path_in(folder);
  // Set while a ledger can be neither locked nor replaced, as another user's in a sticky folder.
  static std::atomic<bool> is_stuck = false;
  const FileLock lock(path, permissions ? FileLock::Use::lasting : FileLock::Use::existing,
                      permissions.value_or(Permissions{0}),
                      deadline_in(is_stuck ? std::chrono::seconds(0) : longest_wait));
  if (lock.timed_out()) {
    try {
      return replace_ledger(path, change);
    } catch (const FileError&) {
      is_stuck = true;
      throw;
    }
  }
  is_stuck = false;
  Ledger ledger = read_from(lock.file().get());
  change(ledger);
  write_file(lock.file(), bytes_of(ledger), path);
}

Ledger read_ledger(const Folder& folder) try {
  const ThreadLock lock(path_in(folder), deadline_in(longest_wait));
  return read_from(InputFile(path_in(folder), O_NOFOLLOW).descriptor());
} catch (const FileError&) {
  return {};
}

std::filesystem::path scan_lock_of(const Folder& folder) { return path_in(folder) += ".lock"; }

void remove_ledger(const Folder& folder) {
  if (read_ledger(folder).scanned_at == 0) return;
  ::unlink(path_in(folder).c_str());
  ::unlink(scan_lock_of(folder).c_str());
}

}  // namespace kjit
