#include "compiler/worker/work_folder.hpp"

#include <algorithm>

#include "support/fail.hpp"
#include "support/file.hpp"
#include "support/setting.hpp"
#include "support/spawn.hpp"
#include "support/text.hpp"

namespace kjit {

namespace fs = std::filesystem;

WorkFolder::WorkFolder() {
  const std::string chosen = environment("TMPDIR");
  const bool is_safe = chosen.starts_with('/') && std::ranges::all_of(chosen, [](char c) {
                         return is_identifier_character(c) || c == '/' || c == '.' || c == '-';
                       });
  std::string name = (is_safe ? chosen : "/tmp") + "/kjit-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) throw FileError("create", name, errno);
  path_ = name;
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

void WorkFolder::write(const fs::path& name, std::string_view bytes) const {
  if (name.is_absolute() || std::ranges::count(name, "..") > 0) {
    fail<CompileError>(
        "with nvcc, the name of a header in memory must be relative, and have no '..': {}",
        name.string());
  }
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
