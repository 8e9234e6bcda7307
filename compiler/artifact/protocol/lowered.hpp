#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "compiler/artifact/names/deduction.hpp"
#include "compiler/artifact/protocol/request.hpp"
#include "compiler/artifact/signature.hpp"

// What the front end makes of a dialect source. It suits every target. The paths in it have been
// through `hide_roots`.
namespace kjit {

struct LoweredKernel {
  Signature signature;
  KernelTraits traits;
  /// One thread of the kernel, with all that it calls inlined, as LLVM's text. It keys the kernel's
  /// builds, so it holds nothing else of the source.
  std::string ir;
  SourceLocation origin;
  /// Why it can run only on the CPU.
  std::optional<Diagnostic> gpu_refusal;
  /// The first of Lowered::kernels that is the same function, under whatever name.
  std::uint32_t same_as = 0;

  static auto fields(auto& self) {
    return std::tie(self.signature, self.traits, self.ir, self.origin, self.gpu_refusal,
                    self.same_as);
  }
};

struct Lowered {
  /// Every plain kernel, then one for each name expression.
  std::vector<LoweredKernel> kernels;
  std::vector<KernelTemplate> templates;
  std::vector<ModuleVariable> variables;
  std::string log;
  /// The roots that the IR depends on. The cache looks for a root's path in a result, and would not
  /// see it through IR's escapes, or in the size of `__FILE__`.
  Roots named_roots;
  /// How long this process waited for it. It is never stored.
  double seconds = 0;

  static auto fields(auto& self) {
    return std::tie(self.kernels, self.templates, self.variables, self.log, self.named_roots);
  }
};

}  // namespace kjit
