#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kjit {

/// An adjoint is a kernel like any other, whose name says what it is the adjoint of.
///
///     kjit::adjoint<step>         serves every launch of `step`
///     kjit::adjoint_0110x<step>   its second and third leaves have gradients, and it is exclusive
///
/// Its parameters are the kernel's leaves; then for each active leaf its gradient, and where
/// its memory begins and ends; then the variables' gradient; and last, for the storage of
/// loops, the claims, the pool, the pool's words, and whether to report that it ran out.
struct AdjointName {
  static constexpr std::size_t parameters_per_gradient = 3;
  /// The pool has at most one chunk for so many words.
  static constexpr std::size_t least_chunk_words = 128;

  std::string kernel;
  /// A 1 or a 0 for each leaf, and a last for the module's variables. Empty for all that hold
  /// floating-point numbers.
  std::string active{};
  /// No array that it writes overlaps another, no two positions of a gradient are one element, and
  /// a thread's number fits an int.
  bool is_exclusive = false;

  /// Nothing for any other name.
  static std::optional<AdjointName> of(std::string_view name);
  std::string text() const;
};

}  // namespace kjit
