#pragma once

#include <string>
#include <vector>

#include "kjit/target.hpp"

namespace kjit {

/// What a program's flags mean outside its own compiles: for its target, and for the linker.
struct FlagSummary {
  /// Targets to prefer where one suits the GPU: those of `-gencode`, or of prebuilt code that runs
  /// only once it is linked.
  std::vector<Target> offered{};
  /// As the compiler gets them.
  std::vector<std::string> compiled_with{};
  /// About flags that are not followed, whatever the target. They are no part of any cache key.
  std::vector<std::string> warnings{};

  /// Whether the code is linked before it runs.
  bool is_relocatable() const;

  /// `warnings`, and more for what a compile for `target` does not follow. `fixed` holds the target
  /// of `-arch`, if there is one. PTX that `is_linked` is assembled by kjit, and not by the driver.
  std::vector<std::string> warnings_for(const Target& target, const std::vector<Target>& fixed,
                                        bool is_linked) const;
};

}  // namespace kjit
