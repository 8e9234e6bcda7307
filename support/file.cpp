#include "support/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

namespace kjit {
namespace {

void write_all(int file, std::string_view bytes, const std::filesystem::path& path) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file, bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw FileError("write", path, errno);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

}  // namespace

FileError::FileError(std::string_view action, const std::filesystem::path& path, int code)
    : FileError(action, path, std::generic_category().message(code)) {
  missing_ = code == ENOENT || code == ENOTDIR || code == EISDIR;
}

FileError::FileError(std::string_view action, const std::filesystem::path& path,
                     std::string_view reason)
    : Error(fmt::format("cannot {} {}: {}", action, path.string(), reason)) {}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

InputFile::InputFile(std::filesystem::path path, int extra_flags)
    : path_(std::move(path)),
      file_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | extra_flags)) {
  struct stat status{};
  if (!file_ || ::fstat(file_.get(), &status) != 0) throw FileError("read", path_, errno);
  if (S_ISDIR(status.st_mode)) throw FileError("read", path_, EISDIR);
  if (!S_ISREG(status.st_mode)) throw FileError("read", path_, "it is not a regular file");
  size_ = static_cast<std::uint64_t>(status.st_size);
  modified_ = status.st_mtime;
}

std::string InputFile::read(std::uint64_t offset, std::uint64_t count) const {
  std::string bytes(offset < size_ ? std::min(count, size_ - offset) : 0, '\0');
  std::size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t got =
        ::pread(file_.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw FileError("read", path_, errno);
    if (got == 0) break;
    done += static_cast<std::size_t>(got);
  }
  bytes.resize(done);
  return bytes;
}

std::optional<std::string> read_if_present(const std::filesystem::path& path) {
  // Most probes for headers and cache entries find nothing, and an exception costs far more.
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  try {
    return InputFile(path).read_all();
  } catch (const FileError& error) {
    if (error.is_missing()) return std::nullopt;
    throw;
  }
}

void publish_file(const std::filesystem::path& path, std::string_view bytes, mode_t mode) {
  // Random, because process ids repeat across the machines and containers that share a disk.
  std::random_device random;
  const std::string temporary =
      fmt::format("{}{}{:08x}{:08x}", path.string(), temporary_infix, random(), random());
  Descriptor file(::open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!file) throw FileError("write", path, errno);
  try {
    write_all(file.get(), bytes, path);
    // Network file systems report a full disk on close.
    if (::close(file.release()) != 0 || ::rename(temporary.c_str(), path.c_str()) != 0) {
      throw FileError("write", path, errno);
    }
  } catch (const FileError&) {
    ::unlink(temporary.c_str());
    throw;
  }
}

void create_private_folders(const std::filesystem::path& path) {
  const auto create = [&] { return ::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST; };
  if (create()) return;
  if (errno == ENOENT && path.has_relative_path()) {
    create_private_folders(path.parent_path());
    if (create()) return;
  }
  throw FileError("create", path, errno);
}

Descriptor memory_file(const char* name, std::string_view bytes) {
  Descriptor file(::memfd_create(name, MFD_CLOEXEC));
  if (!file) throw FileError("create the memory file", name, errno);
  write_all(file.get(), bytes, name);
  return file;
}

}  // namespace kjit
