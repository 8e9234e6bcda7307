#pragma once

#include <chrono>
#include <list>
#include <map>
#include <memory>

#include "cache/entry.hpp"
#include "support/mutex.hpp"

namespace kjit {

using SharedEntry = std::shared_ptr<const Entry>;

/// The most recently used entries, up to a size. Safe to share between threads.
class MemoryTier {
 public:
  /// The one that compiles use.
  static MemoryTier& of_process();

  struct Found {
    SharedEntry entry;
    /// True about once a second, when the copy on disk should learn that it is still in use.
    bool is_due = false;
  };

  Found find(const Digest& key);
  void add(const Digest& key, SharedEntry entry, std::uint64_t max_bytes);
  void shrink_to(std::uint64_t max_bytes);
  std::uint64_t bytes();

 private:
  struct Item {
    Digest key;
    SharedEntry entry;
    std::uint64_t bytes;
    std::chrono::steady_clock::time_point reported;
  };
  using Place = std::list<Item>::iterator;

  void erase(Place item);

  Mutex mutex_;
  std::list<Item> newest_first_;
  std::map<Digest, Place> places_;
  std::uint64_t bytes_ = 0;
};

}  // namespace kjit
