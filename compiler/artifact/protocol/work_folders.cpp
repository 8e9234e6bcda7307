#include "compiler/artifact/protocol/work_folders.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <random>

#include "support/log.hpp"
#include "support/setting.hpp"
#include "support/standard_numbers.hpp"
#include "support/text.hpp"

namespace kjit {

std::string new_work_prefix() {
  const std::string chosen = environment("TMPDIR");
  const bool is_safe = chosen.starts_with('/') && std::ranges::all_of(chosen, [](char c) {
                         return is_identifier_character(c) || c == '/' || c == '.' || c == '-';
                       });
  std::random_device random;
  return fmt::format("{}/kjit-{:08x}{:08x}-", is_safe ? chosen : "/tmp", random(), random());
}

void remove_work_folders(const std::string& prefix) noexcept try {
  namespace fs = std::filesystem;
  const fs::path start(prefix);
  const StandardNumbersTaken taken;
  for (const fs::path& entry : fs::directory_iterator(start.parent_path())) {
    if (!entry.filename().native().starts_with(start.filename().native())) continue;
    // A program may add a file between the emptying of a folder and its removal.
    struct stat status{};
    for (int tries = 0; tries < 10 && ::lstat(entry.c_str(), &status) == 0; ++tries) {
      std::error_code ignored;
      if (status.st_uid == ::geteuid()) fs::remove_all(entry, ignored);
    }
  }
} catch (const std::exception& error) {
  if (log_enabled(LogLevel::debug)) write_log(LogLevel::debug, error.what());
}

}  // namespace kjit
