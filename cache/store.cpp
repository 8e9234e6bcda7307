#include "cache/store.hpp"

#include "cache/eviction.hpp"
#include "cache/usage.hpp"
#include "support/log.hpp"

namespace kjit {
namespace {

constexpr const char* candidates_section = "candidates";

Manifest manifest_in(const SharedEntry& entry) {
  return entry ? entry->decoded<Manifest>(candidates_section) : Manifest();
}

}  // namespace

std::optional<Store::Hit> follow(const Digest& job_key, const SharedEntry& entry,
                                 Store::Observe observe,
                                 FunctionRef<SharedEntry(const Digest&)> load) {
  if (entry && entry->label.kind != Label::Kind::manifest) return Store::Hit{entry};
  for (const Candidate& candidate : manifest_in(entry)) {
    std::optional<Candidate> now = observe(candidate);
    if (const SharedEntry result = now ? load(result_key(job_key, *now)) : nullptr)
      return Store::Hit{result, std::move(*now)};
  }
  return std::nullopt;
}

Entry with_candidate(const SharedEntry& old, const Candidate& candidate, const Label& result) {
  Manifest manifest = manifest_in(old);
  add_candidate(manifest, candidate);
  return {{Label::Kind::manifest, result.name, result.target},
          {{candidates_section, encode(manifest)}}};
}

Store::Store(CacheSettings settings, Shelf shelf) : settings_(std::move(settings)), shelf_(shelf) {
  const auto use = [&](const std::filesystem::path& path) {
    Folder folder(path, settings_.is_shared, shelf);
    const std::string reason = folder.distrust();
    if (reason.empty()) {
      folders_.push_back(std::move(folder));
    } else {
      warn_once(path,
                fmt::format("the cache {} is not used, as {} and it holds code that gets run; "
                            "make it private, or set KJIT_CACHE_SHARED=1 to trust them",
                            path.string(), reason));
    }
    return reason.empty();
  };
  if (settings_.mode != CacheMode::memory && !settings_.folder.empty())
    is_writable_ = use(settings_.folder) && settings_.mode == CacheMode::on;
  for (const std::filesystem::path& path : settings_.read_only_folders) use(path);
}

/// Each cache folder has its own part of memory, so that a new folder gets filled.
Digest Store::key_in_memory(const Digest& key) const {
  return hash_fields(key, settings_.folder.native());
}

SharedEntry Store::load_from(std::size_t tier, const Digest& key) const {
  MemoryTier& memory = MemoryTier::of_process();
  if (tier == 0) {
    const auto [entry, is_due] = memory.find(key_in_memory(key));
    if (is_due && is_writable_) folders_.front().mark_used(key);
    return entry;
  }
  std::optional<Entry> entry = folders_[tier - 1].load(key, tier == 1 && is_writable_);
  return entry ? std::make_shared<const Entry>(std::move(*entry)) : nullptr;
}

SharedEntry Store::load(const Digest& key) const {
  for (std::size_t tier = 0; tier <= folders_.size(); ++tier) {
    if (SharedEntry entry = load_from(tier, key)) return entry;
  }
  return nullptr;
}

SharedEntry Store::load_latest(const Digest& key) const {
  const SharedEntry entry = is_writable_ ? load_from(1, key) : nullptr;
  return entry ? entry : load(key);
}

std::optional<Store::Hit> Store::find(const Digest& job_key, Observe observe) const {
  const auto remember = [&](const Digest& key, const SharedEntry& entry) {
    MemoryTier::of_process().add(key_in_memory(key), entry, settings_.memory_bytes);
  };
  for (std::size_t tier = 0; tier <= folders_.size(); ++tier) {
    const SharedEntry entry = load_from(tier, job_key);
    std::optional<Hit> hit =
        follow(job_key, entry, observe, [&](const Digest& key) { return load(key); });
    if (!hit) continue;
    if (tier > 0) remember(job_key, entry);
    if (tier > 0 && hit->entry != entry) remember(result_key(job_key, hit->candidate), hit->entry);
    return hit;
  }
  return std::nullopt;
}

Manifest Store::candidates(const Digest& job_key) const {
  Manifest all;
  for (std::size_t step = 1; step <= folders_.size() + 1; ++step) {
    const Manifest some = manifest_in(load_from(step % (folders_.size() + 1), job_key));
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

std::vector<Entry> Store::all_of(Label::Kind kind) const {
  std::vector<Entry> entries;
  for (const Folder& folder : folders_) {
    try {
      for (const Folder::File& file : folder.files(Folder::Unreadable::is_skipped)) {
        std::optional<Entry> entry =
            file.kind == Folder::File::Kind::entry ? folder.load(file.key, false) : std::nullopt;
        if (entry && entry->label.kind == kind) entries.push_back(std::move(*entry));
      }
    } catch (const FileError& error) {
      log(LogLevel::info, "{}", error.what());
    }
  }
  return entries;
}

void Store::add(const Digest& job_key, const Candidate& candidate, Entry result) const {
  const Label label = result.label;
  save(result_key(job_key, candidate), std::move(result));
  if (!candidate.is_unconditional())
    save(job_key, with_candidate(load_latest(job_key), candidate, label));
}

void Store::save(const Digest& key, Entry entry) const try {
  const auto kept = std::make_shared<const Entry>(std::move(entry));
  MemoryTier::of_process().add(key_in_memory(key), kept, settings_.memory_bytes);
  if (settings_.mode == CacheMode::on && settings_.folder.empty())
    warn("none of KJIT_CACHE_DIR, XDG_CACHE_HOME and HOME is set");
  if (!is_writable_) return;
  const std::string bytes = write_entry(key, *kept);
  const bool is_limited = shelf_ == Shelf::compiled;
  if (is_limited && bytes.size() > settings_.max_bytes)
    return warn(fmt::format("an entry of {} bytes is over KJIT_CACHE_MAX_SIZE", bytes.size()));
  const Folder& folder = folders_.front();
  const Permissions permissions = folder.prepare(key);
  if (is_limited) make_room(folder, permissions, bytes.size(), settings_.max_bytes);
  publish_file(folder.path_of(key), bytes, permissions);
} catch (const FileError& error) {
  warn(error.what());
}

Store::Turn Store::take_turn(const Digest& job_key, FunctionRef<bool()> is_made) const {
  const Deadline deadline = end_of_patience();
  // Calls `make(time)` until it gives a lock that is held; null if the wait ends otherwise.
  const auto wait = [&](auto make) -> decltype(make(deadline)) {
    constexpr std::chrono::milliseconds time_between_looks(250);
    do {
      auto lock = make(std::min(deadline, deadline_in(time_between_looks)));
      if (!lock->timed_out()) return lock;
      if (is_made()) return nullptr;
    } while (std::chrono::steady_clock::now() < deadline);
    log(LogLevel::info, "gave up waiting for another compile of the same source");
    return nullptr;
  };
  Turn turn{wait([&](Deadline time) {
    return std::make_unique<ThreadLock>(key_in_memory(job_key).hex(), time);
  })};
  if (!is_writable_ || !turn.among_threads) return turn;
  try {
    const Folder& folder = folders_.front();
    turn.among_processes = wait([&](Deadline time) {
      return std::make_unique<FileLock>(folder.lock_path_of(job_key), FileLock::Use::temporary,
                                        folder.prepare(job_key), time);
    });
  } catch (const FileError& error) {
    log(LogLevel::info, "{}", error.what());
  }
  return turn;
}

void Store::count(const Usage& usage) const {
  if (is_writable_) count_usage(settings_.folder, usage);
}

void Store::warn(std::string_view reason) const {
  warn_once(settings_.folder, fmt::format("kernels will not be cached on disk: {}", reason));
}

}  // namespace kjit
