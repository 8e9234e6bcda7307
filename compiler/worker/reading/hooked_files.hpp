#pragma once

#include <llvm/Support/VirtualFileSystem.h>

#include <functional>
#include <string>
#include <string_view>

namespace kjit::reading {

/// Lets Clang read files by the very calls that NVRTC makes, so that under FileHooks both see the
/// same. The file at `main_path` holds `main_text`, and those that `is_skipped` picks hold nothing.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> hooked_files(
    std::string main_path, std::string main_text, std::function<bool(std::string_view)> is_skipped);

}  // namespace kjit::reading
