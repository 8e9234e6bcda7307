#pragma once

#include <vector>

#include "cache/settings.hpp"
#include "compiler/client/jobs/job_runner.hpp"
#include "kjit/cache.hpp"
#include "support/mutex.hpp"

namespace kjit {

/// Takes each result from the cache, or has a worker make it and then stores it.
JobRunner& compiling_runner();

/// Only looks in a cache, and notes why each job hits or misses.
class LookUpRunner : public JobRunner {
 public:
  explicit LookUpRunner(CacheSettings cache) : cache_(std::move(cache)) {}

  std::optional<Outcome> run(const Job& job, Snapshot& snapshot, const Origin& origin) override;
  CacheSettings cache() const override { return cache_; }
  std::vector<CacheLookup> take_lookups() { return std::move(lookups_); }

 private:
  CacheSettings cache_;
  Mutex mutex_;
  std::vector<CacheLookup> lookups_;
};

/// Fills the cache with jobs that are guesses at what will be needed. Each runs only the first time
/// that it is guessed, so a wrong guess is not paid for in every process.
class GuessingRunner : public JobRunner {
 public:
  std::optional<Outcome> run(const Job& job, Snapshot& snapshot, const Origin& origin) override;
};

}  // namespace kjit
