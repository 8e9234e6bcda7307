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

vfs::Status status_of(const std::string& path, const std::string* text) {
  using llvm::sys::fs::file_type;
  const std::uint64_t identity =
      text != nullptr ? SourceFiles::identity(path) : hash_bytes(path).high;
  return {path,
          llvm::sys::fs::UniqueID(1, identity),
          {},
          0,
          0,
          text != nullptr ? text->size() : 0,
          text != nullptr ? file_type::regular_file : file_type::directory_file,
          llvm::sys::fs::all_read};
}

class TextFile : public vfs::File {
 public:
  TextFile(std::string path, const std::string& text) : path_(std::move(path)), text_(&text) {}

  llvm::ErrorOr<vfs::Status> status() override { return status_of(path_, text_); }
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine&, int64_t, bool,
                                                               bool) override {
    return llvm::MemoryBuffer::getMemBuffer(*text_, path_);
  }
  std::error_code close() override { return {}; }

 private:
  std::string path_;
  const std::string* text_;
};

class SourceFileSystem : public vfs::FileSystem {
 public:
  SourceFileSystem(SourceFiles& files, const std::string& main_text)
      : files_(&files), main_text_(&main_text) {}

  /// Clang opens files, and asks only about folders. Every folder is said to exist, or Clang
  /// would skip the headers in a missing one, and their absence would not go on record.
  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& path) override {
    return status_of(path.str(), nullptr);
  }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& name) override {
    const std::string path = name.str();
    const std::string* text = path == files_->main_path() ? main_text_ : files_->find(path);
    if (text == nullptr) return std::make_error_code(std::errc::no_such_file_or_directory);
    return std::make_unique<TextFile>(path, *text);
  }

  vfs::directory_iterator dir_begin(const llvm::Twine&, std::error_code&) override { return {}; }
  std::error_code setCurrentWorkingDirectory(const llvm::Twine&) override { return {}; }
  llvm::ErrorOr<std::string> getCurrentWorkingDirectory() const override { return "/"; }

 private:
  SourceFiles* files_;
  const std::string* main_text_;
};

}  // namespace

std::string run_clang(clang::FrontendAction& action, const std::string& text,
                      const std::vector<std::string>& arguments, SourceFiles& files) {
  const std::string triple = llvm::sys::getProcessTriple();
  std::vector<const char*> line = {
      "-triple",         triple.c_str(),  "-xc++",         "-std=c++20",
      "-nostdsysteminc", "-nobuiltininc", "-ferror-limit", "10"};
  for (const std::string& argument : arguments) line.push_back(argument.c_str());
  line.push_back(files.main_path().c_str());

  DiagnosticLog log(files.main_text().size());
  clang::CompilerInstance compiler;
  compiler.createDiagnostics(&log, false);
  if (clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), line,
                                                compiler.getDiagnostics())) {
    compiler.getDiagnosticOpts().ShowCarets = false;  // Or Clang prints "1 error generated".
    compiler.createDiagnostics(&log, false);          // Again, now with the -W options.
    compiler.createFileManager(llvm::makeIntrusiveRefCnt<SourceFileSystem>(files, text));
    compiler.ExecuteAction(action);
  }
  files.throw_if_unreadable();
  return log.text_or_throw();
}

}  // namespace kjit
