#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "kjit/error.hpp"

namespace kjit {

/// A system call on a file failed.
class FileError : public Error {
 public:
  FileError(std::string_view action, const std::filesystem::path& path, int code);
  FileError(std::string_view action, const std::filesystem::path& path, std::string_view reason);

  /// Whether there is simply no file at that path.
  bool is_missing() const { return missing_; }

 private:
  bool missing_ = false;
};

/// Owns a file descriptor, which is never 0, 1 or 2. A program that has closed a standard stream
/// may still print to it, or open it again with dup2.
class Descriptor {
 public:
  /// Moves a standard stream's number to a higher one. If there is none, the file is closed, this
  /// is empty, and errno says why.
  explicit Descriptor(int number = -1);
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

/// A regular file, open for reading. Opening a pipe or a device fails rather than blocks.
/// Every member throws FileError.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path, int extra_flags = 0);

  std::uint64_t size() const { return static_cast<std::uint64_t>(status_.st_size); }
  const struct stat& status() const { return status_; }
  int descriptor() const { return file_.get(); }

  /// Up to `count` bytes from `offset`; fewer at the end of the file.
  std::string read(std::uint64_t offset, std::uint64_t count) const;
  std::string read_all() const { return read(0, size()); }

 private:
  std::filesystem::path path_;
  Descriptor file_;
  struct stat status_{};
};

/// Nothing if there is no file, or a folder, at `path`. Throws FileError.
std::optional<InputFile> open_if_present(const std::filesystem::path& path, int extra_flags = 0);
std::optional<std::string> read_if_present(const std::filesystem::path& path);

/// The permissions of a new file or folder.
struct Permissions {
  mode_t bits;
  bool overrides_umask = false;
};

/// Puts `bytes` at `path` by renaming a finished temporary file, so that a reader sees all or
/// nothing. Throws FileError, and then leaves no file behind.
void publish_file(const std::filesystem::path& path, std::string_view bytes,
                  Permissions permissions);

/// As `open`, but the file never has a standard stream's number, so nothing is printed into it.
Descriptor open_to_write(const std::filesystem::path& path, int flags, mode_t permissions = 0);

/// Writes from the file's start. Throws FileError, and never raises SIGXFSZ.
void write_file(const Descriptor& file, std::string_view bytes, const std::filesystem::path& path);

/// What `publish_file` puts after a file's name, followed by random digits, while it writes.
inline constexpr std::string_view temporary_infix = ".tmp-";

/// Such as `.cu`, in lower case.
std::string extension_of(const std::filesystem::path& path);

/// `path` made absolute, with no trailing slash; empty stays empty.
std::filesystem::path anchored(const std::filesystem::path& path);

/// Creates `path` and its missing parents. Throws FileError.
void create_folders(const std::filesystem::path& path, Permissions permissions);

/// A file that lives in memory and holds `bytes`. Throws FileError.
Descriptor memory_file(const char* name, std::string_view bytes);

}  // namespace kjit
