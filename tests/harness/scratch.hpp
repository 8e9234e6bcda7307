#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace testing_kjit {

/// A folder that is deleted with all that it holds.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

  /// Creates the file's folders too, and returns its path.
  std::string write(const std::string& name, std::string_view bytes) const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);

/// A path in the build tree or the bundle that this program runs from.
std::string built(const std::string& relative);

}  // namespace testing_kjit
