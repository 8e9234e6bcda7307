#include "compiler/worker/ir/lowering.hpp"

#include "compiler/worker/ir/checks.hpp"
#include "compiler/worker/ir/natives.hpp"
#include "compiler/worker/ir/operation.hpp"
#include "compiler/worker/ir/usage.hpp"
#include "compiler/worker/print/calls.hpp"

namespace kjit::ir {

KernelIr lower_kernel(Function& thread, const LoweredKernel& kernel, const Lowering& lowering) {
  Simplifier& simplifier = *lowering.simplifier;
  if (lowering.checks.any()) inline_real_bounds(thread);
  if (lowering.checks.races) note_updates(thread);
  if (lowering.checks.bounds) check_objects(thread);
  if (lowering.checks.nan) check_nans(thread, lowering);
  const std::unique_ptr<Module> module = extract(thread);
  replace_calls(thread, "kjit_block_size", [&](Builder& builder, CallInst&) {
    return builder.getInt32(static_cast<unsigned>(kernel.traits.block_threads()));
  });
  replace_calls(thread, "kjit_site", [&](Builder& builder, CallInst& call) {
    return builder.CreateGlobalString(lowering.describe_site(users_place(call)));
  });
  simplifier.run(thread, "lower-expect,lower-constant-intrinsics");
  simplifier.simplify(thread);
  rewrite_printf(thread);
  localise_address_tables(thread);
  place_variables(thread, lowering);
  scalarise(thread, simplifier);
  refuse_leftovers(thread);
  refuse_large_locals(thread);
  std::vector<ArrayUse> usage = find_usage(thread, leaves_of(kernel.signature.parameters));
  if (lowering.checks.races) mark_shared_accesses(thread, lowering);

  KernelIr made{.warnings = find_warnings(thread, simplifier),
                .gpu_refusal = print::find_unprintable(thread),
                .usage = std::move(usage)};
  made.text = canonical_text(thread, lowering.keeps_lines);
  made.can_fail = module->getFunction("kjit_errors") != nullptr;
  made.has_unused_atomics = any_of(instructions(thread), [](const Instruction& each) {
    return Operation::of(each).has_value();
  });
  return made;
}

}  // namespace kjit::ir
