#pragma once

#include <functional>
#include <map>

#include "compiler/artifact/protocol/lowered.hpp"
#include "compiler/worker/ir/refusal.hpp"
#include "compiler/worker/ir/simplifier.hpp"
#include "kjit/checks.hpp"

// The passes that make a kernel's IR, which suits every device and variant. Each throws Refusal.
namespace kjit::ir {

/// What the front end knows, and the passes need.
struct Lowering {
  Simplifier* simplifier;
  /// Of each [[kjit::global]] variable in its buffer, by symbol.
  std::map<std::string, std::uint64_t, std::less<>> variable_offsets;
  /// For abi::Fault::site.
  std::function<std::string(const Place&)> describe_site;
  bool keeps_lines = false;
  Checks checks{};
  bool has_adjoints = false;
};

struct KernelIr {
  std::string text;
  std::vector<Remark> warnings;
  /// Why the kernel can run only on the CPU.
  std::optional<Remark> gpu_refusal;
  /// Whether it may write to its launch's error record.
  bool can_fail = false;
  bool has_unused_atomics = false;
  std::vector<ArrayUse> usage{};
};

/// Runs the passes below on a flat thread function, which is used up.
KernelIr lower_kernel(Function& thread, const LoweredKernel& kernel, const Lowering& lowering);

/// Moves the function into a module of its own, with copies of all that it uses.
std::unique_ptr<Module> extract(Function& thread);

/// Makes each format one that a GPU reads as the C library does.
void rewrite_printf(Function& thread);

/// Makes a local variable of each constant that holds an address which only a running thread knows,
/// such as a shared variable's.
void localise_address_tables(Function& thread);

/// Finds [[kjit::global]] variables through `kjit_variables()`.
void place_variables(Function& thread, const Lowering& lowering);

/// Splits the vectors and the structs in which the processor's calling convention passes values.
void scalarise(Function& thread, Simplifier& simplifier);

/// Refuses what simplifying might have removed, and has not: a throw, a call through a pointer, a
/// long double, a mutable global, or the use of something that is never defined.
void refuse_leftovers(Function& thread);

/// What the thread's local variables take in memory.
std::uint64_t local_bytes(Function& thread);

/// Refuses more of that than the CPU gives each of its threads.
void refuse_large_locals(Function& thread);

/// Warns of each unroll pragma that cannot be honoured.
std::vector<Remark> find_warnings(Function& thread, Simplifier& simplifier);

/// Leaves addresses as sums of bytes, and local variables as arrays of bytes.
void erase_types(Function& function);

/// The module as text that depends on nothing but what the kernel does, and its variables' names.
std::string canonical_text(Function& thread, bool keeps_lines);

}  // namespace kjit::ir
