#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "kjit/checks.hpp"
#include "kjit/reading.hpp"

namespace kjit {

/// The back end: which compiler builds plain CUDA. nvcc is far slower than NVRTC and needs a host
/// compiler, but it has GNU's extensions and the host's own headers.
enum class Backend { nvrtc, nvcc };

/// What a source file is written in.
enum class Language {
  automatic,  ///< By its name: `.kj` is the dialect, and `.cu` and `.cuh` are plain CUDA.
  cuda,       ///< Plain CUDA.
  dialect     ///< The kernel dialect.
};

/// A widened kernel has one thread run several of the launch's, and move their elements at once.
/// Where this is not `never`, atomics are gathered too, on every device.
enum class Widen {
  gpus,       ///< On a GPU, where that is faster.
  never,      ///< Neither is done: to compare with the plain kernel.
  everywhere  ///< On the CPU too, which gains nothing, but tests the widened code without a GPU.
};

/// How a Module is compiled.
struct CompileOptions {
  /// Macros, by name. An empty value defines the macro as nothing.
  std::map<std::string, std::string> defines{};
  /// Searched in order. Relative paths are made absolute when the Module is created.
  std::vector<std::filesystem::path> include_dirs{};
  /// Headers in memory, by the name that `#include` uses. They come before `include_dirs`.
  std::map<std::string, std::string> headers{};
  /// NVRTC options, in any of its spellings. `-D` and `-I` apply to every device; the others to
  /// GPUs.
  std::vector<std::string> flags{};
  /// Template kernels to instantiate up front, such as `scale<float>`.
  std::vector<std::string> name_expressions{};
  /// When false, dialect kernels always run their general variant.
  bool specialize = true;
  /// What errors and cache listings call a source that is given as text.
  std::string name{};
  /// The compiler for plain CUDA. The dialect takes only NVRTC.
  Backend backend = Backend::nvrtc;
  /// The same as `checks.bounds`.
  bool check_bounds = false;
  /// Adds line information for debuggers and NVIDIA's profilers, as the flag `-lineinfo` does.
  bool line_info = false;
  /// The most variants that `kjit::specialize` makes of one kernel on one device.
  int max_variants = 16;
  /// Never fuses a multiply with an add, so that the variants of a kernel round alike. Nor are
  /// atomic sums of floating-point numbers gathered.
  bool strict_math = false;
  /// Where a dialect kernel may be widened.
  Widen widen = Widen::gpus;
  /// How NVRTC reads plain CUDA.
  Reading reading = Reading::automatic;
  /// The language of a source for `Module::from_file`, whatever the file's name.
  Language language = Language::automatic;
  /// What kernels are checked for. KJIT_CHECK adds to these.
  Checks checks{};
  /// Builds dialect kernels for the CPU without optimising, so that gdb can stop at any line and
  /// print local variables. It implies `line_info`.
  bool debug = false;
};

}  // namespace kjit
