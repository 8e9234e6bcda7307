#pragma once

// What the cache keeps about a job beside its result: enough to explain a later miss, and to show
// the entry to a person. docs/cache.md describes the sections.

#include "cache/history.hpp"
#include "cache/store.hpp"
#include "compiler/client/jobs/job_runner.hpp"
#include "compiler/client/toolkit/compilers.hpp"

namespace kjit {

namespace section {
inline constexpr const char* result = "result";
inline constexpr const char* source = "source";
inline constexpr const char* options = "options";
inline constexpr const char* headers = "headers";
inline constexpr const char* kernels = "kernels";
inline constexpr const char* log = "log";
inline constexpr const char* reason = "reason";
inline constexpr const char* reading = "reading";
}  // namespace section

/// All outside a job that its result depends on, but for the user's files.
struct Surroundings {
  Digest layout;
  WorkerFile worker;
  Toolkit toolkit;
  Digest processor;
};

Digest key_of(const Job& job, const Surroundings& around);

/// The same things as the key covers, by name.
Recipe recipe_of(const Job& job, const Surroundings& around);

History load_history(const Store& store, const Job& job, const std::string& name);
void save_history(const Store& store, const Job& job, const std::string& name,
                  const History& history);

/// The sections that describe a build, for `kjit-cache show`.
void describe_build(Entry& entry, const Job& job, const Origin& origin, const Snapshot& snapshot);

}  // namespace kjit
