#pragma once

// The file `kjit.ledger` at the top of a cache folder: running totals, so that a store need not
// scan the folder to know its size.
//
//   ledger = "kjit-ldg", u64 bytes, i64 time of the last scan, u64 hits, u64 misses,
//            u64 microseconds saved, checksum of all that

#include <cstdint>

#include "cache/folder.hpp"
#include "support/function_ref.hpp"

namespace kjit {

struct Usage {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t microseconds_saved = 0;

  Usage& operator+=(const Usage& more) {
    hits += more.hits;
    misses += more.misses;
    microseconds_saved += more.microseconds_saved;
    return *this;
  }

  static auto fields(auto& self) {
    return std::tie(self.hits, self.misses, self.microseconds_saved);
  }
};

struct Ledger {
  /// An estimate that errs on the high side. Each scan corrects it.
  std::uint64_t bytes = 0;
  /// Seconds since 1970; 0 where the ledger is new or was damaged, which calls for a scan.
  std::int64_t scanned_at = 0;
  Usage usage;

  static auto fields(auto& self) { return std::tie(self.bytes, self.scanned_at, self.usage); }
};

/// Changes the ledger under its lock. It is created only if `permissions` are given, and replaced
/// if the lock's holder is stuck. Throws FileError.
void update_ledger(const Folder& folder, const std::optional<Permissions>& permissions,
                   FunctionRef<void(Ledger&)> change);

/// A new one if there is none that can be read.
Ledger read_ledger(const Folder& folder);

/// Held by whoever is scanning the folder.
std::filesystem::path scan_lock_of(const Folder& folder);

/// Leaves a file of that name alone unless it is a ledger.
void remove_ledger(const Folder& folder);

}  // namespace kjit
