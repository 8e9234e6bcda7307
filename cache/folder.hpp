#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "cache/entry.hpp"

namespace kjit {

/// A cache on disk: one file an entry, at `<first two digits of the key>/<key>.kjit`.
class Folder {
 public:
  explicit Folder(std::filesystem::path path) : path_(std::move(path)) {}

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path path_of(const Digest& key) const;

  /// Any fault is a miss. A hit counts as a use of the entry.
  std::optional<Entry> load(const Digest& key) const;

  /// Throws FileError.
  void save(const Digest& key, const Entry& entry) const;

  struct File {
    Digest key;
    std::filesystem::path path;
    std::uint64_t bytes = 0;
    std::int64_t last_used = 0;  ///< Seconds since 1970.
    bool is_temporary = false;
  };

  /// The regular files that have a name of kjit's making. No link is followed.
  std::vector<File> files() const;

 private:
  std::filesystem::path path_;
};

}  // namespace kjit
