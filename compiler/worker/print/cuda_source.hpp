#pragma once

#include <string>

#include "compiler/worker/ir/variant.hpp"
#include "compiler/worker/print/scope.hpp"

namespace kjit::print {

/// Prints kernels as one source of CUDA C, which needs no header and leaves nothing to interpret.
class CudaSource {
 public:
  /// The variant must be for a GPU, and have its symbol. Throws CompileError.
  void add(const ir::VariantIr& variant);

  std::string text() const;

  /// NVRTC needs a flag for them.
  bool has_128_bit_integers() const { return preamble_.has(wide_type_aliases); }

 private:
  void add_variable(const GlobalVariable& variable, Names& names);
  void add_helper(Function& helper, Names& names, ir::Simplifier& passes);

  Preamble preamble_;
  std::string kernels_;
  std::size_t global_count_ = 0;
};

}  // namespace kjit::print
