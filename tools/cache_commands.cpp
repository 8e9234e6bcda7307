#include "cache_commands.hpp"

#include <fmt/chrono.h>

#include <kjit/kjit.hpp>

#include "output.hpp"

namespace tools {
namespace {

using Clock = std::chrono::system_clock;

kjit::Cache open_cache(const CacheArguments& arguments) {
  kjit::Cache cache =
      arguments.directory.empty() ? kjit::Cache() : kjit::Cache(arguments.directory);
  if (cache.directory().empty())
    throw kjit::Error("there is no cache folder: give --dir, or set KJIT_CACHE_DIR or HOME");
  return cache;
}

}  // namespace

void list(const CacheArguments& arguments) {
  const kjit::Cache cache = open_cache(arguments);
  const std::vector<kjit::CacheEntry> entries = cache.list();
  if (arguments.json) {
    Json all = Json::array();
    for (const kjit::CacheEntry& entry : entries) {
      all.push_back({{"key", entry.key},
                     {"name", entry.name},
                     {"target", entry.target},
                     {"bytes", entry.bytes},
                     {"path", entry.path.string()},
                     {"last_used", Clock::to_time_t(entry.last_used)}});
    }
    return print_json(all);
  }
  if (entries.empty()) return fmt::print("no cached binaries in {}\n", cache.directory().string());
  std::vector<std::vector<std::string>> rows = {{"KEY", "TARGET", "SIZE", "LAST USED", "NAME"}};
  for (const kjit::CacheEntry& entry : entries) {
    rows.push_back({entry.key.substr(0, 12), entry.target, size_text(entry.bytes),
                    fmt::format("{:%F %R}", fmt::localtime(Clock::to_time_t(entry.last_used))),
                    entry.name});
  }
  print_table(rows);
}

void clear(const CacheArguments& arguments) {
  const kjit::CacheRemoval removed = open_cache(arguments).clear();
  if (arguments.json)
    return print_json(
        {{"binaries", removed.binaries}, {"files", removed.files}, {"bytes", removed.bytes}});
  fmt::print("removed {} binaries ({} files, {})\n", removed.binaries, removed.files,
             size_text(removed.bytes));
}

}  // namespace tools
