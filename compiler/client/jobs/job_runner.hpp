#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cache/settings.hpp"
#include "compiler/client/jobs/snapshot.hpp"
#include "compiler/client/options/options.hpp"

namespace kjit {

struct Outcome {
  /// The encoded result.
  std::string result;
  /// False on a hit.
  bool ran = false;
  /// How long it ran.
  double seconds = 0;

  std::shared_ptr<Artifact> artifact() const {
    auto made = std::make_shared<Artifact>(decode<Artifact>(result));
    made->compile_seconds = seconds;
    return made;
  }
};

/// Where a job comes from. None of it changes the result.
struct Origin {
  /// Labels the entry.
  std::string name;
  const Input* input = nullptr;
  /// For generated code: what the source that it came from included, and its warnings.
  std::vector<std::string> headers{};
  std::string log{};
};

/// Decides what becomes of a program's jobs. Any thread may call it.
class JobRunner {
 public:
  JobRunner() = default;
  JobRunner(const JobRunner&) = delete;
  JobRunner& operator=(const JobRunner&) = delete;
  virtual ~JobRunner() = default;

  /// Nothing if the result is not cached, and this runner will not have it made. Throws
  /// CompileError, and then leaves `snapshot` as it was. It holds LongWaits, and `snapshot` is
  /// whole during each.
  virtual std::optional<Outcome> run(const Job& job, Snapshot& snapshot, const Origin& origin) = 0;

  /// Whether `run` would hit.
  bool has(const Job& job, Snapshot snapshot, const Origin& origin) const;

  /// The cache that it looks in.
  virtual CacheSettings cache() const { return cache_settings(); }

  /// For a job that reads none of the user's files.
  std::optional<Outcome> run_alone(const Job& job, const Origin& origin) {
    Snapshot nothing;
    return run(job, nothing, origin);
  }
};

}  // namespace kjit
