#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "kjit/parameter.hpp"
#include "kjit/reading.hpp"

namespace kjit {

/// What a call of `Module::compile` did.
struct CompileReport {
  /// The compilers' warnings; the same on a hit.
  std::string log;
  /// The kernels that were built or found.
  std::vector<Signature> kernels;
  /// The binaries that this call had to build; 0 on a hit.
  int compiled = 0;
  /// The binaries that it took from the cache, or that the Module already held.
  int cached = 0;
  /// How long the call took.
  double seconds = 0;
  /// For each dialect kernel that could have been widened and was not, a line that says why.
  std::vector<std::string> notes{};
  /// The reading that a plain CUDA source was given; `automatic` for any other module.
  Reading reading = Reading::automatic;
};

/// How far `compile_all` has come, in binaries. One that was cached, or that failed, is done too.
struct CompileProgress {
  /// The binaries done so far.
  std::size_t done = 0;
  /// The binaries in all.
  std::size_t total = 0;
  /// What has just been done.
  std::string name;
};

}  // namespace kjit
