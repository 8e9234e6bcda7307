#pragma once

// A plain CUDA module with no mutable variable may spread its instantiations over several binaries.
// The cache remembers which were compiled together, so that one more name compiles alone.

#include <functional>
#include <string>
#include <vector>

#include "cache/settings.hpp"
#include "support/hash.hpp"

namespace kjit {

using NameGroup = std::vector<std::string>;

/// Divides `names` into those groups of `earlier` that hold no others and are cached, and up to
/// `width` new ones. There is always one.
std::vector<NameGroup> group_names(const NameGroup& names, std::vector<NameGroup> earlier,
                                   const std::function<bool(const NameGroup&)>& is_cached,
                                   std::size_t width);

/// The groups that were last compiled under `key`. They are only a hint.
std::vector<NameGroup> recall_groups(const CacheSettings& cache, const Digest& key);

/// Adds `groups` to them. `name` labels the entry.
void remember_groups(const CacheSettings& cache, const Digest& key, const std::string& name,
                     const std::vector<NameGroup>& groups);

}  // namespace kjit
