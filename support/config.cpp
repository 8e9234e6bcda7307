// The public setters of kjit/config.hpp.

#include "kjit/config.hpp"

#include "support/file.hpp"
#include "support/settings.hpp"

namespace kjit {

void set_worker_count(unsigned count) { settings::workers.choose_unless_empty(count); }
void set_cpu_thread_count(unsigned count) { settings::cpu_threads.choose_unless_empty(count); }
void set_check_bounds(std::optional<bool> is_on) { settings::check_bounds.choose(is_on); }
void set_checks(std::optional<Checks> checks) { settings::checks.choose(checks); }
void set_gpu_code_on_cpu(std::optional<bool> is_on) { settings::gpu_code_on_cpu.choose(is_on); }
void set_tuning(std::optional<bool> is_allowed) { settings::tuning.choose(is_allowed); }
void set_perf_directory(const std::filesystem::path& path) {
  settings::perf_folder.choose_unless_empty(anchored(path));
}
void set_max_source_size(std::uint64_t bytes) {
  settings::max_source_size.choose_unless_empty(bytes);
}
void set_compile_timeout(std::chrono::milliseconds time) {
  settings::compile_timeout.choose_unless_empty(std::max(time, std::chrono::milliseconds()));
}
void set_worker_memory(std::uint64_t bytes) { settings::worker_memory.choose_unless_empty(bytes); }
void set_worker_path(const std::filesystem::path& path) {
  settings::worker_path.choose_unless_empty(anchored(path));
}
void set_toolkit_path(const std::filesystem::path& path) {
  settings::toolkit.choose_unless_empty(anchored(path));
}
void set_driver_path(const std::filesystem::path& path) {
  settings::driver.choose_unless_empty(path);
}

}  // namespace kjit
