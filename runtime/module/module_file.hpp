#pragma once

#include <filesystem>
#include <string>

namespace kjit::detail {

/// What errors call the file: `-` is the standard input.
std::filesystem::path module_file_name(const std::filesystem::path& path);

/// The bytes of a source, an image or a bundle. If the start of a file that is no source shows that
/// it is neither of the others, only that start is read, which is enough to refuse it by.
/// Throws LoadError, or CompileError for a source over its limit.
std::string read_module_file(const std::filesystem::path& path, bool is_source);

}  // namespace kjit::detail
