#pragma once

#include <string>

#include "kjit/export.hpp"

namespace kjit {

/// Something that kjit finds at run time.
struct Component {
  /// Whether it was found, and can be used.
  bool found = false;
  /// Where it is.
  std::string path;
  /// Its version.
  std::string version;
  /// Why it was not found or cannot be used, and where kjit looked.
  std::string problem;
};

/// What `installation` found.
struct Installation {
  /// The CUDA driver.
  Component driver;
  /// NVIDIA's run-time compiler. If it does not suit the GPUs, it is found but has a `problem`.
  Component nvrtc;
  /// `kjit-worker`, the process in which compilers run.
  Component worker;
  /// The remote cache, which is found if it answers.
  Component remote;
};

/// The library's release, such as `1.2.3`.
KJIT_API std::string version();

/// Looks for each part now, and waits for the remote cache's answer if one is set. A missing part
/// is reported in the result, not thrown.
KJIT_API Installation installation();

}  // namespace kjit
