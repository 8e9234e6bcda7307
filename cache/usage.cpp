#include "cache/usage.hpp"

#include <map>

#include "support/mutex.hpp"
#include "support/process_local.hpp"
#include "support/threads.hpp"

namespace kjit {
namespace {

struct Pending {
  Mutex mutex;
  std::map<std::string, Usage> by_folder;
  /// Held while counts are on their way, so that exit waits for them.
  Mutex writing;
};

void write(const Folder& folder, const Usage& usage) try {
  update_ledger(folder, std::nullopt, [&](Ledger& ledger) { ledger.usage += usage; });
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): only statistics are lost.
}

[[gnu::destructor]] void flush_at_exit() { flush_usage(); }

}  // namespace

void count_usage(const std::filesystem::path& folder, const Usage& usage) {
  Pending& pending = ProcessLocal<Pending>::get();
  const std::lock_guard lock(pending.mutex);
  if (pending.by_folder.empty()) {
    start_background_thread([] {
      std::this_thread::sleep_for(std::chrono::seconds(1));
      flush_usage();
    });
  }
  pending.by_folder[folder.native()] += usage;
}

void flush_usage() noexcept {
  Pending& pending = ProcessLocal<Pending>::get();
  const std::lock_guard writing(pending.writing);
  std::unique_lock lock(pending.mutex);
  const std::map<std::string, Usage> taken = std::exchange(pending.by_folder, {});
  lock.unlock();
  for (const auto& [folder, usage] : taken) write(Folder(folder), usage);
}

}  // namespace kjit
