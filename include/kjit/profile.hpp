#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "kjit/export.hpp"

namespace kjit {

/// Where the time of one variant of a kernel went, on one device.
struct KernelProfile {
  /// The kernel's name, with any template arguments; or the name of an algorithm, such as
  /// `kjit::sum`.
  std::string name;
  /// The name of its module; empty for an algorithm.
  std::string module;
  /// Such as `contiguous`, with the macros of a tuned kernel. Plain CUDA has only those macros.
  std::string variant;
  /// The device's id.
  std::string device;
  /// How often it ran, in graphs too.
  std::int64_t launches = 0;
  /// The time of all those runs.
  double device_seconds = 0;
  /// How long this process waited for its code to be compiled; 0 if the cache had it. Kernels that
  /// were compiled together each have the whole time.
  double compile_seconds = 0;
};

/// One stretch of a device's work.
struct ProfileSpan {
  /// Its place in `ProfileReport::kernels`, or -1 for the replay of a whole graph.
  int kernel = -1;
  /// The device's id.
  std::string device;
  /// A number for the stream, from 1.
  int stream = 0;
  /// When it started, counted from the start of profiling.
  double start_seconds = 0;
  /// How long it took.
  double seconds = 0;
};

/// What ran while profiling was on.
struct KJIT_API ProfileReport {
  /// The one with the most device time first.
  std::vector<KernelProfile> kernels;
  /// How many graphs were replayed.
  std::int64_t graph_replays = 0;
  /// The time of those replays, which includes that of their kernels.
  double graph_seconds = 0;
  /// The first million launches and replays. A kernel in a graph has only its last run here.
  std::vector<ProfileSpan> spans;

  /// The kernels as a table, in whole lines.
  std::string table() const;
  /// Writes the spans in the JSON trace format that Perfetto opens. The file is replaced whole or
  /// not at all. Throws Error if it cannot be written.
  void write_trace(const std::filesystem::path& path) const;
};

/// Forgets the profile so far, and times every launch from now on, in all threads. A graph's
/// kernels are timed if it was captured or updated while profiling was on.
KJIT_API void start_profiling();

/// Waits for the work that has been timed, and reports on it. Profiling goes on.
KJIT_API ProfileReport profile_report();

/// Turns profiling off, and returns `profile_report()`.
KJIT_API ProfileReport stop_profiling();

}  // namespace kjit
