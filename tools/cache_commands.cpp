#include "cache_commands.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <kjit/kjit.hpp>
#include <sstream>

#include "output.hpp"
#include "tuning_output.hpp"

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

Json to_json(const kjit::CacheEntry& entry) {
  return {{"key", entry.key},
          {"name", entry.name},
          {"target", entry.target},
          {"bytes", entry.bytes},
          {"path", entry.path.string()},
          {"last_used", Clock::to_time_t(entry.last_used)},
          {"tuned", entry.is_tuning}};
}

std::string time_text(Clock::time_point time) {
  return fmt::format("{:%F %R}", fmt::localtime(Clock::to_time_t(time)));
}

void print_removal(const CacheArguments& arguments, const kjit::CacheRemoval& removed) {
  if (arguments.json) {
    return print_json({{"binaries", removed.binaries},
                       {"files", removed.files},
                       {"bytes", removed.bytes},
                       {"tunings", removed.tunings},
                       {"dry_run", arguments.dry_run}});
  }
  fmt::print("{} {} binaries{} ({} files, {})\n", arguments.dry_run ? "would remove" : "removed",
             removed.binaries,
             removed.tunings > 0 ? fmt::format(" and {} results of tuning", removed.tunings) : "",
             removed.files, size_text(removed.bytes));
}

void print_details(const kjit::CacheDetails& details) {
  const kjit::CacheEntry& entry = details.entry;
  std::vector<std::vector<std::string>> rows = {
      {"key", entry.key},
      {"name", entry.name},
      {"target", entry.target},
      {"path", entry.path.string()},
      {"size", size_text(entry.bytes)},
      {"last used", time_text(entry.last_used)},
      {"compiled", fmt::format("in {:.0f} ms{}{}", details.compile_seconds * 1000,
                               details.reason.empty() ? "" : ", as ", details.reason)}};
  const auto add = [&](const char* title, const std::vector<std::string>& lines) {
    for (const std::string& line : lines)
      rows.push_back({&line == lines.data() ? title : "", line});
    if (lines.empty()) rows.push_back({title, "none"});
  };
  if (details.reading != kjit::Reading::automatic)
    rows.push_back({"reading", kjit::name_of(details.reading)});
  add("options", details.options);
  add("headers", details.headers);
  std::vector<std::string> lines;
  lines.reserve(details.kernels.size());
  for (const auto& [declaration, symbol, registers] : details.kernels)
    lines.push_back(registers > 0 ? fmt::format("{}: {} registers", declaration, registers)
                                  : declaration);
  add("kernels", lines);
  lines.clear();
  std::istringstream log(details.log);
  for (std::string line; std::getline(log, line);) lines.push_back(line);
  add("log", lines);
  print_table(rows);
}

void show_tuning(const CacheArguments& arguments, const kjit::CacheEntry& entry,
                 const kjit::CacheDetails::Tuning& tuning) {
  if (!arguments.binary_file.empty())
    throw kjit::Error("that entry is a result of tuning, and holds no binary");
  if (arguments.json) {
    Json all = to_json(entry);
    all.update(json_of(tuning.result));
    all.update(Json{{"device", tuning.device},
                    {"types", tuning.types},
                    {"layouts", tuning.layouts},
                    {"sizes", tuning.sizes}});
    return print_json(all);
  }
  print_table({{"key", entry.key},
               {"name", entry.name},
               {"device", tuning.device},
               {"path", entry.path.string()},
               {"types", tuning.types},
               {"layouts", tuning.layouts},
               {"sizes", fmt::format("about {}", fmt::join(tuning.sizes, ", "))},
               {"tuned", fmt::format("in {:.1f} s", tuning.result.seconds)},
               {"choice", tuning.result.choice.to_string()}});
  fmt::print("\n");
  print_candidates(tuning.result);
}

}  // namespace

void list(const CacheArguments& arguments) {
  const kjit::Cache cache = open_cache(arguments);
  const std::vector<kjit::CacheEntry> entries = cache.list(arguments.filter, arguments.order);
  if (arguments.json) {
    Json all = Json::array();
    for (const kjit::CacheEntry& entry : entries) all.push_back(to_json(entry));
    return print_json(all);
  }
  if (entries.empty())
    return fmt::print("no cached binaries to list in {}\n", escaped(cache.directory().string()));
  std::vector<std::vector<std::string>> rows = {{"KEY", "TARGET", "SIZE", "LAST USED", "NAME"}};
  for (const kjit::CacheEntry& entry : entries) {
    rows.push_back({entry.key.substr(0, 12), entry.target, size_text(entry.bytes),
                    time_text(entry.last_used), entry.name + (entry.is_tuning ? " [tuned]" : "")});
  }
  print_table(rows);
}

