#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace kjit {

/// A private folder in which to run another program. Its path means nothing special to a shell. It
/// is deleted with all that it holds. Members throw Error.
class WorkFolder {
 public:
  WorkFolder();
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder();

  /// Deletes every folder, from any thread, as the worker ends in mid-job. A thread that then tries
  /// to make one, or to write in one, never returns.
  static void abandon_all();

  const std::filesystem::path& path() const { return path_; }

  /// `name` must stay inside the folder.
  void write(const std::filesystem::path& name, std::string_view bytes) const;
  std::string read(const std::filesystem::path& name) const;

  struct Ended {
    bool succeeded;
    std::string output;
  };

  /// Runs a program in the folder, by its arguments and with no shell. Its environment is PATH,
  /// TMPDIR and `variables`, each as `NAME=value`.
  Ended run(std::vector<std::string> command, std::vector<std::string> variables = {}) const;

 private:
  std::filesystem::path path_;
};

}  // namespace kjit
