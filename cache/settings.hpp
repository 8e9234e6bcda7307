#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "kjit/cache_mode.hpp"
#include "support/settings.hpp"

namespace kjit {

struct CacheSettings {
  /// Empty when there is no home folder to put it in.
  std::filesystem::path folder;
  std::vector<std::filesystem::path> read_only_folders;
  CacheMode mode = CacheMode::on;
  bool is_shared = false;
  std::uint64_t max_bytes = settings::cache_max_size.default_value();
  std::uint64_t memory_bytes = settings::cache_memory_size.default_value();
  std::chrono::milliseconds longest_wait = settings::cache_wait.default_value();
};

/// Empty when there is no home folder to put it in.
std::filesystem::path cache_folder();

/// Those in force now.
CacheSettings cache_settings();

}  // namespace kjit
