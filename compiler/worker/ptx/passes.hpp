#pragma once

// The passes between a kernel's translation and the CPU's harness. build.cpp lists them in order.

#include "compiler/worker/cpu/accesses.hpp"
#include "compiler/worker/ir/simplifier.hpp"
#include "compiler/worker/ptx/unit.hpp"

namespace kjit::ptx {

/// Puts registers in values, and inlines all calls but those that are recursive or would make too
/// much code. Gives the functions that remain, the kernel first.
std::vector<llvm::Function*> flatten(llvm::Function& kernel, ir::Simplifier& simplifier);

/// Lets arithmetic take the floats before `kjit_quiet`, since any NaN gives it the same result.
void skip_needless_quieting(llvm::Function& function);

/// Fuses a multiplication into the additions that are its only uses, where the PTX allows that.
/// NVIDIA's assembler does the same.
void fuse_multiplications(llvm::Function& function);

/// Turns sums of integers into steps from a pointer, which LLVM can analyse.
void recover_pointers(llvm::Function& function);

/// Makes the checks count a read only where, and if, its value is taken.
void narrow_reads(llvm::Function& function);

/// Adds the checks that the job asks for. `offsets` are as for `finish_accesses`.
void add_checks(llvm::Function& function, const PackedOffsets& offsets, const Unit& unit,
                ScheduledKernel& kernel);

/// Defines `kjit_guard`, with the kernel's parameters, which says whether a thread is to run. If
/// the kernel opens with a test such as `if (i >= n) return`, that may move there. The loop over
/// the threads then needs no masks.
void split_off_guard(llvm::Function& kernel, bool may_split);

/// The simt::Site of an instruction.
llvm::Constant* site_of(const llvm::Instruction& instruction, const Unit& unit);

}  // namespace kjit::ptx
