#include "cache/settings.hpp"

#include "support/settings.hpp"

namespace kjit {

std::filesystem::path cache_folder() {
  using Path = std::filesystem::path;
  if (Path chosen = settings::cache_folder.get(); !chosen.empty()) return chosen;
  if (const Path base = environment("XDG_CACHE_HOME"); base.is_absolute()) return base / "kjit";
  if (const Path home = environment("HOME"); home.is_absolute()) return home / ".cache/kjit";
  return {};
}

CacheSettings cache_settings() {
  return {.folder = cache_folder(),
          .read_only_folders = settings::cache_read_only_folders.get(),
          .mode = settings::cache_mode.get(),
          .is_shared = settings::cache_is_shared.get(),
          .max_bytes = settings::cache_max_size.get(),
          .memory_bytes = settings::cache_memory_size.get(),
          .longest_wait = settings::cache_wait.get()};
}

}  // namespace kjit
