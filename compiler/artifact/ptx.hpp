#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace kjit {

struct PtxKernel {
  struct Slot {
    std::size_t size = 0;
    std::size_t alignment = 0;
  };

  std::string symbol;
  std::vector<Slot> parameters;
};

/// The outline of a PTX module.
struct Ptx {
  int version = 0;  ///< 85 for `.version 8.5`.
  std::string target;
  std::vector<PtxKernel> kernels;
};

/// Reads the directives outside function bodies. Throws LoadError if `text` is not whole PTX.
Ptx read_ptx(std::string_view text);

}  // namespace kjit
