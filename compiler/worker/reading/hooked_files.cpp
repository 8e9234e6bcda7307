#include "compiler/worker/reading/hooked_files.hpp"

#include <sys/stat.h>

#include <cstdio>

#include "support/hash.hpp"

namespace kjit::reading {
namespace {

namespace vfs = llvm::vfs;
using llvm::sys::fs::file_type;

vfs::Status status_for(const std::string& path, llvm::sys::fs::UniqueID id, std::size_t size,
                       file_type type) {
  return {path, id, {}, 0, 0, size, type, llvm::sys::fs::all_read};
}

class OpenFile : public vfs::File {
 public:
  OpenFile(vfs::Status status, std::string text)
      : status_(std::move(status)), text_(std::move(text)) {}

  llvm::ErrorOr<vfs::Status> status() override { return status_; }
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine&, int64_t, bool,
                                                               bool) override {
    return llvm::MemoryBuffer::getMemBufferCopy(text_, status_.getName());
  }
  std::error_code close() override { return {}; }

 private:
  vfs::Status status_;
  std::string text_;
};

class HookedFiles : public vfs::FileSystem {
 public:
  HookedFiles(std::string main_path, std::string main_text,
              std::function<bool(std::string_view)> is_skipped)
      : main_path_(std::move(main_path)),
        main_text_(std::move(main_text)),
        is_skipped_(std::move(is_skipped)) {}

  /// Clang opens files, and asks only about folders. Each is said to exist, or Clang would skip the
  /// headers in a missing one, and their absence would not go on record.
  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& name) override {
    return status_for(name.str(), {0, hash_bytes(name.str()).high}, 0, file_type::directory_file);
  }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& name) override {
    const std::string path = name.str();
    struct stat found{};
    if (::stat(path.c_str(), &found) != 0 || !S_ISREG(found.st_mode))
      return std::make_error_code(std::errc::no_such_file_or_directory);
    std::string text;
    if (path == main_path_) {
      text = main_text_;
    } else if (!is_skipped_(path)) {
      const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "r"), std::fclose);
      if (!file) return std::error_code(errno, std::generic_category());
      text.resize(static_cast<std::size_t>(found.st_size));
      text.resize(std::fread(text.data(), 1, text.size(), file.get()));
    }
    vfs::Status made =
        status_for(path, {found.st_dev, found.st_ino}, text.size(), file_type::regular_file);
    return std::make_unique<OpenFile>(std::move(made), std::move(text));
  }

  vfs::directory_iterator dir_begin(const llvm::Twine&, std::error_code&) override { return {}; }
  std::error_code setCurrentWorkingDirectory(const llvm::Twine&) override { return {}; }
  llvm::ErrorOr<std::string> getCurrentWorkingDirectory() const override { return "/"; }

 private:
  std::string main_path_;
  std::string main_text_;
  std::function<bool(std::string_view)> is_skipped_;
};

}  // namespace

llvm::IntrusiveRefCntPtr<vfs::FileSystem> hooked_files(
    std::string main_path, std::string main_text,
    std::function<bool(std::string_view)> is_skipped) {
  return llvm::makeIntrusiveRefCnt<HookedFiles>(std::move(main_path), std::move(main_text),
                                                std::move(is_skipped));
}

}  // namespace kjit::reading