void clear(const CacheArguments& arguments) {
  print_removal(arguments, open_cache(arguments).clear(arguments.filter, arguments.dry_run));
}

void prune(const CacheArguments& arguments) {
  print_removal(arguments,
                open_cache(arguments).prune(
                    {arguments.max_bytes, arguments.filter.older_than, arguments.dry_run}));
}

void show(const CacheArguments& arguments) {
  const kjit::CacheDetails details = open_cache(arguments).show(arguments.key);
  if (!arguments.source_file.empty() && details.source.empty())
    throw kjit::Error("that entry holds no source");
  if (details.tuning) return show_tuning(arguments, details.entry, *details.tuning);
  if (!arguments.binary_file.empty()) write_file(arguments.binary_file, details.binary);
  if (!arguments.source_file.empty()) write_file(arguments.source_file, details.source);
  if (!arguments.json) return print_details(details);
  Json kernels = Json::array();
  for (const auto& [declaration, symbol, registers] : details.kernels)
    kernels.push_back({{"declaration", declaration}, {"symbol", symbol}, {"registers", registers}});
  Json all = to_json(details.entry);
  all.update(Json{{"compile_seconds", details.compile_seconds},
                  {"reason", details.reason},
                  {"options", details.options},
                  {"headers", details.headers},
                  {"kernels", kernels},
                  {"log", details.log},
                  {"reading", json_of(details.reading)}});
  print_json(all);
}

void stats(const CacheArguments& arguments) {
  const kjit::Cache cache = open_cache(arguments);
  const kjit::CacheStats found = cache.stats();
  if (arguments.json) {
    return print_json({{"directory", cache.directory().string()},
                       {"hits", found.hits},
                       {"misses", found.misses},
                       {"seconds_saved", found.seconds_saved},
                       {"binaries", found.binaries},
                       {"files", found.files},
                       {"bytes", found.bytes},
                       {"max_bytes", found.max_bytes},
                       {"tunings", found.tunings}});
  }
  print_table({{"folder", cache.directory().string()},
               {"hits", std::to_string(found.hits)},
               {"misses", std::to_string(found.misses)},
               {"compile time saved", fmt::format("{:.2f} s", found.seconds_saved)},
               {"binaries", fmt::format("{} ({} files)", found.binaries, found.files)},
               {"results of tuning", std::to_string(found.tunings)},
               {"size", size_text(found.bytes) + " of " + size_text(found.max_bytes)}});
}

void verify(const CacheArguments& arguments) {
  const kjit::CacheCheck check = open_cache(arguments).verify(arguments.remove_damaged);
  const std::vector<std::string> damaged(check.damaged.begin(), check.damaged.end());
  if (arguments.json) {
    print_json({{"checked", check.checked}, {"damaged", damaged}});
  } else {
    for (const std::string& path : damaged)
      fmt::print("damaged{}: {}\n", arguments.remove_damaged ? ", removed" : "", escaped(path));
    fmt::print("{} entries checked, {} damaged\n", check.checked, damaged.size());
  }
  if (!damaged.empty() && !arguments.remove_damaged)
    throw kjit::Error("a damaged entry is rebuilt when it is next needed; --remove deletes it now");
}

void why(const CacheArguments& arguments) {
  const kjit::Cache cache = open_cache(arguments);
  const kjit::Module module = open_module(arguments.compile.source);
  // Asking which targets NVRTC knows is a job too, and must leave nothing behind.
  kjit::Cache::set_directory(cache.directory());
  kjit::Cache::set_mode(kjit::CacheMode::readonly);
  Json all = Json::array();
  std::vector<std::vector<std::string>> rows;
  for (const kjit::Target& target : targets_of(arguments.compile, module)) {
    for (const auto& [name, step_target, is_hit, reason] : cache.why(module, target)) {
      const Json step = {
          {"name", name}, {"target", step_target}, {"hit", is_hit}, {"reason", reason}};
      if (std::ranges::count(all, step) > 0) continue;
      all.push_back(step);
      rows.push_back({is_hit ? "hit" : "miss", step_target.empty() ? "parse" : step_target,
                      is_hit ? name : fmt::format("{}: {}", name, reason)});
    }
  }
  if (arguments.json) return print_json(all);
  if (rows.empty()) return fmt::print("it is prebuilt, and needs no cache\n");
  print_table(rows);
}

}  // namespace tools
