#pragma once

#include <set>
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
  /// What NVRTC looked for, found or not.
  struct Trace {
    FileSet looked_up;
    std::set<std::string> toolkit_paths;
    std::uint64_t toolkit_bytes = 0;
  };

  /// Stands for the descriptor `precompiled`. NVRTC would try to delete its name under /proc.
  static constexpr std::string_view precompiled_path = "/<precompiled>.pch";

  /// Files under `toolkit_dirs` are read directly; one fingerprint covers them all. A folder that
  /// the toolkit shares with other software is treated as the user's.
  FileHooks(SourceFiles& files, const std::vector<std::string>& toolkit_dirs,
            Trace* trace = nullptr, int precompiled = -1);
  FileHooks(const FileHooks&) = delete;
  FileHooks& operator=(const FileHooks&) = delete;
  ~FileHooks();
};

/// Notices, while it lives, whether NVRTC looks for a certain file under any FileHooks.
class LookUpWatch {
 public:
  /// `ending` is how the file's path ends, and must outlive this.
  explicit LookUpWatch(std::string_view ending);
  LookUpWatch(const LookUpWatch&) = delete;
  LookUpWatch& operator=(const LookUpWatch&) = delete;
  ~LookUpWatch();

  bool saw() const;
};

}  // namespace kjit
