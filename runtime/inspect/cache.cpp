#include "kjit/cache.hpp"

#include <fcntl.h>

#include <algorithm>

#include "cache/eviction.hpp"
#include "cache/usage.hpp"
#include "compiler/artifact/image/image.hpp"
#include "compiler/client/jobs/job_record.hpp"
#include "compiler/client/jobs/runners.hpp"
#include "kjit/module.hpp"
#include "runtime/module/live_module.hpp"
#include "runtime/tuning/decision.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

using WallClock = std::chrono::system_clock;
using File = Folder::File;

bool is_binary(const std::optional<Label>& label) {
  return label && label->kind == Label::Kind::binary;
}

bool is_tuning(const std::optional<Label>& label) {
  return label && label->kind == Label::Kind::tuning;
}

std::vector<Folder> shelves_in(const std::filesystem::path& directory,
                               std::optional<bool> only_tuned = std::nullopt) {
  std::vector<Folder> shelves;
  if (only_tuned != true) shelves.emplace_back(directory);
  if (only_tuned != false) shelves.emplace_back(directory, false, Shelf::tuned);
  return shelves;
}

std::chrono::seconds age_of(const File& file) {
  return std::chrono::duration_cast<std::chrono::seconds>(file.age(WallClock::now()));
}

bool passes(const CacheFilter& filter, const File& file, const Label& label) {
  return label.name.find(filter.name) != std::string::npos &&
         (filter.target.empty() || label.target == filter.target) &&
         (!filter.older_than || age_of(file) >= *filter.older_than) &&
         (!filter.newer_than || age_of(file) < *filter.newer_than);
}

CacheEntry describe(const Folder& folder, const File& file, const Label& label) {
  return {file.key.hex(),       label.name,     label.target,    file.bytes,
          folder.path_of(file), file.last_used, is_tuning(label)};
}

bool comes_first(const CacheEntry& a, const CacheEntry& b, CacheOrder order) {
  if (order == CacheOrder::last_used && a.last_used != b.last_used)
    return a.last_used > b.last_used;
  if (order == CacheOrder::size && a.bytes != b.bytes) return a.bytes > b.bytes;
  if (order == CacheOrder::target && a.target != b.target) return a.target < b.target;
  return std::tie(a.name, a.target, a.key) < std::tie(b.name, b.target, b.key);
}

/// Nothing if it is damaged or cannot be read. Throws FileError if it has gone.
std::optional<Entry> read_whole(const Folder& folder, const File& file) try {
  return read_entry(file.key, InputFile(folder.path_of(file), O_NOFOLLOW));
} catch (const FileError& error) {
  if (error.is_missing()) throw;
  return std::nullopt;
}

void remove(const Folder& folder, const std::vector<File>& files, bool dry_run,
            CacheRemoval& removed) {
  for (const File& file : files) {
    const std::optional<Label> label = folder.label_of(file);
    if (!dry_run && !folder.remove(file)) continue;
    removed.binaries += is_binary(label) ? 1U : 0U;
    removed.tunings += is_tuning(label) ? 1U : 0U;
    ++removed.files;
    removed.bytes += file.bytes;
  }
  if (!dry_run) Cache::drop_memory();
}

CacheDetails::Tuning tuning_of(const Entry& entry, const std::filesystem::path& path) {
  const std::optional<TuningRecord> record = tuning_in(entry);
  if (!record) fail<LoadError>("{} is from another release, and cannot be shown", path.string());
  const Winner& winner = record->winner;
  CacheDetails::Tuning tuning{
      detail::result_in(*record), winner.device, winner.launch.types, winner.launch.layouts, {}};
  for (const int size : winner.launch.sizes)
    tuning.sizes.push_back(size > 0 ? std::uint64_t{1} << std::min(size - 1, 63) : 0);
  return tuning;
}

std::vector<CacheDetails::Kernel> kernels_in(const Entry& entry, const std::string& binary) {
  std::map<std::string, int> registers;
  if (format_of(binary) == ImageFormat::cubin && entry.label.target != "cpu") {
    for (const Image& image : read_images(binary)) {
      for (const Image::Kernel& kernel : image.kernels) registers[kernel.symbol] = kernel.registers;
    }
  }
  std::vector<CacheDetails::Kernel> kernels;
  for (const auto& [symbol, text] :
       entry.decoded<std::map<std::string, std::string>>(section::kernels))
    kernels.push_back({text, symbol, registers[symbol]});
  return kernels;
}

}  // namespace

Cache::Cache() : directory_(cache_folder()) {}
Cache::Cache(const std::filesystem::path& directory) : directory_(anchored(directory)) {}

std::vector<CacheEntry> Cache::list(const CacheFilter& filter, CacheOrder order) const {
  std::vector<CacheEntry> entries;
  for (const Folder& folder : shelves_in(directory_, filter.is_tuning)) {
    for (const File& file : folder.files()) {
      const std::optional<Label> label = folder.label_of(file);
      if (label && (is_binary(label) || is_tuning(label)) && passes(filter, file, *label))
        entries.push_back(describe(folder, file, *label));
    }
  }
  std::ranges::sort(entries,
                    [&](const auto& a, const auto& b) { return comes_first(a, b, order); });
  return entries;
}

