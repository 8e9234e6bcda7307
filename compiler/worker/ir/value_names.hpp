#pragma once

#include "compiler/worker/ir/ir.hpp"

// Carries the names of the user's variables through to the printed source.
namespace kjit::ir {

/// In a function fresh from Clang, marks each variable, and names each value after the variable
/// that it is stored in. Does nothing in kjit's own headers.
void mark_users_names(Function& function);

bool is_users_name(StringRef name);
/// The user's own part of such a name.
std::string users_name_in(StringRef name);

/// Whether the function is defined outside kjit's library.
bool is_users(const Function& function);

/// Keeps the marked names, and drops all that LLVM and Clang made up.
void keep_users_names(Function& function);

}  // namespace kjit::ir
