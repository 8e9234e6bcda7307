#pragma once

#include <string>
#include <vector>

namespace llvm {
class Module;
}

namespace kjit {

/// A CPU in LLVM's terms.
struct Processor {
  std::string name;
  std::vector<std::string> features;  ///< Each with its sign: `+avx2`.
};

Processor this_processor();

/// Optimises `module` and returns an object file that exports `entries` alone.
///
/// Any helper may ask for its thread's position, which generated code keeps in the variable
/// `kjit_thread`. The dialect has no recursion and no function pointers, so everything can be
/// inlined into the entry points, and that variable then becomes a local of each. That makes it
/// private to the OS thread, and leaves a plain loop for the vectoriser.
std::string generate_object(llvm::Module& module, const std::vector<std::string>& entries,
                            const Processor& processor);

}  // namespace kjit
