#pragma once

#include <functional>
#include <optional>

#include "cache/entry.hpp"
#include "cache/manifest.hpp"

namespace kjit {

/// The cache as a compile sees it. It is only ever an optimisation: nothing here throws for a
/// fault on disk.
class Store {
 public:
  /// Uses the settings in force now.
  Store();

  /// The result of the job with this key, if one was made from files that `is_current` accepts.
  std::optional<Entry> find(const Digest& job_key,
                            const std::function<bool(const Candidate&)>& is_current) const;

  void add(const Digest& job_key, const Candidate& candidate, const Entry& result) const;

 private:
  std::optional<Entry> load(const Digest& key) const;
  void save(const Digest& key, const Entry& entry) const;

  std::filesystem::path folder_;
};

}  // namespace kjit