CacheDetails Cache::show(std::string_view key) const {
  const std::string start = lower_case(key);
  std::vector<std::pair<Folder, File>> files;
  for (const Folder& folder : shelves_in(directory_)) {
    for (const File& file : folder.files()) {
      if (!file.key.hex().starts_with(start)) continue;
      const std::optional<Label> label = folder.label_of(file);
      if (is_binary(label) || is_tuning(label)) files.emplace_back(folder, file);
    }
  }
  if (files.size() != 1 || key.empty()) {
    fail<ArgumentError>("{} in {} has a key that starts with '{}'",
                        files.empty() || key.empty() ? "no binary" : "more than one binary",
                        directory_.string(), printable(key));
  }
  const auto& [folder, file] = files[0];
  const std::optional<Entry> entry = read_whole(folder, file);
  if (!entry) fail<LoadError>("{} is damaged", folder.path_of(file).string());

  CacheDetails details{.entry = describe(folder, file, entry->label)};
  if (details.entry.is_tuning) {
    details.tuning = tuning_of(*entry, details.entry.path);
    return details;
  }
  details.compile_seconds = static_cast<double>(entry->label.microseconds) / 1e6;
  details.reason = entry->section(section::reason);
  details.options = entry->decoded<std::vector<std::string>>(section::options);
  details.headers = entry->decoded<std::vector<std::string>>(section::headers);
  details.reading = entry->decoded<Reading>(section::reading);
  details.log = entry->section(section::log);
  details.source = entry->section(section::source);
  Decoder result(entry->section(section::result));
  result.get<std::string_view>();  // The target.
  details.binary = result.get<std::string>();
  details.kernels = kernels_in(*entry, details.binary);
  return details;
}

CacheStats Cache::stats() const {
  flush_usage();
  const Folder folder(directory_);
  const Usage usage = read_ledger(folder).usage;
  CacheStats stats{.hits = usage.hits,
                   .misses = usage.misses,
                   .seconds_saved = static_cast<double>(usage.microseconds_saved) / 1e6,
                   .max_bytes = cache_settings().max_bytes,
                   .memory_bytes = MemoryTier::of_process().bytes()};
  for (const File& file : folder.files()) {
    if (is_binary(folder.label_of(file))) ++stats.binaries;
    ++stats.files;
    stats.bytes += file.bytes;
  }
  stats.tunings = list({.is_tuning = true}).size();
  return stats;
}

CacheCheck Cache::verify(bool remove_damaged) const {
  CacheCheck check;
  for (const Folder& folder : shelves_in(directory_)) {
    for (const File& file : folder.files()) {
      if (file.kind != File::Kind::entry) continue;
      try {
        if (!read_whole(folder, file)) {
          check.damaged.push_back(folder.path_of(file));
          if (remove_damaged) folder.remove(file);
        }
        ++check.checked;
      } catch (const FileError& error) {
        if (!error.is_missing()) throw;
      }
    }
  }
  std::ranges::sort(check.damaged);
  return check;
}

std::vector<CacheLookup> Cache::why(const Module& module, const Target& target) const {
  CacheSettings cache = cache_settings();
  cache.folder = directory_;
  if (cache.mode == CacheMode::on) cache.mode = CacheMode::readonly;
  LookUpRunner runner(std::move(cache));
  const auto state = detail::version_of(module);
  state->program().with_runner(runner)->binaries(state->as_fixed(target), Audience::this_process,
                                                 {});
  std::vector<CacheLookup> lookups = runner.take_lookups();
  std::ranges::sort(lookups, {}, &CacheLookup::name);
  return lookups;
}

CacheRemoval Cache::clear(const CacheFilter& filter, bool dry_run) const {
  const bool takes_all =
      filter.name.empty() && filter.target.empty() && !filter.older_than && !filter.newer_than;
  CacheRemoval removed;
  for (const Folder& folder : shelves_in(directory_, filter.is_tuning)) {
    std::vector<File> files = folder.files();
    std::erase_if(files, [&](const File& file) {
      if (takes_all) return false;
      if (file.kind != File::Kind::entry) return true;
      // This throws for an entry that cannot be read, and so may match.
      const std::optional<InputFile> entry = open_if_present(folder.path_of(file), O_NOFOLLOW);
      const std::optional<Label> label = entry ? read_label(file.key, *entry) : std::nullopt;
      return !label || !passes(filter, file, *label);
    });
    if (takes_all && !dry_run && filter.is_tuning != true) {
      flush_usage();
      remove_ledger(folder);
    }
    remove(folder, files, dry_run, removed);
  }
  return removed;
}

CacheRemoval Cache::prune(const PruneOptions& options) const {
  CacheRemoval removed;
  const auto prune_shelf = [&](Shelf shelf, const EvictionRule& rule) {
    const Folder folder(directory_, false, shelf);
    remove(folder, choose_victims(folder.files(), rule, WallClock::now()), options.dry_run,
           removed);
  };
  prune_shelf(Shelf::compiled,
              {options.max_bytes.value_or(cache_settings().max_bytes), options.older_than});
  prune_shelf(Shelf::tuned, {std::numeric_limits<std::uint64_t>::max()});
  return removed;
}

}  // namespace kjit
