#include "compiler/worker/ir/ir.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "support/fail.hpp"

namespace kjit::ir {

StringRef callee_name(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  return callee != nullptr ? callee->getName() : "";
}

bool is_ordered_atomic(const Instruction& each) {
  AtomicOrdering order = AtomicOrdering::NotAtomic;
  if (const auto* load = dyn_cast<LoadInst>(&each)) order = load->getOrdering();
  if (const auto* store = dyn_cast<StoreInst>(&each)) order = store->getOrdering();
  if (const auto* change = dyn_cast<AtomicRMWInst>(&each)) order = change->getOrdering();
  if (const auto* exchange = dyn_cast<AtomicCmpXchgInst>(&each))
    order = exchange->getMergedOrdering();
  return isStrongerThanMonotonic(order);
}

void replace(Instruction* old, Value* value) {
  if (!old->use_empty()) old->replaceAllUsesWith(value);
  if (isa_and_nonnull<Instruction>(value) && !value->hasName()) value->takeName(old);
  old->eraseFromParent();
}

void replace_calls(Function& function, StringRef name,
                   function_ref<Value*(Builder&, CallInst&)> make) {
  for (CallInst* call : all_in<CallInst>(function)) {
    if (callee_name(call) != name) continue;
    Builder builder(call);
    replace(call, make(builder, *call));
  }
}

CallInst* call_named(Builder& builder, StringRef name, Type* result, ArrayRef<Value*> arguments) {
  SmallVector<Type*> types;
  for (const Value* each : arguments) types.push_back(each->getType());
  return builder.CreateCall(builder.GetInsertBlock()->getModule()->getOrInsertFunction(
                                name, FunctionType::get(result, types, false)),
                            arguments);
}

void inline_call(CallInst& call) {
  InlineFunctionInfo unused;
  const InlineResult result = InlineFunction(call, unused, false, nullptr, false);
  if (!result.isSuccess()) fail<CompileError>("cannot inline: {}", result.getFailureReason());
}

void inline_calls(Function& function, StringRef name) {
  for (CallInst* call : all_in<CallInst>(function)) {
    if (callee_name(call) == name) inline_call(*call);
  }
}

Function* begin_wrapper(Function& inner, std::size_t arity, Builder& builder) {
  const std::vector<Type*> pointers(arity, builder.getPtrTy());
  Function* wrapper = Function::Create(FunctionType::get(builder.getVoidTy(), pointers, false),
                                       Function::ExternalLinkage, "", inner.getParent());
  builder.SetInsertPoint(BasicBlock::Create(inner.getContext(), "", wrapper));
  builder.SetCurrentDebugLocation({});
  if (const DISubprogram* scope = inner.getSubprogram()) {
    DISubprogram* own = MDNode::replaceWithDistinct(scope->clone());
    wrapper->setSubprogram(own);
    builder.SetCurrentDebugLocation(DILocation::get(inner.getContext(), own->getLine(), 0, own));
  }
  return wrapper;
}

Function* begin_replacement(Function& inner, Builder& builder) {
  Function* wrapper = begin_wrapper(inner, inner.arg_size(), builder);
  wrapper->setAttributes(inner.getAttributes());
  for (Argument& each : inner.args()) wrapper->getArg(each.getArgNo())->setName(each.getName());
  return wrapper;
}

void finish_replacement(Function& wrapper, Function& inner) {
  wrapper.takeName(&inner);
  inner.eraseFromParent();
}

void emit_if(Builder& builder, Value* condition, function_ref<void()> body,
             function_ref<void()> otherwise) {
  Instruction* next = &*builder.GetInsertPoint();
  Instruction* if_true = nullptr;
  Instruction* if_false = nullptr;
  SplitBlockAndInsertIfThenElse(condition, next, &if_true, &if_false);
  builder.SetInsertPoint(if_true);
  body();
  builder.SetInsertPoint(if_false);
  if (otherwise) otherwise();
  builder.SetInsertPoint(next);
}

void emit_loop(Builder& builder, Value* first, Value* end, Value* step,
               function_ref<void(Value*)> body) {
  LLVMContext& context = builder.getContext();
  Instruction* next = &*builder.GetInsertPoint();
  BasicBlock* before = next->getParent();
  BasicBlock* head = before->splitBasicBlock(next);
  BasicBlock* inside = head->splitBasicBlock(next);
  BasicBlock* after = inside->splitBasicBlock(next);
  head->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(head);
  PHINode* index = builder.CreatePHI(first->getType(), 2);
  builder.CreateCondBr(builder.CreateICmpSLT(index, end), inside, after);

  Instruction* again = inside->getTerminator();
  again->setSuccessor(0, head);
  MDNode* properties = MDNode::getDistinct(
      context, {nullptr, MDNode::get(context, MDString::get(context, "llvm.loop.unroll.disable"))});
  properties->replaceOperandWith(0, properties);
  again->setMetadata(LLVMContext::MD_loop, properties);
  builder.SetInsertPoint(again);
  body(index);
  builder.SetInsertPoint(again);
  index->addIncoming(first, before);
  index->addIncoming(builder.CreateNSWAdd(index, step), again->getParent());
  builder.SetInsertPoint(next);
}

Type* bytes_type(LLVMContext& context, std::uint64_t count) {
  return ArrayType::get(Type::getInt8Ty(context), count);
}

Value* at_offset(Builder& builder, Value* pointer, std::uint64_t bytes) {
  if (bytes == 0) return pointer;
  return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), pointer, bytes);
}

AllocaInst* make_local(Function& function, std::uint64_t bytes, Align alignment) {
  Builder builder(&function.getEntryBlock(), function.getEntryBlock().begin());
  AllocaInst* local = builder.CreateAlloca(bytes_type(function.getContext(), bytes));
  local->setAlignment(alignment);
  return local;
}

std::uint64_t size_of(const Module& module, Type* type) {
  return module.getDataLayout().getTypeAllocSize(type).getFixedValue();
}

void expand_constant_expressions(Function& function) {
  for (std::vector<Instruction*> rest = all_in(function); !rest.empty();) {
    Instruction* user = rest.back();
    rest.pop_back();
    for (Use& use : user->operands()) {
      const auto* expression = dyn_cast<ConstantExpr>(use.get());
      if (expression == nullptr) continue;
      Instruction* made = rest.emplace_back(expression->getAsInstruction());
      made->setDebugLoc(user->getDebugLoc());
      if (auto* phi = dyn_cast<PHINode>(user)) {
        BasicBlock* from = phi->getIncomingBlock(use);
        made->insertBefore(from->getTerminator());
        phi->setIncomingValueForBlock(from, made);
      } else {
        made->insertBefore(user);
        use.set(made);
      }
    }
  }
}

void drop_unused(Function& root) {
  const auto drop_from = [&](auto objects) {
    bool has_dropped = false;
    for (GlobalObject& each : make_early_inc_range(objects)) {
      each.removeDeadConstantUsers();
      if (&each == &root || !each.use_empty()) continue;
      each.eraseFromParent();
      has_dropped = true;
    }
    return has_dropped;
  };
  while (drop_from(root.getParent()->functions()) || drop_from(root.getParent()->globals())) {
  }
}

}  // namespace kjit::ir
