#pragma once

#include "compiler/worker/ir/simplifier.hpp"
#include "compiler/worker/print/scope.hpp"

namespace kjit::print {

/// What stands between the function's braces. `names` has those of the parameters and the globals.
std::string print_body(Function& function, Names names, Preamble& preamble, ir::Simplifier& passes);

}  // namespace kjit::print
