#pragma once

#include <string>

#include "cache/remote.hpp"
#include "compiler/client/jobs/job_record.hpp"
#include "compiler/client/workers/limits.hpp"

namespace kjit {

/// The steps of one job's way through the cache. Members throw CompileError.
class CachedJob {
 public:
  CachedJob(const Job& job, Snapshot& snapshot, const Origin& origin, CacheSettings cache);

  /// Looks in the local tiers; null on a miss.
  SharedEntry find();
  /// Counts a hit in the cache's statistics, and gives its result.
  Outcome use(const Entry& hit) const;
  void leave_hits_uncounted() { counts_hits_ = false; }
  std::string why_it_misses() const;

  /// After a miss: waits for its turn, looks again, here and at the remote, and else compiles.
  Outcome produce();
  Outcome run_uncached() const { return {ask_worker().payload, true}; }

  /// False if it was marked already. The mark stays though the job fails, or the process ends.
  bool mark_as_guessed() const;

 private:
  SharedEntry fetch(const RemoteJob& remote);
  std::string explain(const History& history) const;
  Response ask_worker() const;
  std::string compile(RemoteJob& remote);

  const Job* job_;
  Snapshot* snapshot_;
  const Origin* origin_;
  Store store_;
  CompileLimits limits_ = compile_limits();
  Surroundings around_;
  Digest key_;
  bool counts_hits_ = true;
};

}  // namespace kjit
