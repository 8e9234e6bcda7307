#include "compiler/worker/cuda/file_hooks.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <map>

#include "compiler/worker/cuda/quoted_paths.hpp"

namespace kjit {
namespace {

SourceFiles* active_files = nullptr;
std::vector<std::string> active_toolkit_dirs;
FileHooks::Trace* active_trace = nullptr;
int active_precompiled = -1;
/// Until then the file must seem absent, or NVRTC would delete it before writing.
bool is_precompiled_opened = false;

struct Watched {
  std::string_view ending;
  bool was_seen = false;
};
std::map<const LookUpWatch*, Watched> watches;

void tell_watches(std::string_view path) {
  if (active_files == nullptr) return;
  for (auto& [watch, file] : watches) file.was_seen |= path.ends_with(file.ending);
}

bool is_precompiled(std::string_view path) {
  return active_files != nullptr && active_precompiled >= 0 && path == FileHooks::precompiled_path;
}

bool is_toolkits(std::string_view path) {
  return std::ranges::any_of(active_toolkit_dirs, [&](const std::string& folder) {
    return path.starts_with(folder) && path.substr(folder.size()).starts_with('/');
  });
}

/// Debian's toolkit lies in /usr/include, and some of conda's among other packages' headers, which
/// change while the toolkit's fingerprint does not.
bool is_shared(const std::string& folder) {
  return ::access((folder + "/stdio.h").c_str(), F_OK) == 0 ||
         ::access((folder + "/../conda-meta").c_str(), F_OK) == 0;
}

bool is_ours(std::string_view path) {
  return active_files != nullptr && !path.starts_with("/proc/") && !path.starts_with("/sys/") &&
         !is_toolkits(path);
}

void trace_toolkit(const char* path) {
  if (active_files == nullptr || active_trace == nullptr || !is_toolkits(path)) return;
  struct stat status{};
  if (active_trace->toolkit_paths.insert(path).second &&
      ::fstatat(AT_FDCWD, path, &status, 0) == 0 && S_ISREG(status.st_mode))
    active_trace->toolkit_bytes += static_cast<std::uint64_t>(status.st_size);
}

/// Runs with the hooks off, as SourceFiles uses libc too.
template <class Function>
auto unhooked(Function function) {
  SourceFiles* files = std::exchange(active_files, nullptr);
  auto result = function(*files);
  active_files = files;
  return result;
}

std::string with_quotes(std::string path) {
  std::ranges::replace(path, stand_in_for_quote, '"');
  return path;
}

const std::string* find(const std::string& path) {
  const std::string* text = unhooked([&](SourceFiles& files) { return files.find(path); });
  if (active_trace != nullptr && !active_trace->looked_up.contains(path))
    active_trace->looked_up[path] = text != nullptr ? std::optional(*text) : std::nullopt;
  if (text == nullptr) errno = ENOENT;
  return text;
}

/// The file to read for `path`. `kjit_old_prelude.h` says why.
const char* substitute(const char* path) {
  const std::string_view name = path;
  if (active_files == nullptr ||
      !(name.ends_with("/__cuda/cstdint_prelude.h") || name.ends_with("/__cuda/cstddef_prelude.h")))
    return path;
  static const std::string ours =
      std::string(SourceFiles::builtin_folder) + "/cuda/kjit_old_prelude.h";
  return ours.c_str();
}

FILE* open_file(const char* path, const char* mode) {
  static const auto real = reinterpret_cast<decltype(&fopen)>(::dlsym(RTLD_NEXT, "fopen"));
  if (is_precompiled(path)) {
    is_precompiled_opened = true;
    return real(("/proc/self/fd/" + std::to_string(active_precompiled)).c_str(), mode);
  }
  path = substitute(path);
  tell_watches(path);
  trace_toolkit(path);
  if (mode[0] != 'r' || !is_ours(path)) return real(path, mode);
  const std::string* text = find(with_quotes(path));
  if (text == nullptr) return nullptr;
  return text->empty() ? real("/dev/null", mode)
                       : ::fmemopen(const_cast<char*>(text->data()), text->size(), "r");
}

/// NVRTC reads a character at a time, on one thread.
FILE* open_unlocked(const char* path, const char* mode) {
  FILE* file = open_file(path, mode);
  if (file != nullptr && active_files != nullptr) ::__fsetlocking(file, FSETLOCKING_BYCALLER);
  return file;
}

int stat_file(const char* path, struct stat* status) {
  if (is_precompiled(path)) {
    if (is_precompiled_opened) return ::fstat(active_precompiled, status);
    errno = ENOENT;
    return -1;
  }
  path = substitute(path);
  tell_watches(path);
  trace_toolkit(path);
  if (!is_ours(path)) return ::fstatat(AT_FDCWD, path, status, 0);
  *status = {};
  status->st_dev = 1;
  // NVRTC looks at the folder of the main source, which is no dependency.
  if (active_files->main_path().starts_with(with_quotes(path) + '/')) {
    status->st_mode = S_IFDIR | 0555;
    status->st_ino = hash_bytes(path).high;
    return 0;
  }
  const std::string* text = find(with_quotes(path));
  if (text == nullptr) return -1;
  status->st_mode = S_IFREG | 0444;
  status->st_ino = unhooked([&](SourceFiles&) { return SourceFiles::identity(with_quotes(path)); });
  status->st_size = static_cast<off_t>(text->size());
  return 0;
}

}  // namespace

FileHooks::FileHooks(SourceFiles& files, const std::vector<std::string>& toolkit_dirs, Trace* trace,
                     int precompiled) {
  active_trace = trace;
  active_precompiled = precompiled;
  is_precompiled_opened = false;
  active_toolkit_dirs = toolkit_dirs;
  std::erase_if(active_toolkit_dirs, is_shared);
  active_files = &files;
}

FileHooks::~FileHooks() { active_files = nullptr; }

LookUpWatch::LookUpWatch(std::string_view ending) { watches[this] = {ending}; }

LookUpWatch::~LookUpWatch() { watches.erase(this); }

bool LookUpWatch::saw() const { return watches.at(this).was_seen; }

}  // namespace kjit

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {
FILE* fopen(const char* path, const char* mode) { return kjit::open_unlocked(path, mode); }
FILE* fopen64(const char* path, const char* mode) { return kjit::open_unlocked(path, mode); }
int stat(const char* path, struct stat* status) noexcept { return kjit::stat_file(path, status); }
int __xstat(int, const char* path, struct stat* status) { return kjit::stat_file(path, status); }
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-reserved-identifier,readability-identifier-naming)
