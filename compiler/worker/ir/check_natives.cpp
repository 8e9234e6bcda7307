#include "compiler/worker/ir/check_natives.hpp"

#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace kjit::ir {

CallInst* call_pure(Builder& builder, StringRef name, Type* result, ArrayRef<Value*> arguments) {
  CallInst* call = call_named(builder, name, result, arguments);
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::WillReturn);
  return call;
}

Constant* site_constant(Module& module, StringRef text) {
  const std::string name = "site." + std::to_string(xxh3_64bits(text));
  if (GlobalVariable* known = module.getNamedGlobal(name)) return known;
  return Builder(module.getContext()).CreateGlobalString(text, name, 0, &module);
}

void mark_access(Builder& builder, Value* pointer, Value* bytes, unsigned alignment, unsigned flags,
                 Value* site) {
  call_named(builder, access_mark, builder.getVoidTy(),
             {pointer, builder.CreateZExt(bytes, builder.getInt64Ty()), builder.getInt32(alignment),
              builder.getInt32(flags), site});
}

void mark_barrier(Builder& builder, Value* site, unsigned detail) {
  call_named(builder, barrier_native, builder.getVoidTy(),
             {site, builder.getInt32(detail), builder.getInt64(0)})
      ->setConvergent();
}

void fail_in_scheduler(Builder& builder, simt::Failure failure, Value* site,
                       ArrayRef<Value*> values) {
  SmallVector<Value*> arguments = {builder.getInt32(static_cast<unsigned>(failure)), site};
  for (Value* value : values)
    arguments.push_back(builder.CreateBitOrPointerCast(value, builder.getInt64Ty()));
  arguments.resize(7, builder.getInt64(0));
  call_named(builder, "kjit_fail", builder.getVoidTy(), arguments);
  builder.CreateRetVoid();
}

void branch_off(Builder& builder, Value* condition, Instruction& place) {
  Instruction* end = SplitBlockAndInsertIfThen(
      condition, &place, true, MDBuilder(place.getContext()).createUnlikelyBranchWeights());
  builder.SetInsertPoint(end->getParent());
  builder.SetCurrentDebugLocation(place.getDebugLoc());
  end->eraseFromParent();
}

Value* text_numbered(Builder& builder, ArrayRef<std::string> texts, Value* number) {
  std::string all;
  StringMap<std::uint32_t> known;
  std::vector<std::uint32_t> starts = {0};
  for (const std::string& text : texts) {
    const auto [place, is_new] = known.try_emplace(text, all.size());
    if (is_new) all += text + '\0';
    starts.push_back(place->second);
  }
  Constant* list = ConstantDataArray::get(builder.getContext(), starts);
  auto* table = new GlobalVariable(*builder.GetInsertBlock()->getModule(), list->getType(), true,
                                   GlobalValue::PrivateLinkage, list);
  table->setAlignment(Align(4));
  Type* entry = builder.getInt32Ty();
  Value* start = builder.CreateLoad(
      entry, builder.CreateGEP(entry, table, builder.CreateZExt(number, builder.getInt64Ty())));
  return builder.CreatePtrAdd(builder.CreateGlobalString(all),
                              builder.CreateZExt(start, builder.getInt64Ty()));
}

}  // namespace kjit::ir
