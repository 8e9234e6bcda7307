#pragma once

// Decides which declarations of a source are left out as host code.
//
// What stays is what kernels and device variables reach by name. Names are not looked up, so that
// reaches too much: a kernel's call of `x.size()` reaches every method of that name. So a
// declaration also goes if it needs a name that a device lacks. nvcc lets device code use nothing
// that either step takes away, unless that name is from a header which was not found.

#include <vector>

#include "compiler/worker/reading/declarations.hpp"

namespace kjit::reading {

enum class Fate : std::uint8_t {
  kept,
  left_out,
  declared,    ///< A function that loses its body.
  trapping,    ///< A virtual one, which a table still points to. Its body traps.
  slot,        ///< A virtual one or a constructor, replaced by another, so that the layout stays.
  bytes,       ///< A data member of a type of the host's, or a pointer to one, which keeps only its
               ///< size.
  incomplete,  ///< A class that loses its members.
};

struct Cut {
  /// For each declaration.
  std::vector<Fate> fates;
  /// Classes such as `struct S {} object;`, which stay without their objects.
  std::vector<std::size_t> without_objects{};
  /// If not, everything is kept, and so checked by the compiler.
  bool has_host_code = false;

  /// Device code may have wanted this name, but the token at `cause` rules it out.
  struct Loss {
    std::size_t name;
    std::size_t cause;
    /// Device code may get something else in its place, and not an error.
    bool is_silent;
  };
  std::vector<Loss> losses;
};

/// With `exports`, device functions stay for other code to link with.
Cut cut_host_code(const Tokens& tokens, const Declarations& declarations, bool exports);

}  // namespace kjit::reading
