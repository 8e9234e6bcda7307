#pragma once

#include <string>
#include <utility>
#include <vector>

#include "support/shared_library.hpp"

namespace bench {

using Flags = std::vector<std::string>;

/// The source with a new name for its kernel `k`, so that no cache has it.
std::string distinct(std::string source);

/// NVRTC as a program would call it without kjit.
class BareNvrtc {
 public:
  /// Loads the library at `path`, to compile for a `target` such as sm_90. Tunes this process's
  /// malloc as kjit's worker tunes its own.
  BareNvrtc(const std::string& path, const std::string& target);

  struct Compiled {
    double microseconds;
    std::string log;
  };

  /// Compiles `distinct(source)` to a cubin, with `flags` after those that kjit always passes.
  Compiled compile(const std::string& source, const Flags& flags) const;

  bool can_precompile() const { return version_ >= std::pair(12, 8); }

 private:
  kjit::SharedLibrary library_;
  std::pair<int, int> version_;
  Flags common_flags_;
};

}  // namespace bench
