#pragma once

// The natives through which checks, and code that waits, reach the CPU's scheduler. Their bodies
// are in cpu/harness/scheduled.hpp. The dialect and translated PTX share them.

#include "compiler/artifact/convention/simt.hpp"
#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// `(value, origin)` gives the value, which is an address in the array of that simt::Origin.
inline constexpr const char* origin_native = "kjit_origin";
/// `(pointer, bytes, alignment, flags, site)` stands before an access, until `finish_accesses`.
inline constexpr const char* access_mark = "kjit_access_mark";
enum AccessOperand : std::uint8_t {
  access_pointer,
  access_bytes,
  access_alignment,
  access_flags,
  access_site
};
/// `(site, detail, bit)` is a barrier for the whole block.
inline constexpr const char* barrier_native = "kjit_block_barrier";
/// `(site)` stands before a barrier of the dialect.
inline constexpr const char* barrier_site_native = "kjit_barrier_site";
/// `(wait, detail, mask, site)`
inline constexpr const char* wait_native = "kjit_wait";
/// `(value, lane, segment, mask, mode, site, taint)`
inline constexpr const char* shuffle_native = "kjit_shuffle";
/// `(is_for_block)`
inline constexpr const char* fence_native = "kjit_fence";
/// `(pointer)`
inline constexpr const char* acquire_native = "kjit_acquire";
/// `(address)`
inline constexpr const char* is_local_native = "kjit_is_local";
/// For a debugger: `()` is a place to stop, and `(pointer)` keeps a variable in memory.
inline constexpr const char* line_native = "kjit_line";
inline constexpr const char* keep_native = "kjit_keep";

/// Calls a function that only computes its result.
CallInst* call_pure(Builder& builder, StringRef name, Type* result, ArrayRef<Value*> arguments);

/// One constant for each text.
Constant* site_constant(Module& module, StringRef text);

void mark_access(Builder& builder, Value* pointer, Value* bytes, unsigned alignment, unsigned flags,
                 Value* site);
void mark_barrier(Builder& builder, Value* site, unsigned detail);

/// Ends the block: the thread reports to the scheduler, and returns.
void fail_in_scheduler(Builder& builder, simt::Failure failure, Value* site,
                       ArrayRef<Value*> values);

/// Gives a builder in a new, seldom run block that comes before `place` if `condition` holds. That
/// block is left for the caller to end.
void branch_off(Builder& builder, Value* condition, Instruction& place);

/// Entry `number` of the texts, counting from 1, through a table that holds no address.
Value* text_numbered(Builder& builder, ArrayRef<std::string> texts, Value* number);

}  // namespace kjit::ir
