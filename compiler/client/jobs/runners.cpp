#include "compiler/client/jobs/runners.hpp"

#include "compiler/client/jobs/cached_job.hpp"

namespace kjit {
namespace {

class CompilingRunner : public JobRunner {
 public:
  std::optional<Outcome> run(const Job& job, Snapshot& snapshot, const Origin& origin) override {
    CachedJob cached(job, snapshot, origin, cache_settings());
    if (!job.is_cached()) return cached.run_uncached();
    if (const SharedEntry hit = cached.find()) return cached.use(*hit);
    return cached.produce();
  }
};

}  // namespace

bool JobRunner::has(const Job& job, Snapshot snapshot, const Origin& origin) const {
  return CachedJob(job, snapshot, origin, cache()).find() != nullptr;
}

JobRunner& compiling_runner() {
  static auto* const runner = new CompilingRunner;
  return *runner;
}

std::optional<Outcome> LookUpRunner::run(const Job& job, Snapshot& snapshot, const Origin& origin) {
  CachedJob cached(job, snapshot, origin, cache_);
  if (!job.is_cached()) return cached.run_uncached();
  const SharedEntry hit = cached.find();
  CacheLookup lookup{origin.name, job.target, hit != nullptr,
                     hit ? std::string(hit->section(section::reason)) : cached.why_it_misses()};
  const std::lock_guard lock(mutex_);
  lookups_.push_back(std::move(lookup));
  return hit ? std::optional(cached.use(*hit)) : std::nullopt;
}

std::optional<Outcome> GuessingRunner::run(const Job& job, Snapshot& snapshot,
                                           const Origin& origin) {
  if (!job.is_cached()) return std::nullopt;
  CachedJob cached(job, snapshot, origin, cache_settings());
  cached.leave_hits_uncounted();
  if (const SharedEntry hit = cached.find()) return cached.use(*hit);
  return cached.mark_as_guessed() ? std::optional(cached.produce()) : std::nullopt;
}

}  // namespace kjit
