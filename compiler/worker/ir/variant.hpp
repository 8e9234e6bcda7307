#pragma once

#include <memory>

#include "compiler/artifact/protocol/request.hpp"
#include "compiler/worker/ir/reduction_target.hpp"
#include "compiler/worker/ir/simplifier.hpp"

// The passes that turn a kernel's IR into one variant for one kind of device.
namespace kjit::ir {

struct VariantIr {
  /// Parses the kernel's IR, and runs the passes below in order, up to the job's `last_pass`.
  VariantIr(const Job& job, const KernelBuild& kernel, LLVMContext& context, Simplifier& passes);

  Function& thread() const { return *module->getFunction(thread_name); }

  /// The obstacle as a line for Artifact::log, or nothing.
  std::string note() const;

  const KernelBuild* wanted;
  bool is_for_gpu;
  Simplifier* simplifier;
  std::vector<Parameter> leaves;
  std::unique_ptr<Module> module;
  EntryPoint entry;
  /// Why it was not widened, where that was tried.
  std::string obstacle;
  /// Of the reducing variant.
  std::vector<ReductionTarget> targets;
  /// What `kjit_partials()` points to.
  std::uint64_t partial_bytes = 0;
};

/// Makes results independent of what is a constant: fuses nothing, gives all computed NaNs the same
/// bits, and orders the two zeros in fmin and fmax.
void make_maths_strict(VariantIr& variant);

/// Has the thread take each leaf as the variant's launch packs it, and builds in the constants.
void bind_arguments(VariantIr& variant);

/// For the reducing variant: takes the atomics of its Reductions out of the way of widening.
void defer_atomics(VariantIr& variant);

/// Lets one thread run several of the launch's, if that is faster; see Widening.
void widen(VariantIr& variant);

/// Has the deferred atomics go to registers and tables. The thread then does what `kjit_phase()`
/// says; see Phase.
void gather_atomics(VariantIr& variant);

/// For a GPU: moves and adds to an element such as a `vec4` at once.
void align_elements(VariantIr& variant);

/// Fills in how elements are found, and the names that an error reports.
void finish_views(VariantIr& variant);

/// For the CPU: makes each trap and each dead end an error of the launch; see traps.hpp.
void report_traps(VariantIr& variant);

/// For a GPU: moves the shared variables to dynamic shared memory, if they need more than a kernel
/// has without asking.
void place_shared_memory(VariantIr& variant);

/// For a GPU: takes the launch context first, finds the thread's place from the grid, and returns
/// at once beyond the launch's end.
void make_gpu_entry(VariantIr& variant);

/// For a GPU: rewrites what C cannot spell, and accesses that a GPU cannot make.
void legalise(VariantIr& variant);

}  // namespace kjit::ir
