#pragma once

#include "compiler/worker/ir/check_natives.hpp"

namespace kjit {

/// See simt::Variable.
struct NamedVariable {
  std::string name;
  std::uint64_t offset;
  std::uint64_t bytes;
  bool is_shared;
};

/// What the scheduler must know about a kernel; see simt::KernelFacts.
struct ScheduledKernel {
  simt::KernelFacts facts{};
  std::vector<NamedVariable> variables{};
  std::vector<llvm::Constant*> sites{};
  std::size_t accesses = 0;

  static constexpr const char* sites_name = "kjit_sites";
  static constexpr const char* variables_name = "kjit_variables_named";

  /// Those that harness/scheduled.hpp needs.
  std::string macros() const;
  /// Defines the two lists, under those names, in the module that has their texts.
  void define_tables_in(llvm::Module& module) const;
  /// Defines the simt::KernelFacts beside the entry point and the lists.
  void define_in(llvm::Module& module, const std::string& entry) const;
};

/// Pointers into the packed arguments, and how far in.
using PackedOffsets = llvm::DenseMap<const llvm::Value*, std::int64_t>;

/// Turns each marked access into a call of the scheduler's checks. `origin_of` gives a pointer's
/// simt::Origin.
void finish_accesses(llvm::Function& function, const PackedOffsets& offsets,
                     ScheduledKernel& kernel,
                     llvm::function_ref<llvm::Value*(llvm::Value*)> origin_of);

/// Lets other threads run after each instruction that `may_poll` and that lies in a loop. A
/// function that `is_called` may lie in one as a whole. True if it found any.
bool add_polls(llvm::Function& function, bool is_called,
               llvm::function_ref<bool(const llvm::Instruction&)> may_poll,
               llvm::function_ref<llvm::Value*(const llvm::Instruction&)> site_of);

/// The mark that stands before an access; null if there is none.
llvm::CallInst* mark_before(const llvm::Instruction& access);

}  // namespace kjit
