#pragma once

#include <filesystem>

#include "support/hash.hpp"

namespace kjit {

/// Identifies an executable or a shared library without loading it: a hash of its ELF build ID,
/// or of the whole file where it has none. Throws FileError.
Digest build_id(const std::filesystem::path& path);

}  // namespace kjit
