#pragma once

#include <memory>
#include <optional>

#include "cache/folder.hpp"
#include "cache/ledger.hpp"
#include "cache/lock.hpp"
#include "cache/manifest.hpp"
#include "cache/memory_tier.hpp"
#include "cache/settings.hpp"

namespace kjit {

/// The cache as a compile sees it: memory, then the cache folder, then the read-only folders. It is
/// only ever an optimisation: nothing here throws for a fault on disk.
class Store {
 public:
  explicit Store(CacheSettings settings = cache_settings(), Shelf shelf = Shelf::compiled);

  /// Gives a candidate's files as they are now; nothing if one cannot be read.
  using Observe = FunctionRef<std::optional<Candidate>(const Candidate&)>;

  struct Hit {
    SharedEntry entry;
    Candidate candidate;
  };

  /// The result of the job with this key, if one was made from the files as they are now.
  std::optional<Hit> find(const Digest& job_key, Observe observe) const;
  void add(const Digest& job_key, const Candidate& candidate, Entry result) const;

  /// Every candidate on record for a job.
  Manifest candidates(const Digest& job_key) const;

  /// Reads every entry of that kind in the folders.
  std::vector<Entry> all_of(Label::Kind kind) const;

  /// For entries that change, and so are taken from disk before memory. Null if there is none.
  SharedEntry load_latest(const Digest& key) const;
  void save(const Digest& key, Entry entry) const;

  /// Keeps other threads and processes from running the same job, for as long as they will wait.
  struct Turn {
    std::unique_ptr<ThreadLock> among_threads;
    std::unique_ptr<FileLock> among_processes;
  };
  /// The holder may be suspended while another makes the result, so a wait asks `is_made` now and
  /// then, and ends if it is.
  Turn take_turn(const Digest& job_key, FunctionRef<bool()> is_made = [] { return false; }) const;
  Deadline end_of_patience() const { return deadline_in(settings_.longest_wait); }

  void count(const Usage& usage) const;

 private:
  /// Tier 0 is memory, and the others are `folders_`.
  SharedEntry load_from(std::size_t tier, const Digest& key) const;
  SharedEntry load(const Digest& key) const;
  Digest key_in_memory(const Digest& key) const;
  void warn(std::string_view reason) const;

  CacheSettings settings_;
  Shelf shelf_;
  /// Those that can be trusted.
  std::vector<Folder> folders_;
  /// Whether the first of them is ours to change.
  bool is_writable_ = false;
};

/// The result that the entry under a job's key is, or as a manifest leads to. `entry` may be null.
std::optional<Store::Hit> follow(const Digest& job_key, const SharedEntry& entry,
                                 Store::Observe observe,
                                 FunctionRef<SharedEntry(const Digest&)> load);

/// A job's manifest, which may be null, with one more candidate.
Entry with_candidate(const SharedEntry& old, const Candidate& candidate, const Label& result);

}  // namespace kjit
