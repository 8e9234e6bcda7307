#include "cache/folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "support/folder_listing.hpp"
#include "support/log.hpp"

namespace kjit {
namespace {

namespace fs = std::filesystem;
using File = Folder::File;

constexpr std::string_view lock_suffix = ".lock";

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == text.npos;
}

std::optional<File> parse_name(std::string_view name, std::string_view extension) {
  const std::optional<Digest> key = Digest::from_hex(name.substr(0, 32));
  if (!key || !name.substr(32).starts_with(extension)) return std::nullopt;
  const std::string suffix(name.substr(32 + extension.size()));
  if (suffix.empty()) return File{*key};
  if (suffix == lock_suffix) return File{*key, File::Kind::lock, suffix};
  if (suffix.starts_with(temporary_infix) && is_hex(suffix.substr(temporary_infix.size()), 16))
    return File{*key, File::Kind::temporary, suffix};
  return std::nullopt;
}

std::chrono::system_clock::time_point time_of(const timespec& time) {
  constexpr time_t latest = 9'000'000'000;  // The clock overflows soon after.
  return std::chrono::system_clock::from_time_t(std::clamp<time_t>(time.tv_sec, 0, latest)) +
         std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

fs::path Folder::path_of(const Digest& key) const {
  const std::string name = key.hex();
  return fmt::format("{}/{}/{}{}", path_.native(), name.substr(0, 2), name, extension_);
}

fs::path Folder::path_of(const File& file) const { return path_of(file.key) += file.suffix; }
fs::path Folder::lock_path_of(const Digest& key) const { return path_of(key) += lock_suffix; }

std::string Folder::distrust(const struct stat& status) const {
  if (is_shared_) return {};
  if (status.st_uid != ::geteuid() && status.st_uid != 0) return "it belongs to another user";
  return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 ? "other users can write to it" : "";
}

std::string Folder::distrust() const {
  struct stat status{};
  return ::stat(path_.c_str(), &status) == 0 ? distrust(status) : "";
}

std::optional<Entry> Folder::load(const Digest& key, bool counts_as_use) const try {
  const fs::path path = path_of(key);
  const std::optional<InputFile> file = open_if_present(path, O_NOFOLLOW);
  if (!file) return std::nullopt;
  // The file's own owner is checked too, as any folder above it could have been swapped.
  if (const std::string reason = distrust(file->status()); !reason.empty())
    throw FileError("trust", path, reason);
  std::optional<Entry> entry = read_entry(key, *file);
  if (!entry) throw FileError("use", path, "it is damaged");
  if (counts_as_use) ::futimens(file->descriptor(), nullptr);
  return entry;
} catch (const FileError& error) {
  log(LogLevel::info, "{}", error.what());
  return std::nullopt;
}

void Folder::mark_used(const Digest& key) const {
  ::utimensat(AT_FDCWD, path_of(key).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
}

Permissions Folder::prepare(const Digest& key) const {
  const fs::path shard = path_of(key).parent_path();
  if (!is_shared_) {
    create_folders(shard, {0700});
    return {0600};
  }
  create_folders(path_, {0777});
  struct stat top{};
  if (::stat(path_.c_str(), &top) != 0) throw FileError("read", path_, errno);
  create_folders(shard, {top.st_mode & (S_ISGID | 0777U), true});  // Not sticky: anyone may evict.
  return {top.st_mode & 0666U, true};
}

void Folder::tag(Permissions permissions) const try {
  constexpr std::string_view file_name = "CACHEDIR.TAG";
  constexpr std::string_view text =
      "Signature: 8a477f597d28d172789f06886806bc55\n"
      "# This folder is kjit's cache of compiled kernels.\n";
  bool is_all_ours = true;
  const int error = for_each_child(
      Descriptor(::open(path_.c_str(), folder_flags)), [&](int, std::string_view name) {
        is_all_ours = is_all_ours &&
                      (is_hex(name, 2) || name.starts_with("kjit.ledger") || name == file_name);
      });
  if (error == 0 && is_all_ours && read_if_present(path_ / file_name) != text)
    publish_file(path_ / file_name, text, permissions);
} catch (const FileError& error) {
  log(LogLevel::info, "{}", error.what());
}

std::vector<File> Folder::files(Unreadable subfolder) const {
  std::vector<File> files;
  const auto check = [&](int error, const fs::path& path) {
    // What has gone, or is a link or a plain file, holds nothing of ours.
    if (error == 0 || error == ENOENT || error == ENOTDIR || error == ELOOP) return;
    if (subfolder == Unreadable::throws) throw FileError("read", path, error);
  };
  const auto read_shard = [&](int parent, const char* digits) {
    if (!is_hex(digits, 2)) return;
    const auto add = [&](int shard, const char* name) {
      std::optional<File> file = parse_name(name, extension_);
      if (!file || !std::string_view(name).starts_with(digits)) return;
      struct stat status{};
      const int error = ::fstatat(shard, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? 0 : errno;
      if (error != 0) return check(error, path_ / digits / name);
      if (!S_ISREG(status.st_mode)) return;
      file->bytes = static_cast<std::uint64_t>(status.st_size);
      file->last_used = time_of(status.st_mtim);
      files.push_back(std::move(*file));
    };
    const int error =
        for_each_child(Descriptor(::openat(parent, digits, folder_flags | O_NOFOLLOW)), add);
    check(error, path_ / digits);
  };
  const int error = for_each_child(Descriptor(::open(path_.c_str(), folder_flags)), read_shard);
  if (error != 0 && error != ENOENT) throw FileError("read", path_, error);
  return files;
}

bool Folder::remove(const File& file) const {
  const fs::path path = path_of(file);
  const Descriptor shard(::open(path.parent_path().c_str(), folder_flags | O_NOFOLLOW));
  if (shard && ::unlinkat(shard.get(), path.filename().c_str(), 0) == 0) return true;
  if (errno == ENOENT) return false;
  throw FileError("delete", path, errno);
}

std::optional<Label> Folder::label_of(const File& file) const try {
  if (file.kind != File::Kind::entry) return std::nullopt;
  return read_label(file.key, InputFile(path_of(file), O_NOFOLLOW));
} catch (const FileError&) {
  return std::nullopt;
}

}  // namespace kjit
