#include "compiler/worker/adjoint/prepare.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/worker/ir/lowering.hpp"
#include "compiler/worker/ir/maths.hpp"
#include "compiler/worker/ir/natives.hpp"

namespace kjit::adjoint {
namespace {

void split_into_words(MemIntrinsic& call) {
  constexpr std::uint64_t most_unrolled = 64;
  Builder builder(&call);
  auto* copy = dyn_cast<MemTransferInst>(&call);
  Value* length = builder.CreateZExtOrTrunc(call.getLength(), builder.getInt64Ty());
  Align word = std::min(
      call.getDestAlign().valueOrOne(),
      Align(1U << std::min(computeKnownBits(length, call.getDataLayout()).countMinTrailingZeros(),
                           3U)));
  if (copy != nullptr) word = std::min(word, copy->getSourceAlign().valueOrOne());
  Type* type = builder.getIntNTy(static_cast<unsigned>(word.value() * 8));
  const auto read = [&](Value* index) -> Value* {
    if (copy != nullptr)
      return builder.CreateAlignedLoad(type, builder.CreateGEP(type, copy->getRawSource(), index),
                                       word);
    return builder.CreateMul(
        builder.CreateZExt(call.getArgOperand(1), type),
        ConstantInt::get(type, APInt::getSplat(type->getIntegerBitWidth(), APInt(8, 1))));
  };
  const auto write = [&](Value* index, Value* value) {
    builder.CreateAlignedStore(value, builder.CreateGEP(type, call.getRawDest(), index), word);
  };
  Value* count = builder.CreateLShr(length, Log2(word));
  if (const auto* known = dyn_cast<ConstantInt>(count);
      known != nullptr && known->getZExtValue() <= most_unrolled) {
    SmallVector<Value*> words;
    for (std::uint64_t i = 0; i < known->getZExtValue(); ++i)
      words.push_back(read(builder.getInt64(i)));
    for (std::uint64_t i = 0; i < words.size(); ++i) write(builder.getInt64(i), words[i]);
  } else {
    const DebugLoc line = call.getDebugLoc();
    emit_loop(builder, builder.getInt64(0), count, builder.getInt64(1), [&](Value* index) {
      builder.SetCurrentDebugLocation(line);
      if (isa<MemMoveInst>(call)) {
        index = builder.CreateSelect(builder.CreateICmpULE(call.getRawDest(), copy->getRawSource()),
                                     index, builder.CreateAdd(count, builder.CreateNot(index)));
      }
      write(index, read(index));
    });
  }
  call.eraseFromParent();
}

/// `modf` and its like get a variable of their own for their second result.
void separate_second_result(CallInst& call) {
  Use& target = call.getArgOperandUse(call.arg_size() - 1);
  if (!target->getType()->isPointerTy() || call.getType()->isVoidTy()) return;
  Builder builder(call.getNextNode());
  Type* type = callee_name(&call).starts_with("modf") ? call.getType() : builder.getInt32Ty();
  Value* own = make_local(*call.getFunction(), sizeof(double), Align(alignof(double)));
  builder.CreateStore(builder.CreateLoad(type, own), target.get());
  target.set(own);
}

/// No other thread can change it.
void make_plain_if_local(Instruction& each) {
  const Value* pointer = getLoadStorePointerOperand(&each);
  if (pointer == nullptr || !isa<AllocaInst>(getUnderlyingObject(pointer, 0))) return;
  isa<LoadInst>(each) ? cast<LoadInst>(each).setVolatile(false)
                      : cast<StoreInst>(each).setVolatile(false);
}

void refuse_if_unrepeatable(const Subject& subject, const Instruction& each) {
  const bool is_atomic = each.isAtomic() || each.isVolatile() ||
                         is_real_bound(callee_name(&each)) ||
                         callee_name(&each) == adds_short_native;
  if (!is_atomic || each.use_empty()) return;
  subject.refuse(each,
                 "the result of this atomic or volatile operation is used, and would differ in the "
                 "backward pass; move it to a kernel that writes nothing with a gradient");
}

/// One call of each, where it dominates all.
void hoist_natives(Function& function) {
  std::map<SmallVector<Value*>, CallInst*> first;
  for (CallInst* call : all_in<CallInst>(function)) {
    if (!is_native(callee_name(call)) || !call->doesNotAccessMemory() ||
        !all_of(call->args(), [](const Use& each) { return isa<Constant>(each); }))
      continue;
    const auto [place, is_new] = first.try_emplace(SmallVector<Value*>(call->operands()), call);
    if (is_new) {
      call->moveBefore(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    } else {
      replace(call, place->second);
    }
  }
}

void merge_returns(Function& function) {
  const std::vector<ReturnInst*> returns = all_in<ReturnInst>(function);
  if (returns.empty()) return;
  BasicBlock* end = BasicBlock::Create(function.getContext(), "", &function);
  Builder(end).CreateRetVoid()->setDebugLoc(returns.front()->getDebugLoc());
  for (ReturnInst* each : returns) {
    Builder(each).CreateBr(end);
    each->eraseFromParent();
  }
}

/// A variable that goes up in equal steps follows from the turn, and so need not be saved.
void compute_from_turn(const Loop& loop, PHINode& phi, PHINode& turn) {
  auto* next = dyn_cast<Instruction>(phi.getIncomingValueForBlock(loop.getLoopLatch()));
  if (next == nullptr || next->getNumOperands() != 2 || next->getOperand(0) != &phi ||
      !is_contained<unsigned>({Instruction::Add, Instruction::Sub, Instruction::GetElementPtr},
                              next->getOpcode()))
    return;
  Value* step = next->getOperand(1);
  if (bool has_moved = false; !loop.makeLoopInvariant(step, has_moved)) return;
  Builder builder(loop.getHeader()->getFirstNonPHI());
  if (isa<GetElementPtrInst>(next)) step = builder.CreateSExtOrTrunc(step, turn.getType());
  Instruction* now = next->clone();
  now->dropPoisonGeneratingFlags();
  now->setOperand(0, phi.getIncomingValueForBlock(loop.getLoopPreheader()));
  now->setOperand(1, builder.CreateMul(builder.CreateZExtOrTrunc(&turn, step->getType()), step));
  replace(&phi, builder.Insert(now));
}

PHINode* count_turns(const Loop& loop) {
  Builder builder(&loop.getHeader()->front());
  PHINode* turn = builder.CreatePHI(builder.getInt64Ty(), 2);
  turn->addIncoming(builder.getInt64(0), loop.getLoopPreheader());
  builder.SetInsertPoint(loop.getLoopLatch()->getTerminator());
  turn->addIncoming(builder.CreateNSWAdd(turn, builder.getInt64(1)), loop.getLoopLatch());
  return turn;
}

void count_all_turns(Function& function) {
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    const auto phis = to_vector(make_pointer_range(loop->getHeader()->phis()));
    PHINode* turn = count_turns(*loop);
    for (PHINode* phi : phis) compute_from_turn(*loop, *phi, *turn);
  }
}

}  // namespace

void prepare(const Subject& subject, Simplifier& simplifier) {
  Function& function = *subject.function;
  replace_calls(function, "kjit_block_size", [&](Builder& builder, CallInst&) {
    return builder.getInt32(static_cast<unsigned>(subject.traits->block_threads()));
  });
  replace_calls(function, "printf",
                [](Builder& builder, CallInst&) { return builder.getInt32(0); });
  for (CallInst* call : all_in<CallInst>(function)) {
    const auto* hint = dyn_cast<IntrinsicInst>(call);
    if (is_for_the_cpu(callee_name(call)) ||
        (hint != nullptr && hint->isAssumeLikeIntrinsic() && hint->use_empty()))
      call->eraseFromParent();
  }
  for (Instruction& each : instructions(function)) make_plain_if_local(each);
  simplifier.run(function, "lower-expect,lower-constant-intrinsics");
  simplifier.simplify(function);
  for (MemIntrinsic* call : all_in<MemIntrinsic>(function)) split_into_words(*call);
  simplifier.simplify(function);
  scalarise(function, simplifier);
  for (CallInst* call : all_in<CallInst>(function)) {
    if (is_maths_function(callee_name(call))) separate_second_result(*call);
    // Simplifying can make these anew, as it splits a variable.
    if (auto* copy = dyn_cast<MemIntrinsic>(call)) split_into_words(*copy);
  }
  for (const Instruction& each : instructions(function)) refuse_if_unrepeatable(subject, each);
  hoist_natives(function);
  merge_returns(function);
  simplifier.run(function, "lower-switch,fix-irreducible,loop-simplify");
  count_all_turns(function);
  expand_constant_expressions(function);
}

}  // namespace kjit::adjoint
