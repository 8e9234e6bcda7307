#include "compiler/worker/frontend/run_clang.hpp"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/CompilerInvocation.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Frontend/Utils.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/TargetParser/Host.h>

#include "compiler/worker/frontend/diagnostics.hpp"

namespace kjit {
namespace {

namespace vfs = llvm::vfs;

const std::string precompiled_path = std::string(SourceFiles::builtin_folder) + "/library.pch";

/// No `bytes` means a folder.
vfs::Status status_of(const std::string& path, std::optional<std::string_view> bytes) {
  using llvm::sys::fs::file_type;
  const std::uint64_t identity = bytes ? SourceFiles::identity(path) : hash_bytes(path).high;
  return {path,
          llvm::sys::fs::UniqueID(1, identity),
          {},
          0,
          0,
          bytes ? bytes->size() : 0,
          bytes ? file_type::regular_file : file_type::directory_file,
          llvm::sys::fs::all_read};
}

class FileInMemory : public vfs::File {
 public:
  /// A NUL must follow the bytes.
  FileInMemory(std::string path, std::string_view bytes) : path_(std::move(path)), bytes_(bytes) {}

  llvm::ErrorOr<vfs::Status> status() override { return status_of(path_, bytes_); }
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine&, int64_t, bool,
                                                               bool) override {
    return llvm::MemoryBuffer::getMemBuffer(bytes_, path_);
  }
  std::error_code close() override { return {}; }

 private:
  std::string path_;
  std::string_view bytes_;
};

class SourceFileSystem : public vfs::FileSystem {
 public:
  SourceFileSystem(SourceFiles& files, const ClangInput& input) : files_(&files), input_(&input) {}

  /// Clang opens the user's files, and asks only about folders. Every folder is said to exist, or
  /// Clang would skip the headers in a missing one, and their absence would not go on record.
  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& name) override {
    const std::string path = name.str();
    return status_of(path,
                     path.starts_with(SourceFiles::builtin_folder) ? bytes_at(path) : std::nullopt);
  }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& name) override {
    const std::optional<std::string_view> bytes = bytes_at(name.str());
    if (!bytes) return std::make_error_code(std::errc::no_such_file_or_directory);
    return std::make_unique<FileInMemory>(name.str(), *bytes);
  }

  vfs::directory_iterator dir_begin(const llvm::Twine&, std::error_code&) override { return {}; }
  std::error_code setCurrentWorkingDirectory(const llvm::Twine&) override { return {}; }
  llvm::ErrorOr<std::string> getCurrentWorkingDirectory() const override { return "/"; }

 private:
  std::optional<std::string_view> bytes_at(const std::string& path) const {
    if (path == precompiled_path) return input_->precompiled;
    const std::string* bytes =
        path == files_->main_path() ? &input_->text : files_->find_bytes(path);
    return bytes != nullptr ? std::optional<std::string_view>(*bytes) : std::nullopt;
  }

  SourceFiles* files_;
  const ClangInput* input_;
};

}  // namespace

void run_clang(clang::FrontendAction& action, const ClangInput& input, SourceFiles& files,
               DiagnosticLog& log) {
  const std::string triple = llvm::sys::getProcessTriple();
  std::vector<const char*> line = {
      "-triple",         triple.c_str(),  "-xc++",         "-std=c++20",
      "-nostdsysteminc", "-nobuiltininc", "-ferror-limit", "10"};
  for (const std::string& argument : input.arguments) line.push_back(argument.c_str());
  if (!input.precompiled.empty())
    line.insert(line.end(), {"-include-pch", precompiled_path.c_str(), "-fno-validate-pch"});
  line.push_back(files.main_path().c_str());

  clang::CompilerInstance compiler;
  compiler.createDiagnostics(&log, false);
  if (clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), line,
                                                compiler.getDiagnostics())) {
    compiler.getDiagnosticOpts().ShowCarets = false;  // Or Clang prints "1 error generated".
    compiler.createDiagnostics(&log, false);          // Again, now with the -W options.
    compiler.createFileManager(llvm::makeIntrusiveRefCnt<SourceFileSystem>(files, input));
    compiler.ExecuteAction(action);
  }
  files.throw_if_unreadable();
}

}  // namespace kjit
