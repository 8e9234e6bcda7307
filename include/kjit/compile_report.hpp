#pragma once

#include <string>
#include <vector>

#include "kjit/parameter.hpp"

namespace kjit {

/// What a call of `Module::compile` did.
struct CompileReport {
  /// The compilers' warnings; the same on a hit.
  std::string log;
  std::vector<Signature> kernels;
  /// The binaries that this call had to build; 0 on a hit.
  int compiled = 0;
  /// The binaries that it took from the cache, or that the Module already held.
  int cached = 0;
  double seconds = 0;
};

}  // namespace kjit
