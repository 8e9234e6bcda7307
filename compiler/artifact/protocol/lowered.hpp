#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/artifact/names/deduction.hpp"
#include "compiler/artifact/protocol/request.hpp"
#include "compiler/artifact/signature.hpp"

// What the front end makes of a dialect source. It suits every target.
namespace kjit {

/// Generated code keeps the whole program in this namespace, away from CUDA's many global names.
inline constexpr std::string_view program_namespace = "kjit_program";

/// Where a generated line came from. A `line` of 0 stands for kjit's own code.
struct LineOrigin {
  std::uint32_t file = 0;  ///< Into Lowered::files.
  int line = 0;
  /// Or `inside_token`, for a further line of a raw string.
  int column = 0;

  static constexpr int inside_token = -1;

  static auto fields(auto& self) { return std::tie(self.file, self.line, self.column); }
};

/// One namespace-scope declaration, with macros expanded and comments gone.
struct Fragment {
  /// The namespaces around it, outermost first, each as it is opened: `inline namespace v1`.
  std::vector<std::string> scopes;
  /// Whole lines; empty when only the namespace itself is needed.
  std::string text;
  /// One for each line of `text`.
  std::vector<LineOrigin> origins;
  /// When not empty, `text` declares this C function, which the target supplies.
  std::string native;

  static auto fields(auto& self) {
    return std::tie(self.scopes, self.text, self.origins, self.native);
  }
};

struct LoweredKernel {
  Signature signature;
  /// An expression that names the function, valid inside `program_namespace`.
  std::string function;
  /// The type of each leaf of the signature, in C++; empty where it involves a user's type, whose
  /// name may be private or ambiguous, so that generated code must deduce it.
  std::vector<std::string> leaf_types;
  /// All that it reaches: ascending indices into Lowered::fragments.
  std::vector<std::uint32_t> fragments;
  /// The functions of the target's that it really calls; its fragments may declare more.
  std::vector<std::string> natives;
  KernelTraits traits;
  /// With widening: the same list, but that the kernel takes a `kjit_lane_state` first.
  std::vector<std::uint32_t> widened_fragments;
  LineOrigin origin;
  /// The first of Lowered::kernels that is the same function, under whatever name.
  std::uint32_t same_as = 0;

  static auto fields(auto& self) {
    return std::tie(self.signature, self.function, self.leaf_types, self.fragments, self.natives,
                    self.traits, self.widened_fragments, self.origin, self.same_as);
  }
};

struct Lowered {
  std::vector<Fragment> fragments;
  /// Every plain kernel, then one for each name expression.
  std::vector<LoweredKernel> kernels;
  std::vector<KernelTemplate> templates;
  std::vector<ModuleVariable> variables;
  std::vector<RootedPath> files;
  std::string log;

  static auto fields(auto& self) {
    return std::tie(self.fragments, self.kernels, self.templates, self.variables, self.files,
                    self.log);
  }
};

}  // namespace kjit
