#pragma once

#include <string>
#include <vector>

#include "compiler/worker/source_files.hpp"

namespace kjit {

/// While one lives, NVRTC reads the user's files through `files`.
///
/// NVRTC has no dependency output and no file callback. It does reach every include and every
/// `__has_include` probe through libc's `fopen` and `stat`, so this executable defines those.
class FileHooks {
 public:
  /// Files under `toolkit_dirs` are read directly; one fingerprint covers them all.
  FileHooks(SourceFiles& files, const std::vector<std::string>& toolkit_dirs);
  FileHooks(const FileHooks&) = delete;
  FileHooks& operator=(const FileHooks&) = delete;
  ~FileHooks();
};

}  // namespace kjit
