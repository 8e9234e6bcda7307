#pragma once

#include <string>
#include <vector>

#include "compiler/client/options/known_flags.hpp"
#include "support/function_ref.hpp"

namespace kjit {

/// A flag and its value, whichever way they were spelled.
struct SpelledFlag {
  /// Null if kjit does not know it.
  const KnownFlag* known = nullptr;
  /// The short name of a known flag.
  std::string name;
  std::string value;
  /// It could also be read as the end of the macro before it, as in `-DX=a -g`.
  bool is_ambiguous = false;
  /// It is unknown, and follows one for the host's compiler in the same item: `-O3 -march=native`.
  bool is_hosts = false;
};

/// Says whether a file or folder exists.
using PathTest = FunctionRef<bool(const std::string&)>;

/// Splits items into flags. An item may hold several, and a value may be attached, follow `=` or a
/// space, or be the next item. A macro or a path may hold spaces: it runs on to the next flag that
/// is known, and a path that exists is never cut. Throws ArgumentError.
std::vector<SpelledFlag> split_flags(const std::vector<std::string>& items, PathTest exists);

}  // namespace kjit
