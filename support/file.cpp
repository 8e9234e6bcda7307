#include "support/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "support/fail.hpp"
#include "support/standard_numbers.hpp"
#include "support/text.hpp"

namespace kjit {

FileError::FileError(std::string_view action, const std::filesystem::path& path, int code)
    : FileError(action, path, std::generic_category().message(code)) {
  missing_ = code == ENOENT || code == ENOTDIR || code == EISDIR;
}

FileError::FileError(std::string_view action, const std::filesystem::path& path,
                     std::string_view reason)
    : Error(fmt::format("cannot {} {}: {}", action, path.string(), reason)) {}

Descriptor::Descriptor(int number) : number_(number) {
  if (number < 0 || number > STDERR_FILENO) return;
  number_ = ::fcntl(number, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::close(number);
  if (number_ < 0) errno = EMFILE;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

InputFile::InputFile(std::filesystem::path path, int extra_flags)
    : path_(std::move(path)),
      file_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | extra_flags)) {
  if (!file_ || ::fstat(file_.get(), &status_) != 0) throw FileError("read", path_, errno);
  if (S_ISDIR(status_.st_mode)) throw FileError("read", path_, EISDIR);
  if (!S_ISREG(status_.st_mode)) throw FileError("read", path_, "it is not a regular file");
}

std::string InputFile::read(std::uint64_t offset, std::uint64_t count) const {
  std::string bytes(offset < size() ? std::min(count, size() - offset) : 0, '\0');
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

std::optional<InputFile> open_if_present(const std::filesystem::path& path, int extra_flags) {
  // Most probes for headers and cache entries find nothing, and an exception costs far more.
  if (::access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  try {
    return InputFile(path, extra_flags);
  } catch (const FileError& error) {
    if (error.is_missing()) return std::nullopt;
    throw;
  }
}

std::optional<std::string> read_if_present(const std::filesystem::path& path) {
  const std::optional<InputFile> file = open_if_present(path);
  return file ? std::optional(file->read_all()) : std::nullopt;
}

Descriptor open_to_write(const std::filesystem::path& path, int flags, mode_t permissions) {
  const StandardNumbersTaken taken;
  return Descriptor(::open(path.c_str(), flags | O_CLOEXEC, permissions));
}

void write_file(const Descriptor& file, std::string_view bytes, const std::filesystem::path& path) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur)
    throw FileError("write", path, EFBIG);
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t written =
        ::pwrite(file.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(done));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw FileError("write", path, errno);
    done += static_cast<std::size_t>(written);
  }
}

void publish_file(const std::filesystem::path& path, std::string_view bytes,
                  Permissions permissions) {
  // Random, because process ids repeat across the machines and containers that share a disk.
  std::random_device random;
  const std::string temporary =
      fmt::format("{}{}{:08x}{:08x}", path.string(), temporary_infix, random(), random());
  Descriptor file = open_to_write(temporary, O_WRONLY | O_CREAT | O_EXCL, permissions.bits);
  if (!file) throw FileError("write", path, errno);
  try {
    if (permissions.overrides_umask) ::fchmod(file.get(), permissions.bits);
    write_file(file, bytes, path);
    // Network file systems report a full disk on close.
    if (::close(file.release()) != 0 || ::rename(temporary.c_str(), path.c_str()) != 0) {
      throw FileError("write", path, errno);
    }
  } catch (const FileError&) {
    ::unlink(temporary.c_str());
    throw;
  }
}

std::string extension_of(const std::filesystem::path& path) {
  return lower_case(path.extension().native());
}

std::filesystem::path anchored(const std::filesystem::path& path) {
  if (path.empty()) return path;
  std::error_code error;
  const std::filesystem::path absolute = std::filesystem::absolute(path, error);
  if (error) fail<ArgumentError>("cannot make {} absolute: {}", path.string(), error.message());
  std::filesystem::path
      result;  // ".." stays: behind a symbolic link it does not cancel the name before it.
  for (const std::filesystem::path& part : absolute) {
    if (!part.empty() && part != ".") result /= part;
  }
  return result;
}

void create_folders(const std::filesystem::path& path, Permissions permissions) {
  const auto create = [&] {
    if (::mkdir(path.c_str(), permissions.bits) != 0) return errno == EEXIST;
    if (permissions.overrides_umask) ::chmod(path.c_str(), permissions.bits);
    return true;
  };
  if (create()) return;
  if (errno == ENOENT && path.has_relative_path()) {
    create_folders(path.parent_path(), permissions);
    if (create()) return;
  }
  throw FileError("create", path, errno);
}

Descriptor memory_file(const char* name, std::string_view bytes) {
  Descriptor file = [&] {
    const StandardNumbersTaken taken;
    return Descriptor(::memfd_create(name, MFD_CLOEXEC));
  }();
  if (!file) throw FileError("create the memory file", name, errno);
  write_file(file, bytes, name);
  return file;
}

}  // namespace kjit
