#include "cache/memory_tier.hpp"
#include "cache/remote_settings.hpp"
#include "kjit/cache.hpp"
#include "support/file.hpp"
#include "support/settings.hpp"

namespace kjit {

void Cache::set_directory(const std::filesystem::path& directory) {
  settings::cache_folder.choose_unless_empty(anchored(directory));
}

void Cache::set_read_only_directories(
    std::optional<std::vector<std::filesystem::path>> directories) {
  if (directories) {
    std::erase(*directories, std::filesystem::path());
    for (std::filesystem::path& directory : *directories) directory = anchored(directory);
  }
  settings::cache_read_only_folders.choose(std::move(directories));
}

void Cache::set_mode(std::optional<CacheMode> mode) { settings::cache_mode.choose(mode); }
void Cache::set_shared(std::optional<bool> is_shared) {
  settings::cache_is_shared.choose(is_shared);
}
void Cache::set_max_size(std::optional<std::uint64_t> bytes) {
  settings::cache_max_size.choose(bytes);
}

void Cache::set_memory_size(std::optional<std::uint64_t> bytes) {
  settings::cache_memory_size.choose(bytes);
  MemoryTier::of_process().shrink_to(settings::cache_memory_size.get());
}

void Cache::set_longest_wait(std::optional<std::chrono::milliseconds> time) {
  settings::cache_wait.choose(time);
}

void Cache::set_remote(std::optional<RemoteCache> remote) { choose_remote(std::move(remote)); }

void Cache::drop_memory() { MemoryTier::of_process().shrink_to(0); }

}  // namespace kjit
