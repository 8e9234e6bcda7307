#include "compiler/worker/ir/debugging.hpp"

#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugProgramInstruction.h>

#include "compiler/worker/ir/check_natives.hpp"
#include "compiler/worker/ir/value_names.hpp"

namespace kjit::ir {
namespace {

struct Mirror {
  Value* variable;
  AllocaInst* copy;
  std::uint64_t bytes;
  /// Then any call or store may change it.
  bool has_escaped;
};

void keep_in_memory(Function& function, Value* variable) {
  Builder builder(function.getContext());
  builder.SetInsertPointPastAllocas(&function);
  builder.SetCurrentDebugLocation(
      DILocation::get(function.getContext(), 0, 0, function.getSubprogram()));
  call_named(builder, keep_native, builder.getVoidTy(), {variable});
}

/// A static local, such as a shared array, moves to where the debugger would not look. So it
/// becomes a local reference.
void declare_statics(Function& function) {
  for (GlobalVariable& variable : function.getParent()->globals()) {
    SmallVector<DIGlobalVariableExpression*> descriptions;
    variable.getDebugInfo(descriptions);
    DIGlobalVariable* described = descriptions.empty() ? nullptr : descriptions[0]->getVariable();
    auto* scope =
        described != nullptr ? dyn_cast_or_null<DILocalScope>(described->getScope()) : nullptr;
    if (scope == nullptr || scope->getSubprogram() != function.getSubprogram()) continue;
    AllocaInst* address = make_local(function, sizeof(void*), Align(alignof(void*)));
    Builder builder(function.getContext());
    builder.SetInsertPointPastAllocas(&function);
    DIBuilder info(*function.getParent());
    info.insertDeclare(address,
                       info.createAutoVariable(scope, described->getName(), described->getFile(),
                                               described->getLine(), described->getType()),
                       info.createExpression({dwarf::DW_OP_deref}),
                       DILocation::get(function.getContext(), described->getLine(), 0, scope),
                       builder.CreateStore(&variable, address));
    keep_in_memory(function, address);
  }
}

std::vector<Mirror> make_mirrors(Function& function) {
  constexpr std::uint64_t most_copied_bytes = 512;
  std::vector<Mirror> mirrors;
  for (Instruction* each : all_in(function)) {
    for (DbgVariableRecord& record : filterDbgVars(each->getDbgRecordRange())) {
      Value* variable = record.isDbgDeclare() ? record.getAddress() : nullptr;
      if (!isa_and_nonnull<AllocaInst, Argument>(variable) ||
          record.getExpression()->getNumElements() != 0)
        continue;
      const auto* local = dyn_cast<AllocaInst>(variable);
      if (local != nullptr && !local->isStaticAlloca()) continue;
      const std::uint64_t bytes =
          local != nullptr ? local->getAllocationSize(function.getDataLayout())->getFixedValue()
                           : record.getVariable()->getSizeInBits().value_or(0) / 8;
      if (bytes > most_copied_bytes) {
        keep_in_memory(function, variable);
        continue;
      }
      mirrors.push_back({variable, make_local(function, bytes, Align(16)), bytes,
                         local == nullptr || PointerMayBeCaptured(variable, true, true)});
      record.replaceVariableLocationOp(variable, mirrors.back().copy);
      keep_in_memory(function, mirrors.back().copy);
    }
  }
  return mirrors;
}

/// The instructions of one line within one block.
class LineRun {
 public:
  explicit LineRun(bool is_first) : writes_elsewhere_(is_first) {}

  void add(const Instruction& each) {
    if (!each.mayWriteToMemory()) return;
    const Value* pointer = getLoadStorePointerOperand(&each);
    const Value* object = pointer != nullptr ? getUnderlyingObject(pointer, 0) : nullptr;
    if (isa<CallInst>(each)) {
      for (const Value* operand : each.operands()) written_.insert(getUnderlyingObject(operand, 0));
    }
    written_.insert(object);
    writes_elsewhere_ |= !isa_and_nonnull<AllocaInst>(object);
  }

  void end(const std::vector<Mirror>& mirrors, Instruction& next, const DebugLoc& line) const {
    Builder builder(&next);
    builder.SetCurrentDebugLocation(line);
    for (const Mirror& mirror : mirrors) {
      if (written_.contains(mirror.variable) || (writes_elsewhere_ && mirror.has_escaped))
        builder.CreateMemCpy(mirror.copy, Align(1), mirror.variable, Align(1), mirror.bytes);
    }
  }

 private:
  SmallPtrSet<const Value*, 8> written_;
  bool writes_elsewhere_;
};

}  // namespace

void keep_for_debugger(Function& function) {
  if (!is_users(function)) {
    for (Instruction& each : instructions(function)) each.dropDbgRecords();
    return;
  }
  const std::vector<Mirror> mirrors = make_mirrors(function);
  declare_statics(function);
  const DebugLoc no_line = DILocation::get(function.getContext(), 0, 0, function.getSubprogram());
  for (BasicBlock& block : function) {
    LineRun run(block.isEntryBlock());
    unsigned line = 0;
    for (Instruction* each : to_vector(make_pointer_range(block))) {
      if (isa<PHINode>(each)) continue;
      const unsigned own = each->getDebugLoc() ? each->getDebugLoc().getLine() : 0;
      const bool starts_line = own != 0 && own != line && !isa<UnreachableInst>(each);
      if (starts_line || (each->isTerminator() && !isa<UnreachableInst>(each)))
        std::exchange(run, LineRun(false)).end(mirrors, *each, no_line);
      if (starts_line) {
        Builder builder(each);
        call_named(builder, line_native, builder.getVoidTy());
        line = own;
      }
      run.add(*each);
    }
  }
}

}  // namespace kjit::ir
