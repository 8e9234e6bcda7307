#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "kjit/export.hpp"

namespace kjit {

/// One cached binary.
struct CacheEntry {
  std::string key;
  /// The source's name, and for the dialect the kernel and its variant.
  std::string name;
  std::string target;
  std::uint64_t bytes = 0;
  std::filesystem::path path;
  /// To the minute.
  std::chrono::system_clock::time_point last_used;
};

struct CacheRemoval {
  std::uint64_t binaries = 0;
  /// Binaries and all that goes with them.
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
};

/// A cache folder. Other processes may use it meanwhile.
class KJIT_API Cache {
 public:
  /// The folder that compiles use now.
  Cache();
  explicit Cache(const std::filesystem::path& directory);

  /// Changes the folder that compiles use. Wins over KJIT_CACHE_DIR; an empty path hands back to
  /// it.
  static void set_directory(const std::filesystem::path& directory);

  /// Empty when there is no home folder to put it in.
  const std::filesystem::path& directory() const { return directory_; }

  /// Most recently used first. A folder that does not exist is an empty cache.
  std::vector<CacheEntry> list() const;

  /// Deletes kjit's own files, and nothing else. Throws Error if one cannot be deleted.
  CacheRemoval clear() const;

 private:
  std::filesystem::path directory_;
};

}  // namespace kjit
