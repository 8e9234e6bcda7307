#pragma once

// The two readings of plain CUDA, as docs/cuda.md describes them. Each makes a text and options for
// one compile by NVRTC.

#include <string>
#include <vector>

#include "compiler/worker/reading/outline.hpp"
#include "compiler/worker/source_files.hpp"

namespace kjit::reading {

struct Prepared {
  Reading reading = Reading::nvrtc;
  std::string text;
  /// All but the target and the search path.
  std::vector<std::string> options;
  Outline outline;
  /// What the preprocessor said. With an error among it, there is nothing to compile.
  Diagnostics said;
  /// C++03 cannot ask for a kernel's types.
  bool can_describe = true;
  /// It uses nothing that `--minimal` takes out of NVRTC's built-in header.
  bool suits_minimal = false;
  /// Nor does it include or define anything, or ask for the time.
  bool stands_alone = false;

  /// The source asked about `__NVCC__`, and was told that it is not defined.
  bool denied_nvcc = false;
  bool has_host_code = false;
  /// The source asked about `__CUDACC_RTC__`, and was told that it is not defined.
  bool denied_nvrtc = false;
  /// Where each variable of the host's that stays is declared, by its qualified name.
  std::map<std::string, SourceLocation, std::less<>> host_variables;
  /// By name: why a declaration that device code may want is left out.
  std::multimap<std::string, Diagnostic> losses;
  /// The instantiations that its host code launches.
  std::vector<std::string> launched;
};

/// Each also makes kjit's headers in `files` yield to the source's own names.
Prepared read_as_nvrtc(const Request& request, SourceFiles& files);

/// With `admits_nvrtc`, the source too sees `__CUDACC_RTC__`.
Prepared read_as_nvcc(const Request& request, SourceFiles& files, bool admits_nvrtc);

/// For nvcc itself, which needs only the outline. It adds nothing to any record of files.
Outline outline_for_nvcc(const Request& request);

}  // namespace kjit::reading
