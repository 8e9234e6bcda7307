#include "compiler/client/programs/name_groups.hpp"

#include <algorithm>
#include <set>

#include "cache/store.hpp"

namespace kjit {
namespace {

constexpr const char* groups_section = "groups";

/// Each group parses the source again, which fewer names would not repay.
constexpr std::size_t fewest_names = 4;
constexpr std::size_t most_remembered = 1024;

}  // namespace

std::vector<NameGroup> group_names(const NameGroup& names, std::vector<NameGroup> earlier,
                                   const std::function<bool(const NameGroup&)>& is_cached,
                                   std::size_t width) {
  std::set<std::string_view> left(names.begin(), names.end());
  std::vector<NameGroup> groups;
  std::multimap<std::size_t, NameGroup, std::greater<>> by_size;
  for (NameGroup& group : earlier) by_size.emplace(group.size(), std::move(group));
  for (auto& [size, group] : by_size) {
    if (!std::ranges::all_of(group, [&](const std::string& name) { return left.contains(name); }) ||
        !is_cached(group))
      continue;
    for (const std::string& name : group) left.erase(name);
    groups.push_back(std::move(group));
  }

  const std::size_t first = groups.size();
  const std::size_t count = std::clamp<std::size_t>(left.size() / fewest_names, 1, width);
  if (!left.empty() || groups.empty()) groups.resize(first + count);
  std::size_t placed = 0;
  for (const std::string& name : names) {
    if (left.contains(name)) groups[first + (placed++ * count / left.size())].push_back(name);
  }
  return groups;
}

std::vector<NameGroup> recall_groups(const CacheSettings& cache, const Digest& key) {
  const SharedEntry entry = Store(cache).load_latest(key);
  return entry ? entry->decoded<std::vector<NameGroup>>(groups_section) : std::vector<NameGroup>();
}

void remember_groups(const CacheSettings& cache, const Digest& key, const std::string& name,
                     const std::vector<NameGroup>& groups) {
  std::vector<NameGroup> all = recall_groups(cache, key);
  std::erase_if(all, [&](const NameGroup& old) { return std::ranges::count(groups, old) > 0; });
  all.insert(all.end(), groups.begin(), groups.end());
  if (all.size() > most_remembered) all.erase(all.begin(), all.end() - most_remembered);
  Store(cache).save(key, {{Label::Kind::intermediate, name}, {{groups_section, encode(all)}}});
}

}  // namespace kjit
