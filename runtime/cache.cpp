#include "kjit/cache.hpp"

#include <algorithm>

#include "cache/folder.hpp"
#include "support/config.hpp"

namespace kjit {
namespace {

std::optional<Label> binary_label(const Folder::File& file) try {
  const std::optional<Label> label =
      file.is_temporary ? std::nullopt : read_label(file.key, InputFile(file.path));
  return label && label->kind == Label::Kind::binary ? label : std::nullopt;
} catch (const FileError&) {
  return std::nullopt;
}

}  // namespace

Cache::Cache() : directory_(cache_folder()) {}
Cache::Cache(const std::filesystem::path& directory) : directory_(anchored(directory)) {}

void Cache::set_directory(const std::filesystem::path& directory) { set_cache_folder(directory); }

std::vector<CacheEntry> Cache::list() const {
  std::vector<CacheEntry> entries;
  for (const Folder::File& file : Folder(directory_).files()) {
    if (const auto label = binary_label(file)) {
      entries.push_back({file.key.hex(), label->name, label->target, file.bytes, file.path,
                         std::chrono::system_clock::from_time_t(file.last_used)});
    }
  }
  std::ranges::sort(entries, [](const CacheEntry& a, const CacheEntry& b) {
    return std::tie(b.last_used, a.name, a.key) < std::tie(a.last_used, b.name, b.key);
  });
  return entries;
}

CacheRemoval Cache::clear() const {
  CacheRemoval removed;
  for (const Folder::File& file : Folder(directory_).files()) {
    const bool is_binary = binary_label(file).has_value();
    std::error_code error;
    if (std::filesystem::remove(file.path, error))
      removed = {removed.binaries + (is_binary ? 1 : 0), removed.files + 1,
                 removed.bytes + file.bytes};
    if (error) throw FileError("delete", file.path, error.value());
  }
  return removed;
}

}  // namespace kjit
