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

/// Optimises `module` and returns an object file that exports `entry` alone.
///
/// Any helper may ask for its thread's position, or wait at a barrier. The dialect has no recursion
/// and no function pointers, so all can be inlined into one function, for `lower_threads`.
std::string generate_object(llvm::Module& module, const std::string& entry,
                            const Processor& processor, bool fuses_multiply_add);

}  // namespace kjit
