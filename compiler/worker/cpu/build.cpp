#include "compiler/worker/cpu/build.hpp"

#include <fmt/core.h>

#include <map>

#include "compiler/artifact/convention/convention.hpp"
#include "compiler/artifact/convention/launch_geometry.hpp"
#include "compiler/worker/cpu/harness.hpp"
#include "compiler/worker/ir/shared_memory.hpp"
#include "compiler/worker/ir/traps.hpp"
#include "compiler/worker/ir/uniformity.hpp"
#include "compiler/worker/ir/variant.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

/// Of the Thread in harness/dialect.hpp, which checks it.
constexpr unsigned common_state_bytes = 128;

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

/// Gives each size of value an array of its own, so that no thread's place overlaps another's.
/// Returns the bytes of all.
std::uint64_t place_scratch(llvm::Function& thread, std::uint64_t threads) {
  std::map<std::uint64_t, std::uint64_t> offsets;
  std::uint64_t end = 0;
  ir::replace_calls(thread, "kjit_scratch", [&](ir::Builder& builder, llvm::CallInst& call) {
    const auto size = llvm::cast<llvm::ConstantInt>(call.getArgOperand(0))->getZExtValue();
    const auto [place, is_new] = offsets.try_emplace(size, end);
    if (is_new) end = llvm::alignTo(end + (size * threads), DType::max_alignment);
    return ir::at_offset(builder, ir::call_named(builder, "kjit_all_scratch", builder.getPtrTy()),
                         place->second);
  });
  return end;
}

ScheduledKernel hand_to_scheduler(ir::VariantIr& variant, const ParameterLayout& layout,
                                  const ir::SharedLayout& shared, std::uint64_t scratch_bytes) {
  llvm::Function& thread = variant.thread();
  const auto threads = static_cast<simt::Word>(variant.entry.traits.block_threads());
  ScheduledKernel kernel{
      {.flags = simt::KernelFacts::is_dialect |
                (variant.wanted->checks_races ? simt::KernelFacts::checks_races : 0UL),
       .shared_end = simt::shared_start + shared.bytes,
       .frame_bytes = scratch_bytes,
       .required_threads = {variant.entry.traits.block.empty() ? 0 : threads}}};
  for (const auto& [name, offset, bytes] : shared.variables)
    kernel.variables.push_back({name, simt::shared_start + offset, bytes, true});
  llvm::Constant* nowhere = ir::site_constant(*variant.module, "");
  bool waits = variant.module->getFunction("kjit_group_barrier") != nullptr;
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
  const bool has_tables = calls("kjit_tables");
  const ir::SharedLayout shared =
      ir::lay_out_shared_memory(variant.thread(), has_tables ? cpu_table_bytes : 0);
  const auto threads = static_cast<unsigned>(traits.block_threads());
  const std::uint64_t scratch_bytes = place_scratch(variant.thread(), threads);
  const bool has_barriers = calls("kjit_barrier") || calls("kjit_group_barrier");
  const bool can_stop = calls(ir::trap_native) || calls("kjit_stop");
  if (wanted.checks_races || wanted.is_for_debugger)
    code.scheduled = hand_to_scheduler(variant, layout, shared, scratch_bytes);
  if (!code.scheduled && has_barriers)
    code.block = {threads, common_state_bytes, !calls("kjit_group_barrier"), has_tables, can_stop};
  code.macros = fmt::format(
      "#define NAME {}\n#define BYTES {}\n#define ALIGNMENT {}\n#define RANK {}\n#define "
      "HAS_BARRIERS {:d}\n"
      "#define HAS_TRAPS {:d}\n#define CAN_STOP {:d}\n#define SCHEDULED {:d}\n"
      "#define SHARED_BYTES {}\n#define SHARED_ALIGNMENT {}\n#define COMMON_STATE_BYTES {}\n",
      string_literal(entry.signature.name), layout.size, std::max(layout.alignment, alignof(void*)),
      LaunchGeometry(traits).rank(), has_barriers, calls(ir::trap_native), can_stop,
      code.scheduled.has_value(), shared.bytes, shared.alignment.value(), common_state_bytes);
  if (entry.variant == Variant::reducing)
    code.macros += fmt::format("#define PARTIAL_BYTES {}\n", variant.partial_bytes);
  if (!traits.block.empty()) {
    code.macros += fmt::format(
        "#define SCRATCH_BYTES {}\n#define HAS_GROUPS {:d}\n#define HAS_LEADER {:d}\n"
        "#define SIZE {}\n#define BLOCK",
        scratch_bytes, calls("kjit_group_barrier"),
        traits.block.size() == 1 &&
            llvm::any_of(instructions(variant.thread()), ir::tests_for_leader),
        threads);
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
