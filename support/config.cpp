#include "support/config.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <thread>

#include "kjit/config.hpp"
#include "support/fail.hpp"
#include "support/shared_setting.hpp"

namespace kjit {
namespace {

namespace fs = std::filesystem;

using WorkerPath = SharedSetting<fs::path, struct WorkerTag>;
using ToolkitPath = SharedSetting<fs::path, struct ToolkitTag>;
using DriverPath = SharedSetting<fs::path, struct DriverTag>;
using CachePath = SharedSetting<fs::path, struct CacheTag>;

std::atomic<unsigned> chosen_worker_count = 0;

template <class Setting>
fs::path chosen(const char* variable) {
  const fs::path path = Setting::get();
  return path.empty() ? fs::path(environment(variable)) : path;
}

}  // namespace

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

unsigned available_cores() {
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof set, &set) == 0) return static_cast<unsigned>(CPU_COUNT(&set));
  return std::max(1U, std::thread::hardware_concurrency());
}

unsigned worker_count() {
  unsigned count = chosen_worker_count;
  if (count != 0) return count;
  const std::string text = environment("KJIT_WORKERS");
  if (text.empty()) return available_cores();
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count == 0) {
    fail<ArgumentError>("KJIT_WORKERS must be a positive whole number, got '{}'", text);
  }
  return count;
}

fs::path anchored(const fs::path& path) {
  if (path.empty()) return path;
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  if (error) fail<ArgumentError>("cannot make {} absolute: {}", path.string(), error.message());
  fs::path result;  // ".." stays: behind a symbolic link it does not cancel the name before it.
  for (const fs::path& part : absolute) {
    if (!part.empty() && part != ".") result /= part;
  }
  return result;
}

fs::path chosen_worker_path() { return anchored(chosen<WorkerPath>("KJIT_WORKER_PATH")); }
fs::path chosen_toolkit_path() { return anchored(chosen<ToolkitPath>("KJIT_TOOLKIT")); }
fs::path chosen_driver_path() { return chosen<DriverPath>("KJIT_DRIVER"); }

fs::path cache_folder() {
  if (const fs::path path = chosen<CachePath>("KJIT_CACHE_DIR"); !path.empty())
    return anchored(path);
  if (const fs::path base = environment("XDG_CACHE_HOME"); base.is_absolute()) return base / "kjit";
  if (const fs::path home = environment("HOME"); home.is_absolute()) return home / ".cache/kjit";
  return {};
}

void set_worker_count(unsigned count) { chosen_worker_count = count; }
void set_worker_path(const fs::path& path) { WorkerPath::set(anchored(path)); }
void set_toolkit_path(const fs::path& path) { ToolkitPath::set(anchored(path)); }
void set_driver_path(const fs::path& path) { DriverPath::set(path); }
void set_cache_folder(const fs::path& path) { CachePath::set(anchored(path)); }

}  // namespace kjit
