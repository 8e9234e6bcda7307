#pragma once

#include <atomic>
#include <list>

#include "compiler/artifact/names/deduction.hpp"
#include "kjit/argument.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

class KernelState;
class ModuleState;

/// The instantiations of a kernel template that launches have deduced. Finding one again takes no
/// lock and allocates nothing.
class Instances {
 public:
  Instances(ModuleState& module, const KernelTemplate& kernel, std::string expression)
      : module_(&module), kernel_(&kernel), expression_(std::move(expression)) {}

  /// Throws ArgumentError or CompileError.
  KernelState& select(std::span<const ArgumentRef> arguments);

 private:
  struct Known {
    std::vector<ArgumentType> types;
    KernelState* kernel;
    const Known* next;
  };

  ModuleState* module_;
  const KernelTemplate* kernel_;
  std::string expression_;
  Mutex mutex_;
  std::list<Known> known_;
  std::atomic<const Known*> first_ = nullptr;
};

}  // namespace kjit::detail
