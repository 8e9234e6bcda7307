#pragma once

// Decides which declarations of a source are left out as host code.
//
// What stays is what kernels and device variables reach by name. Names are not looked up, so that
// reaches too much: a kernel's parameter `timer` reaches a global `StopWatch timer`. So a
// declaration also goes if it needs a name that a device lacks. Neither step can change what a
// valid program means, for nvcc lets no device code use what they take away.

#include <vector>

#include "compiler/worker/reading/declarations.hpp"

namespace kjit::reading {

enum class Fate : std::uint8_t {
  kept,
  left_out,
  declared,  ///< A function that loses its body.
  trapping,  ///< A virtual one, which a table still points to. Its body traps.
  slot,      ///< A virtual one that is replaced by any other, so that the layout stays.
  pointer,   ///< A data member that points to a type of the host's, and becomes a `void*`.
};

struct Cut {
  /// For each declaration.
  std::vector<Fate> fates;
  /// If not, everything is kept, and so checked by the compiler.
  bool has_host_code = false;

  /// Device code may have wanted this name, but the token at `cause` rules it out.
  struct Loss {
    std::size_t name;
    std::size_t cause;
  };
  std::vector<Loss> losses;
};

/// With `exports`, device functions stay for other code to link with.
Cut cut_host_code(const Tokens& tokens, const Declarations& declarations, bool exports);

}  // namespace kjit::reading
