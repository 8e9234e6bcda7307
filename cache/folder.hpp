#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "cache/entry.hpp"

namespace kjit {

/// A cache keeps two sets of entries apart.
enum class Shelf : std::uint8_t {
  compiled,  ///< `.kjit` files, which are evicted.
  tuned,     ///< `.tuned` files, which never are: timing again could give another answer.
};

/// One shelf of a cache on disk: one file an entry, at `<first two digits of the key>/<key>.kjit`.
/// Its modification time is its last use.
class Folder {
 public:
  explicit Folder(std::filesystem::path path, bool is_shared = false, Shelf shelf = Shelf::compiled)
      : path_(std::move(path)),
        is_shared_(is_shared),
        extension_(shelf == Shelf::tuned ? ".tuned" : ".kjit") {}

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path path_of(const Digest& key) const;
  std::filesystem::path lock_path_of(const Digest& key) const;

  /// Why code from here must not be run; empty if it may be, or if there is no such folder yet.
  std::string distrust() const;

  /// Any fault is a miss, and so is a file that another user could have written.
  std::optional<Entry> load(const Digest& key, bool counts_as_use) const;
  void mark_used(const Digest& key) const;

  /// Creates the folders that `key` needs, and returns the permissions for files there: the user's
  /// alone, or in a shared cache those of its top folder. Throws FileError.
  Permissions prepare(const Digest& key) const;

  /// Adds the CACHEDIR.TAG that backup programs look for, unless the folder holds anything but
  /// ours.
  void tag(Permissions permissions) const;

  struct File {
    enum class Kind : std::uint8_t { entry, temporary, lock };

    Digest key;
    Kind kind = Kind::entry;
    /// What follows the key and the extension in its name.
    std::string suffix;
    std::uint64_t bytes = 0;
    std::chrono::system_clock::time_point last_used;

    /// A clock that was wrong can leave a file in the future, where it would outlast all that are
    /// in use. So its distance from now counts, in either direction.
    std::chrono::nanoseconds age(std::chrono::system_clock::time_point now) const {
      return std::chrono::abs(now - last_used);
    }
  };

  enum class Unreadable : std::uint8_t { throws, is_skipped };

  /// The regular files that have a name of kjit's making. No link is followed. A folder that does
  /// not exist has none; one that cannot be read throws FileError, and so may a subfolder.
  std::vector<File> files(Unreadable subfolder = Unreadable::throws) const;
  std::filesystem::path path_of(const File& file) const;

  /// False if it had gone already. Follows no link. Throws FileError.
  bool remove(const File& file) const;

  /// Nothing for a file that is not an entry, or whose label is damaged.
  std::optional<Label> label_of(const File& file) const;

 private:
  std::string distrust(const struct stat& status) const;

  std::filesystem::path path_;
  bool is_shared_;
  std::string_view extension_;
};

}  // namespace kjit
