#include "compiler/worker/work_folder.hpp"

#include <algorithm>
#include <mutex>

#include "compiler/artifact/protocol/work_folders.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/setting.hpp"
#include "support/spawn.hpp"

namespace kjit {

namespace fs = std::filesystem;

namespace {

/// Held while a folder is made.
std::mutex making_folders;
bool has_made_folders = false;

const std::string& work_prefix() {
  static const std::string given = environment(work_prefix_variable);
  static const std::string prefix = given.empty() ? new_work_prefix() : given;
  return prefix;
}

}  // namespace

void WorkFolder::abandon_all() {
  making_folders.lock();
  if (has_made_folders) remove_work_folders(work_prefix());
}

WorkFolder::WorkFolder() {
  const std::lock_guard lock(making_folders);
  has_made_folders = true;
  std::string name = work_prefix() + "XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw FileError("create", name, errno);
  path_ = name;
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void WorkFolder::write(const fs::path& name, std::string_view bytes) const {
  if (name.is_absolute() || std::ranges::count(name, "..") > 0) {
    fail<CompileError>("with nvcc, the name of a header in memory must have no '..': {}",
                       name.string());
  }
  const std::lock_guard lock(making_folders);
  create_folders((path_ / name).parent_path(), {0700});
  publish_file(path_ / name, bytes, {0600});
}

std::string WorkFolder::read(const fs::path& name) const {
  return InputFile(path_ / name).read_all();
}

WorkFolder::Ended WorkFolder::run(std::vector<std::string> command,
                                  std::vector<std::string> variables) const {
  variables.insert(variables.end(),
                   {"PATH=" + environment("PATH") + ":/usr/bin:/bin", "TMPDIR=" + path_.string()});
  const Descriptor output = memory_file("output", {});
  const pid_t child =
      spawn({.arguments = std::move(command),
             .environment = std::move(variables),
             .descriptors = {{STDOUT_FILENO, output.get()}, {STDERR_FILENO, output.get()}},
             .folder = path_});
  const bool succeeded = wait_for(child) == 0;
  return {succeeded, InputFile(fmt::format("/proc/self/fd/{}", output.get())).read_all()};
}

}  // namespace kjit
