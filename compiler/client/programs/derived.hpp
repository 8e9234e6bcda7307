#pragma once

// Programs that differ a little from another, and what tells programs apart.

#include "compiler/client/programs/program.hpp"

namespace kjit {

/// The same source with another text. It has seen no file yet.
std::shared_ptr<Program> with_text(const Program& program, std::string text);

/// The same code with more macros, and with any other list of declared instantiations. It sees the
/// files as `program` has. Prebuilt code stays as it is, unless it is a bundle that holds that
/// build.
std::shared_ptr<Program> with_macros(Program& program, const Macros& macros,
                                     const std::optional<std::vector<std::string>>& kernels);

/// Covers the code, its options and kjit's compiler; but not the files that it includes, nor which
/// instantiations it declares.
Digest identity_of(Program& program);

/// Whether the word occurs in its source, its options, or the files that it has read.
bool mentions(Program& program, std::string_view word);

}  // namespace kjit
