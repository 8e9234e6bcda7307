#pragma once

// The results of tuning, in the cache. They are found as a compile's are, by a key and the files
// that were read; but they lie on a shelf of their own, and the remote cache's copy comes first.

#include <set>

#include "cache/remote.hpp"
#include "compiler/client/programs/program.hpp"
#include "support/function_ref.hpp"

namespace kjit {

/// One candidate that was tried.
struct Trial {
  /// One for each of the record's `names`.
  std::vector<std::string> values;
  double milliseconds = 0;
  /// Why it was dropped; else empty.
  std::string dropped;

  static auto fields(auto& self) { return std::tie(self.values, self.milliseconds, self.dropped); }
};

struct TuningRecord {
  Winner winner;
  std::vector<std::string> names;
  std::vector<Trial> trials;
  double seconds = 0;

  static auto fields(auto& self) {
    return std::tie(self.winner, self.names, self.trials, self.seconds);
  }
};

/// Nothing if the entry holds none that this release can read.
std::optional<TuningRecord> tuning_in(const Entry& entry);

/// The stored result for one class of launches.
class StoredTuning {
 public:
  /// `question` is a Winner with no answer in it. `is_usable` refuses a result that is damaged.
  StoredTuning(Program& program, const Winner& question, const Target& target,
               FunctionRef<bool(const TuningRecord&)> is_usable);

  std::optional<TuningRecord> find() const;

  /// Waits while another thread, process or machine tunes this, for `budget` longer than for a
  /// compile. If none does, it calls `tune`, which leaves the files that it read in the program's
  /// snapshot. Whatever result was stored first is returned.
  TuningRecord find_or_make(std::chrono::milliseconds budget,
                            FunctionRef<TuningRecord()> tune) const;

  /// Keeps a result in place of any other.
  void replace(const TuningRecord& record) const;

 private:
  void save(const TuningRecord& record, RemoteJob& remote) const;
  std::optional<TuningRecord> find_here() const;
  /// Also keeps a copy here.
  std::optional<TuningRecord> fetch(const RemoteJob& remote) const;

  Program* program_;
  std::string target_;
  Digest code_;
  Digest key_;
  FunctionRef<bool(const TuningRecord&)> is_usable_;
};

/// Every result in the cache's folders that is for this program, as its files are.
std::set<Winner> stored_winners(Program& program);

}  // namespace kjit
