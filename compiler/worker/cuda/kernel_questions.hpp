#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/artifact/image/image.hpp"
#include "compiler/worker/cuda/reflection.hpp"
#include "compiler/worker/reading/outline.hpp"

namespace kjit {

struct Questions {
  /// Kernels and variables whose symbols and types are wanted.
  std::vector<std::string> names;
  /// Variables whose types alone are wanted. A managed one's address is no constant.
  std::vector<std::string> variables{};
};

/// What a compiler made of a source, and said to the questions.
struct Answers {
  struct Named {
    std::string symbol;
    Description description;
  };

  bool succeeded = false;
  Diagnostics said;
  /// Empty for LTO IR.
  std::string ptx{};
  std::string binary{};
  /// What the PTX leaves out.
  Image tile_code{};
  std::vector<Named> named{};
  std::vector<Description> variables{};
};

struct Described {
  /// Nothing if the compile failed. It has no log.
  std::optional<Artifact> artifact;
  Diagnostics said;
  std::string ptx{};
};

/// Compiles plain CUDA with `ask`, and describes all its kernels and variables.
///
/// A kernel must be named before the compile that describes it, which the outline does. One that it
/// cannot name, such as an instantiation that only another kernel asks for, shows up in the PTX,
/// and costs a second compile.
Described build_plain(const Job& job, const reading::Outline& outline,
                      const std::function<Answers(const Questions&)>& ask);

/// For Artifact::state.
std::string state_of(const Artifact& artifact, const reading::Outline& outline,
                     const std::string& ptx);

/// `x` for `n::f(int)::x<float>`.
std::string_view unqualified(std::string_view name);

}  // namespace kjit
