#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>

#include "kjit/checks.hpp"
#include "kjit/export.hpp"

// Settings for the whole process. Each setter takes precedence over its environment variable.
namespace kjit {

/// The most compiler processes that run at once (KJIT_WORKERS). 0 returns the choice to the
/// variable, whose default is one for each core that the process's affinity and CPU quota allow.
KJIT_API void set_worker_count(unsigned count);

/// The most threads that share a launch, a copy or a fill on the CPU, the caller's among them
/// (KJIT_CPU_THREADS). 0 returns the choice to the variable, whose default is one for each core
/// that the process's affinity and CPU quota allow.
KJIT_API void set_cpu_thread_count(unsigned count);

/// Turns `CompileOptions::check_bounds` on for every Module made from now on (KJIT_CHECK_BOUNDS).
/// `std::nullopt` returns the choice to the variable.
KJIT_API void set_check_bounds(std::optional<bool> is_on);
/// Adds to `CompileOptions::checks` for every Module made from now on (KJIT_CHECK). `std::nullopt`
/// returns the choice to the variable.
KJIT_API void set_checks(std::optional<Checks> checks);

/// Makes the CPU run dialect kernels from the code that a GPU would get, for every Module made from
/// now on (KJIT_GPU_CODE_ON_CPU). That is slower, and tests that code with no GPU. `std::nullopt`
/// returns the choice to the variable.
KJIT_API void set_gpu_code_on_cpu(std::optional<bool> is_on);

/// Whether a Tuner may tune (KJIT_TUNE; by default it may). If not, it uses a stored choice, or
/// else its first candidate, with a warning. `std::nullopt` returns the choice to the variable.
KJIT_API void set_tuning(std::optional<bool> is_allowed);

/// A folder in which each CPU kernel that is loaded from now on gets a file, so that `perf` finds
/// its symbols (KJIT_PERF_DIR). An empty path returns the choice to the variable; by default, there
/// is none.
KJIT_API void set_perf_directory(const std::filesystem::path& path);

/// The largest source, with the user's headers (KJIT_MAX_SOURCE_SIZE). A larger one is a
/// CompileError. 0 returns the choice to the variable, whose default is 64 MiB.
KJIT_API void set_max_source_size(std::uint64_t bytes);
/// The longest compile (KJIT_COMPILE_TIMEOUT, in seconds). A longer one is a CompileError. 0
/// returns the choice to the variable, whose default is 300 seconds.
KJIT_API void set_compile_timeout(std::chrono::milliseconds time);
/// The most resident memory of a compiler (KJIT_WORKER_MEMORY). A compile that needs more is a
/// CompileError. 0 returns the choice to the variable, whose default is 8 GiB.
KJIT_API void set_worker_memory(std::uint64_t bytes);

/// The `kjit-worker` executable (KJIT_WORKER_PATH). An empty path returns the choice to the
/// variable; by default the worker is found relative to libkjit.so.
KJIT_API void set_worker_path(const std::filesystem::path& path);

/// The only folder in which to look for NVRTC and the CUDA headers (KJIT_TOOLKIT). An empty path
/// returns the choice to the variable; by default the usual places are searched.
KJIT_API void set_toolkit_path(const std::filesystem::path& path);

/// The CUDA driver library (KJIT_DRIVER). An empty path returns the choice to the variable, whose
/// default is libcuda.so.1. The driver is opened once, when a GPU is first asked for.
KJIT_API void set_driver_path(const std::filesystem::path& path);

}  // namespace kjit
