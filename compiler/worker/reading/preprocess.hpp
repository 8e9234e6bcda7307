#pragma once

#include <string>
#include <vector>

#include "compiler/worker/reading/tokens.hpp"
#include "compiler/worker/source_files.hpp"

namespace kjit::reading {

/// How to preprocess.
struct Manner {
  /// With nvcc's macros and implicit headers. Otherwise with NVRTC's macros.
  bool is_nvccs = false;
  /// Otherwise the toolkit's headers count as empty. That is quick, and good enough for a guess.
  bool reads_toolkit = false;
  /// Otherwise only libraries and system headers see `__CUDACC_RTC__`.
  bool admits_nvrtc = true;
  /// `#include` lines to put first.
  std::string includes{};
};

/// The folders that both NVRTC and `preprocess` search, in order.
std::vector<std::string> search_path(const Request& request, const SourceFiles& files);

/// Preprocesses the job's source, and then its name expressions. A header that is not found is
/// passed over. Errors are in the result.
Tokens preprocess(const Request& request, SourceFiles& files, const Manner& manner);

}  // namespace kjit::reading
