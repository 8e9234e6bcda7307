#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tools {

/// Each reader spells some characters in its own way, and others not at all.
enum class DepfileFormat { automatic, make, ninja, cmake };

/// What one output was made from.
struct Dependencies {
  /// As on the command line: build tools know a target only by its spelling.
  std::string output;
  /// Absolute paths.
  std::vector<std::filesystem::path> inputs;
  /// The search folders, as on the command line. An input is named from the working folder, unless
  /// the output is absolute, or one of these is and holds it.
  std::vector<std::filesystem::path> folders;
};

/// An input that the format cannot spell is named through a symbolic link, which this makes in
/// `.kjit-links` beside `file`. Throws if that fails too.
void write_depfile(const std::filesystem::path& file, DepfileFormat format,
                   const Dependencies& dependencies);

}  // namespace tools
