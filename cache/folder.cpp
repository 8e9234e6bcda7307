#include "cache/folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <ctime>

#include "support/log.hpp"

namespace kjit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view extension = ".kjit";

/// An entry's modification time is its last use. Updating it more often than this would put a
/// write on every hit.
constexpr std::int64_t touch_interval_seconds = 60;

std::vector<fs::path> children(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator each(folder, error); !error && each != fs::directory_iterator();
       each.increment(error)) {
    paths.push_back(each->path());
  }
  return paths;
}

}  // namespace

fs::path Folder::path_of(const Digest& key) const {
  std::string name = key.hex();
  const fs::path shard = path_ / name.substr(0, 2);
  return shard / name.append(extension);
}

std::optional<Entry> Folder::load(const Digest& key) const try {
  const InputFile file(path_of(key), O_NOFOLLOW);
  std::optional<Entry> entry = read_entry(key, file.read_all());
  if (!entry) {
    log(LogLevel::info, "{} is damaged, and will be rebuilt", path_of(key).string());
  } else if (std::time(nullptr) - file.modified() > touch_interval_seconds) {
    ::futimens(file.descriptor(), nullptr);
  }
  return entry;
} catch (const FileError& error) {
  if (!error.is_missing()) log(LogLevel::info, "{}", error.what());
  return std::nullopt;
}

void Folder::save(const Digest& key, const Entry& entry) const {
  const fs::path path = path_of(key);
  create_private_folders(path.parent_path());
  publish_file(path, write_entry(key, entry), 0600);
}

std::vector<Folder::File> Folder::files() const {
  std::vector<File> files;
  for (const fs::path& shard : children(path_)) {
    struct stat status{};
    const std::string digits = shard.filename();
    if (digits.size() != 2 || ::lstat(shard.c_str(), &status) != 0 || !S_ISDIR(status.st_mode))
      continue;
    for (fs::path& path : children(shard)) {
      const std::string name = path.filename();
      const std::optional<Digest> key = Digest::from_hex(name.substr(0, 32));
      if (!key || !name.starts_with(digits) || !name.substr(32).starts_with(extension)) continue;
      const std::string rest = name.substr(32 + extension.size());
      if (!rest.empty() && !rest.starts_with(temporary_infix)) continue;
      if (::lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
      files.push_back({*key, std::move(path), static_cast<std::uint64_t>(status.st_size),
                       status.st_mtime, !rest.empty()});
    }
  }
  return files;
}

}  // namespace kjit
