#include "compiler/worker/ir/natives.hpp"

#include "compiler/worker/ir/check_natives.hpp"
#include "compiler/worker/ir/maths.hpp"
#include "compiler/worker/ir/traps.hpp"

namespace kjit::ir {
namespace {

bool is_pure_native(StringRef name) {
  return is_contained(
      {"kjit_block_id",     "kjit_block_position",  "kjit_block_size",   "kjit_errors",
       "kjit_from_half",    "kjit_is_gpu",          "kjit_kernel_name",  "kjit_launch_extent",
       "kjit_local_id",     "kjit_local_position",  "kjit_scratch",      "kjit_thread_count",
       "kjit_thread_id",    "kjit_thread_position", "kjit_to_bfloat16",  "kjit_to_half",
       "kjit_variables",    "kjit_view_name",       "kjit_wide_threads", "kjit_rsqrt_float",
       "kjit_rsqrt_double", "kjit_partials",        "kjit_phase",        "kjit_kept_tables",
       "kjit_tables",       "kjit_sweeper",         "kjit_sweepers",     "kjit_shared_memory",
       "kjit_attach",       "kjit_detach"},
      name);
}

/// All threads of a block or a warp make the call together, so it must never be duplicated.
bool is_collective_native(StringRef name) {
  return is_contained({"kjit_barrier", "kjit_shuffle_down", "kjit_shuffle_up", "kjit_shuffle_from",
                       "kjit_ballot", "kjit_group_barrier", "kjit_warp_shares"},
                      name);
}

std::optional<MemoryEffects> effects_of(const Function& function) {
  const StringRef name = function.getName();
  if (is_pure_native(name) || name == "kjit_offset") return MemoryEffects::none();
  if (name == "kjit_resolve" || name == "kjit_locate") return MemoryEffects::readOnly();
  // Each call stands for its own line, so that two are never one.
  if (name == "kjit_site" || is_deferred_atomic(name)) return MemoryEffects::inaccessibleMemOnly();
  if (!is_c_function(name) || is_contained({"printf", "strcpy", "strncpy"}, name))
    return std::nullopt;
  if (!is_maths_function(name)) return MemoryEffects::argMemOnly(ModRefInfo::Ref);
  const bool writes =
      any_of(function.args(), [](auto& each) { return each.getType()->isPointerTy(); });
  return writes ? MemoryEffects::argMemOnly() : MemoryEffects::none();
}

}  // namespace

bool is_for_the_cpu(StringRef name) {
  return is_contained(
      {access_mark, acquire_native, barrier_site_native, fence_native, keep_native, line_native},
      name);
}

bool is_native(StringRef name) {
  return is_pure_native(name) || is_collective_native(name) || name == "kjit_site" ||
         name == "kjit_stop" || name == trap_native || is_for_the_cpu(name) ||
         is_deferred_atomic(name);
}

bool is_real_bound(StringRef name) { return name.starts_with("kjit_atomic_bound_"); }

void inline_real_bounds(Function& function) {
  for (CallInst* call : all_in<CallInst>(function)) {
    if (is_real_bound(callee_name(call))) inline_call(*call);
  }
}

bool stays_a_call(StringRef name) {
  return is_real_bound(name) || is_contained({"kjit_locate", "kjit_offset", "kjit_resolve",
                                              "kjit_write_fault", "kjit_spill", "kjit_refill"},
                                             name);
}

void describe_natives(Module& module) {
  for (Function& function : module) {
    const StringRef name = function.getName();
    if (!stays_a_call(name) &&
        !(function.isDeclaration() && (is_native(name) || is_c_function(name))))
      continue;
    function.setAttributes({});
    function.setDoesNotThrow();
    if (name == "kjit_stop") function.setDoesNotReturn();
    // A debugger would stop in only the first copy of an unrolled loop.
    if (name == line_native) function.addFnAttr(Attribute::NoDuplicate);
    if (is_collective_native(name)) function.setConvergent();
    if (const auto effects = effects_of(function)) {
      function.setMemoryEffects(*effects);
      function.setWillReturn();
    }
  }
}

}  // namespace kjit::ir
