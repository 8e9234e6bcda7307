#include "compiler/worker/cpu/build.hpp"

#include <fmt/core.h>

#include "compiler/artifact/convention/convention.hpp"
#include "compiler/worker/cpu/harness.hpp"
#include "compiler/worker/ir/traps.hpp"
#include "compiler/worker/ir/variant.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

/// `kjit_run`, which calls the thread on the packed arguments.
void add_unpacking(ir::VariantIr& variant, const ParameterLayout& layout) {
  ir::Builder builder(variant.module->getContext());
  llvm::Function* run = ir::begin_wrapper(variant.thread(), 1, builder);
  run->setName("kjit_run");
  std::vector<llvm::Value*> leaves;
  leaves.reserve(layout.offsets.size());
  for (const std::uint32_t offset : layout.offsets)
    leaves.push_back(ir::at_offset(builder, run->getArg(0), offset));
  builder.CreateCall(&variant.thread(), leaves);
  builder.CreateRetVoid();
}

struct SharedLayout {
  std::uint64_t bytes = 0;
  llvm::Align alignment{64};
  std::vector<NamedVariable> variables{};
};

/// Makes each shared variable a part of `kjit_shared_memory()`.
SharedLayout place_shared_variables(llvm::Function& thread) {
  llvm::Module& module = *thread.getParent();
  ir::expand_constant_expressions(thread);
  SharedLayout layout;
  for (llvm::GlobalVariable& variable : make_early_inc_range(module.globals())) {
    if (variable.getSection() != ir::shared_section) continue;
    const llvm::Align alignment = module.getDataLayout().getPreferredAlign(&variable);
    const NamedVariable& placed = layout.variables.emplace_back(
        NamedVariable{variable.getName().split('.').first.str(),
                      simt::shared_start + alignTo(layout.bytes, alignment),
                      ir::size_of(module, variable.getValueType()), true});
    layout.alignment = std::max(layout.alignment, alignment);
    layout.bytes = placed.offset - simt::shared_start + placed.bytes;
    ir::Builder builder(module.getContext());
    builder.SetInsertPointPastAllocas(&thread);
    variable.removeDeadConstantUsers();
    variable.replaceAllUsesWith(
        ir::at_offset(builder, ir::call_named(builder, "kjit_shared_memory", builder.getPtrTy()),
                      placed.offset - simt::shared_start));
    variable.eraseFromParent();
  }
  return layout;
}

ScheduledKernel hand_to_scheduler(ir::VariantIr& variant, const ParameterLayout& layout,
                                  const SharedLayout& shared) {
  constexpr simt::Word scratch_bytes = 128;
  llvm::Function& thread = variant.thread();
  const auto threads = static_cast<simt::Word>(variant.entry.traits.block_threads());
  ScheduledKernel kernel{
      {.flags = simt::KernelFacts::is_dialect |
                (variant.wanted->checks_races ? simt::KernelFacts::checks_races : 0UL),
       .shared_end = simt::shared_start + shared.bytes,
       .frame_bytes = threads * scratch_bytes,
       .required_threads = {variant.entry.traits.block.empty() ? 0 : threads}},
      shared.variables};
  llvm::Constant* nowhere = ir::site_constant(*variant.module, "");
  bool waits = false;
  ir::replace_calls(thread, "kjit_barrier", [&](ir::Builder& builder, llvm::CallInst& call) {
    auto* mark = llvm::dyn_cast_or_null<llvm::CallInst>(call.getPrevNode());
    const bool has_site = mark != nullptr && ir::callee_name(mark) == ir::barrier_site_native;
    ir::mark_barrier(builder, has_site ? mark->getArgOperand(0) : nowhere, simt::aligned);
    waits = true;
    return nullptr;
  });
  ir::replace_calls(thread, ir::barrier_site_native,
                    [](ir::Builder&, llvm::CallInst&) { return nullptr; });
  waits |= add_polls(
      thread, false,
      [](const llvm::Instruction& each) {
        return (each.isAtomic() || each.isVolatile()) && !each.getType()->isVoidTy();
      },
      [&](const llvm::Instruction& each) {
        const llvm::CallInst* mark = mark_before(each);
        return mark != nullptr ? mark->getArgOperand(ir::access_site) : nowhere;
      });
  PackedOffsets offsets;
  for (const llvm::Argument& leaf : thread.args()) offsets[&leaf] = layout.offsets[leaf.getArgNo()];
  finish_accesses(thread, offsets, kernel, [](llvm::Value* pointer) {
    return llvm::ConstantInt::get(llvm::Type::getInt32Ty(pointer->getContext()), simt::no_origin);
  });
  kernel.facts.mode = waits ? simt::KernelFacts::fibers : simt::KernelFacts::blocks;
  return kernel;
}

}  // namespace

Artifact build_cpu(const Job& job, SourceFiles& files, std::string& generated) {
  llvm::LLVMContext context;
  ir::Simplifier simplifier;
  const KernelBuild& wanted = job.kernels.at(0);
  ir::VariantIr variant(job, wanted, context, simplifier);
  llvm::raw_string_ostream(generated) << *variant.module;

  const EntryPoint& entry = variant.entry;
  const KernelTraits& traits = entry.traits;
  const ParameterLayout layout =
      layout_parameters(entry.signature, convention_of(entry.abi), entry.variant);
  const auto calls = [&](const char* native) {
    return variant.module->getFunction(native) != nullptr;
  };
  Harnessed code{.harness = "dialect.hpp",
                 .entry = entry.symbol,
                 .has_lines = variant.thread().getSubprogram() != nullptr,
                 .is_for_debugger = wanted.is_for_debugger};
  const SharedLayout shared = place_shared_variables(variant.thread());
  if (wanted.checks_races || wanted.is_for_debugger)
    code.scheduled = hand_to_scheduler(variant, layout, shared);
  if (!code.scheduled && calls("kjit_barrier"))
    code.block_threads = static_cast<unsigned>(traits.block_threads());
  code.macros = fmt::format(
      "#define NAME {}\n#define BYTES {}\n#define ALIGNMENT {}\n#define RANK {}\n#define "
      "HAS_BARRIERS {:d}\n"
      "#define HAS_TRAPS {:d}\n#define CAN_STOP {:d}\n#define SCHEDULED {:d}\n"
      "#define SHARED_BYTES {}\n#define SHARED_ALIGNMENT {}\n",
      string_literal(entry.signature.name), layout.size, std::max(layout.alignment, alignof(void*)),
      traits.widening.width > 0 ? 1 : std::max(traits.launch_rank, 1), calls("kjit_barrier"),
      calls(ir::trap_native), calls(ir::trap_native) || calls("kjit_stop"),
      code.scheduled.has_value(), shared.bytes, shared.alignment.value());
  if (!traits.block.empty()) {
    code.macros += fmt::format("#define SIZE {}\n#define BLOCK", traits.block_threads());
    for (const int size : traits.block) code.macros += fmt::format(" {},", size);
  }
  add_unpacking(variant, layout);
  code.kernel = std::move(variant.module);
  return {.target = job.target,
          .binary = build_shared_object(std::move(code), job, files),
          .entries = {entry},
          .log = variant.note()};
}

}  // namespace kjit
