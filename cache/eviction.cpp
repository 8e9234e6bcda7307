#include "cache/eviction.hpp"

#include <algorithm>

#include "cache/ledger.hpp"
#include "cache/lock.hpp"
#include "support/log.hpp"
#include "support/mutex.hpp"

namespace kjit {
namespace {

using WallClock = std::chrono::system_clock;
using File = Folder::File;

/// Far longer than a write takes, and than the clocks of machines that share a disk differ.
constexpr std::chrono::minutes abandoned_after(30);

/// A cache that never fills is still swept, and its ledger corrected, this often.
constexpr std::int64_t scan_interval_seconds = std::int64_t{24} * 60 * 60;

bool needs_scan(const Ledger& ledger, std::uint64_t max_bytes) {
  return ledger.bytes > max_bytes || std::abs(WallClock::to_time_t(WallClock::now()) -
                                              ledger.scanned_at) > scan_interval_seconds;
}

/// Returns the bytes that are left.
std::uint64_t evict(const Folder& folder, std::uint64_t keep_bytes) {
  std::vector<File> files = folder.files(Folder::Unreadable::is_skipped);
  std::uint64_t bytes = 0;
  for (const File& file : files) bytes += file.bytes;
  for (const File& victim : choose_victims(std::move(files), {keep_bytes}, WallClock::now())) {
    try {
      folder.remove(victim);
      bytes -= victim.bytes;
    } catch (const FileError& error) {
      log(LogLevel::info, "{}", error.what());
    }
  }
  return bytes;
}

}  // namespace

std::vector<File> choose_victims(std::vector<File> files, const EvictionRule& rule,
                                 WallClock::time_point now) {
  std::ranges::sort(files, {}, [&](const File& file) { return file.age(now); });
  std::uint64_t bytes = 0;
  std::erase_if(files, [&](const File& file) {
    if (file.kind != File::Kind::entry) return file.age(now) < abandoned_after;
    bytes += file.bytes;
    const auto age = std::chrono::duration_cast<std::chrono::seconds>(file.age(now));
    return bytes <= rule.keep_bytes && (!rule.older_than || age < *rule.older_than);
  });
  return files;
}

void make_room(const Folder& folder, Permissions permissions, std::uint64_t bytes,
               std::uint64_t max_bytes) {
  // Booked before the write, so that a process killed between the two leaves the total too high.
  Ledger before;
  update_ledger(folder, permissions, [&](Ledger& ledger) {
    ledger.bytes += bytes;
    before = ledger;
  });
  if (!needs_scan(before, max_bytes)) return;

  // Others wait briefly, as their entries would otherwise pile up over the limit meanwhile. Then
  // they scan too, since the holder may have been stopped.
  const LongWait waiting;
  const FileLock scanning(scan_lock_of(folder), FileLock::Use::temporary, permissions,
                          deadline_in(std::chrono::seconds(1)));
  update_ledger(folder, permissions, [&](Ledger& ledger) { before = ledger; });
  if (!needs_scan(before, max_bytes)) return;
  folder.tag(permissions);
  const std::uint64_t left = evict(folder, std::min(max_bytes / 10 * 9, max_bytes - bytes));
  update_ledger(folder, permissions, [&](Ledger& ledger) {
    ledger.bytes = left + bytes + (ledger.bytes - std::min(ledger.bytes, before.bytes));
    ledger.scanned_at = WallClock::to_time_t(WallClock::now());
  });
}

}  // namespace kjit
