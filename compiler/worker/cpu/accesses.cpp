#include "compiler/worker/cpu/accesses.hpp"

#include <fmt/core.h>
#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>

namespace kjit {
namespace {

using llvm::BasicBlock;
using llvm::CallInst;
using llvm::Instruction;
using llvm::Value;

llvm::GlobalVariable* private_constant(llvm::Module& module, llvm::Constant* value) {
  return new llvm::GlobalVariable(module, value->getType(), true, llvm::GlobalValue::PrivateLinkage,
                                  value);
}

void export_constant(llvm::Module& module, const std::string& name,
                     llvm::ArrayRef<llvm::Constant*> fields) {
  llvm::Constant* value = llvm::ConstantStruct::getAnon(module.getContext(), fields);
  module.insertGlobalVariable(new llvm::GlobalVariable(
      value->getType(), true, llvm::GlobalValue::ExternalLinkage, value, name));
}

unsigned number_in(const CallInst& call, unsigned operand) {
  return static_cast<unsigned>(
      llvm::cast<llvm::ConstantInt>(call.getArgOperand(operand))->getZExtValue());
}

simt::Slots slots_of(const Value* pointer, const PackedOffsets& offsets,
                     const llvm::DataLayout& layout) {
  llvm::SmallVector<const Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
  simt::Slots slots = objects.empty() ? simt::other_slots : 0;
  for (const Value* object : objects) {
    while (llvm::isa<llvm::IntToPtrInst>(object) || ir::callee_name(object) == ir::origin_native)
      object = llvm::cast<Instruction>(object)->getOperand(0);
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(object);
    std::int64_t offset = 0;
    const auto base = offsets.find(load != nullptr ? llvm::GetPointerBaseWithConstantOffset(
                                                         load->getPointerOperand(), offset, layout)
                                                   : nullptr);
    offset = base != offsets.end() ? offset + base->second : -1;
    const bool is_slot = offset >= 0 && offset % 8 == 0 && offset / 8 < 63;
    slots |= is_slot ? simt::Slots{1} << (offset / 8) : simt::other_slots;
  }
  return slots;
}

/// A loop around a compare-and-swap starts from a plain read, which is only a guess.
void excuse_first_guesses(llvm::Function& function) {
  llvm::SmallVector<Value*> rest;
  for (llvm::AtomicCmpXchgInst* exchange : ir::all_in<llvm::AtomicCmpXchgInst>(function))
    rest.push_back(exchange->getCompareOperand());
  for (llvm::SmallPtrSet<Value*, 8> seen; !rest.empty();) {
    auto* each = llvm::dyn_cast<Instruction>(rest.pop_back_val());
    if (each == nullptr || !seen.insert(each).second) continue;
    if (llvm::isa<llvm::PHINode, llvm::CastInst, llvm::FreezeInst>(each))
      llvm::append_range(rest, each->operand_values());
    if (CallInst* mark = llvm::isa<llvm::LoadInst>(each) ? mark_before(*each) : nullptr) {
      mark->setArgOperand(ir::access_flags,
                          ir::Builder(mark).getInt32(number_in(*mark, ir::access_flags) |
                                                     simt::MemoryAccess::atomic));
    }
  }
}

/// The blocks that can be reached from `start` by at least one step of `next`.
template <class Next>
llvm::DenseSet<const BasicBlock*> reached_from(const BasicBlock* start, Next next) {
  llvm::DenseSet<const BasicBlock*> reached;
  for (llvm::SmallVector<const BasicBlock*> rest = {start}; !rest.empty();) {
    for (const BasicBlock* each : next(rest.pop_back_val())) {
      if (reached.insert(each).second) rest.push_back(each);
    }
  }
  return reached;
}

/// Gives the first barriers a bit each. The result has, for a block, the bits of those that can
/// only come before it. A block that merges values gets none, as the compiler may have made it of
/// the kernel's end and that of an early return.
llvm::DenseMap<const BasicBlock*, std::uint64_t> number_barriers(llvm::Function& function) {
  llvm::DenseMap<const BasicBlock*, std::uint64_t> earlier;
  std::uint64_t bit = 1;
  for (CallInst* call : ir::all_in<CallInst>(function)) {
    if (ir::callee_name(call) != ir::barrier_native || bit == 0) continue;
    call->setArgOperand(2, ir::Builder(call).getInt64(bit));
    const auto before =
        reached_from(call->getParent(), [](auto block) { return llvm::predecessors(block); });
    for (const BasicBlock* block :
         reached_from(call->getParent(), [](auto each) { return llvm::successors(each); })) {
      if (!before.contains(block) && block->phis().empty()) earlier[block] |= bit;
    }
    bit <<= 1;
  }
  return earlier;
}

}  // namespace

CallInst* mark_before(const Instruction& access) {
  for (const Instruction* each = access.getPrevNode(); each != nullptr;
       each = each->getPrevNode()) {
    if (ir::callee_name(each) == ir::access_mark)
      return const_cast<CallInst*>(llvm::cast<CallInst>(each));
    if (each->mayReadOrWriteMemory()) break;
  }
  return nullptr;
}

void finish_accesses(llvm::Function& function, const PackedOffsets& offsets,
                     ScheduledKernel& kernel, llvm::function_ref<Value*(Value*)> origin_of) {
  excuse_first_guesses(function);
  const auto earlier_barriers = function.hasFnAttribute(llvm::Attribute::NoInline)
                                    ? llvm::DenseMap<const BasicBlock*, std::uint64_t>()
                                    : number_barriers(function);
  ir::replace_calls(function, ir::access_mark, [&](ir::Builder& builder, CallInst& mark) {
    auto* site = llvm::cast<llvm::Constant>(mark.getArgOperand(ir::access_site));
    const auto number =
        static_cast<unsigned>(llvm::find(kernel.sites, site) - kernel.sites.begin());
    if (number == kernel.sites.size()) kernel.sites.push_back(site);
    Value* pointer = mark.getArgOperand(ir::access_pointer);
    const unsigned flags = number_in(mark, ir::access_flags);
    const simt::Slots slots = slots_of(pointer, offsets, function.getDataLayout());
    if ((flags & (simt::MemoryAccess::writes | simt::MemoryAccess::shared)) ==
        simt::MemoryAccess::writes)
      kernel.facts.written_slots |= slots;
    llvm::Constant* access = llvm::ConstantStruct::getAnon(
        {builder.getInt64(earlier_barriers.lookup(mark.getParent())), builder.getInt64(slots),
         builder.getInt32(number), builder.getInt32(flags),
         builder.getInt32(number_in(mark, ir::access_alignment))});
    ++kernel.accesses;
    return ir::call_named(builder, "kjit_access", builder.getVoidTy(),
                          {pointer, mark.getArgOperand(ir::access_bytes),
                           private_constant(*function.getParent(), access), origin_of(pointer)});
  });
}

bool add_polls(llvm::Function& function, bool is_called,
               llvm::function_ref<bool(const Instruction&)> may_poll,
               llvm::function_ref<Value*(const Instruction&)> site_of) {
  std::vector<Instruction*> polls;
  for (auto blocks = llvm::scc_begin(&function); !blocks.isAtEnd(); ++blocks) {
    if (!is_called && !blocks.hasCycle()) continue;
    for (BasicBlock* block : *blocks) {
      for (Instruction& each : *block) {
        if (may_poll(each) && (!each.use_empty() || llvm::isa<llvm::FenceInst>(each)))
          polls.push_back(&each);
      }
    }
  }
  for (Instruction* poll : polls) {
    ir::Builder builder(poll->getNextNode());
    Value* seen = builder.getInt64(0);
    if (!llvm::isa<llvm::FenceInst>(poll)) {
      Value* value =
          llvm::isa<llvm::AtomicCmpXchgInst>(poll) ? builder.CreateExtractValue(poll, 0) : poll;
      const std::uint64_t bits = function.getDataLayout().getTypeSizeInBits(value->getType());
      value = builder.CreateBitOrPointerCast(value, builder.getIntNTy(static_cast<unsigned>(bits)));
      seen = builder.CreateAdd(builder.CreateMul(builder.CreateZExtOrTrunc(value, seen->getType()),
                                                 builder.getInt64(0x9e37'79b9'7f4a'7c15)),
                               builder.CreatePtrToInt(poll->getOperand(0), seen->getType()));
    }
    ir::call_named(builder, "kjit_poll", builder.getVoidTy(), {seen, site_of(*poll)});
  }
  return !polls.empty();
}

std::string ScheduledKernel::macros() const {
  return fmt::format(
      "#define ON_FIBERS {:d}\n#define CHECKS_BOUNDS {:d}\n#define CHECKS_RACES {:d}\n#define "
      "HAS_MANY_ACCESSES {:d}\n",
      facts.mode == simt::KernelFacts::fibers,
      (facts.flags & simt::KernelFacts::checks_bounds) != 0,
      (facts.flags & simt::KernelFacts::checks_races) != 0, accesses > 64);
}

void ScheduledKernel::define_tables_in(llvm::Module& module) const {
  export_constant(module, sites_name, sites);
  ir::Builder builder(module.getContext());
  std::vector<llvm::Constant*> rows;
  for (const NamedVariable& each : variables) {
    rows.insert(rows.end(),
                {ir::site_constant(module, each.name), builder.getInt64(each.offset),
                 builder.getInt64(each.bytes), builder.getInt64(each.is_shared ? 1 : 0)});
  }
  export_constant(module, variables_name, rows);
}

void ScheduledKernel::define_in(llvm::Module& module, const std::string& entry) const {
  ir::Builder builder(module.getContext());
  std::vector<llvm::Constant*> fields = {module.getFunction(entry)};
  for (const simt::Word word :
       {simt::Word{facts.mode}, facts.flags, facts.shared_end, facts.frame_bytes,
        facts.most_threads, facts.required_threads[0], facts.required_threads[1],
        facts.required_threads[2], facts.written_slots})
    fields.push_back(builder.getInt64(word));
  fields.insert(fields.end(),
                {module.getNamedGlobal(sites_name), module.getNamedGlobal(variables_name),
                 builder.getInt64(variables.size())});
  export_constant(module, entry + simt::kernel_suffix, fields);
}

}  // namespace kjit
