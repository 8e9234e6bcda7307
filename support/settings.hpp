#pragma once

// Every setting: its variable, its kind of value, its default, and what replaces a bad value where
// that is not the default.

#include "support/setting_syntax.hpp"

namespace kjit::settings {

/// A name that is no device's is an error when a device is needed: work must not move in silence.
inline constexpr Setting device{"KJIT_DEVICE", syntax::text};
/// Not made absolute, as the loader searches for a bare name.
inline constexpr Setting driver{"KJIT_DRIVER", syntax::text};
inline constexpr Setting log_level{"KJIT_LOG", syntax::log_level, "warning"};
inline constexpr Setting check_bounds{"KJIT_CHECK_BOUNDS", syntax::on_or_off, "0"};
/// A misspelt list must not leave a program unchecked.
inline constexpr Setting checks{"KJIT_CHECK", syntax::checks, "none", "all"};
inline constexpr Setting gpu_code_on_cpu{"KJIT_GPU_CODE_ON_CPU", syntax::on_or_off, "0"};
inline constexpr Setting perf_folder{"KJIT_PERF_DIR", syntax::path};
inline constexpr Setting profile{"KJIT_PROFILE", syntax::on_or_off, "0"};
inline constexpr Setting profile_trace{"KJIT_PROFILE_TRACE", syntax::path};
inline constexpr Setting tuning{"KJIT_TUNE", syntax::on_or_off, "1", "0"};
/// 0 is one for each core.
inline constexpr Setting cpu_threads{"KJIT_CPU_THREADS", syntax::count, "0"};

inline constexpr Setting toolkit{"KJIT_TOOLKIT", syntax::path};
inline constexpr Setting worker_path{"KJIT_WORKER_PATH", syntax::path};
/// 0 is one for each core.
inline constexpr Setting workers{"KJIT_WORKERS", syntax::count, "0"};
inline constexpr Setting max_source_size{"KJIT_MAX_SOURCE_SIZE", syntax::size, "64M"};
inline constexpr Setting compile_timeout{"KJIT_COMPILE_TIMEOUT", syntax::seconds, "300"};
inline constexpr Setting worker_memory{"KJIT_WORKER_MEMORY", syntax::size, "8G"};

inline constexpr Setting cache_mode{"KJIT_CACHE", syntax::cache_mode, "on", "memory"};
inline constexpr Setting cache_folder{"KJIT_CACHE_DIR", syntax::path};
inline constexpr Setting cache_read_only_folders{"KJIT_CACHE_READONLY_DIRS", syntax::paths};
inline constexpr Setting cache_is_shared{"KJIT_CACHE_SHARED", syntax::on_or_off, "0"};
inline constexpr Setting cache_max_size{"KJIT_CACHE_MAX_SIZE", syntax::size, "4G"};
inline constexpr Setting cache_memory_size{"KJIT_CACHE_MEMORY_SIZE", syntax::size, "64M"};
inline constexpr Setting cache_wait{"KJIT_CACHE_WAIT", syntax::seconds, "60"};

// Cache::set_remote replaces these all together.
inline constexpr Setting remote_url{"KJIT_REMOTE", syntax::text};
inline constexpr Setting remote_secret{"KJIT_REMOTE_SECRET", syntax::text};
inline constexpr Setting remote_is_unsigned{"KJIT_REMOTE_UNSIGNED", syntax::on_or_off, "0"};
inline constexpr Setting remote_is_read_only{"KJIT_REMOTE_READONLY", syntax::on_or_off, "0", "1"};
inline constexpr Setting remote_prefix{"KJIT_REMOTE_PREFIX", syntax::text, "kjit:"};
inline constexpr Setting remote_expiry{"KJIT_REMOTE_EXPIRY", syntax::seconds, "2592000"};
inline constexpr Setting remote_timeout{"KJIT_REMOTE_TIMEOUT", syntax::seconds, "1"};

}  // namespace kjit::settings
