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
std::string generate_object(llvm::Module& module, const std::string& entry,
                            const Processor& processor);

}  // namespace kjit
