#include "compiler/worker/cpu/threads.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>

namespace kjit {
namespace {

using namespace llvm;

class ThreadLowering {
 public:
  explicit ThreadLowering(Module& module)
      : module_(&module), main_(module.getFunction(thread_main)), builder_(module.getContext()) {}

  void run() {
    for (CallInst* call : calls_of("kjit_self")) replace(call, main_->getArg(0));
    unsigned site = 0;
    for (CallInst* call : calls_of("kjit_barrier_site")) replace(call, builder_.getInt32(++site));
    for (CallInst* call : calls_of("kjit_leave")) {
      BasicBlock* block = call->getParent();
      block->splitBasicBlock(call);
      block->getTerminator()->eraseFromParent();
      ReturnInst::Create(module_->getContext(), block);
      call->eraseFromParent();
    }
    move_shared_variables();
    const std::vector<CallInst*> suspensions = calls_of("kjit_suspend");
    if (suspensions.empty()) {
      main_->addFnAttr(Attribute::AlwaysInline);
    } else {
      make_coroutine(suspensions);
    }
  }

 private:
  static void replace(CallInst* call, Value* value) {
    call->replaceAllUsesWith(value);
    call->eraseFromParent();
  }

  std::vector<CallInst*> calls_of(const char* name) const {
    std::vector<CallInst*> calls;
    if (Function* function = module_->getFunction(name)) {
      for (User* user : function->users()) calls.push_back(cast<CallInst>(user));
    }
    return calls;
  }

  void move_shared_variables() {
    const DataLayout& layout = module_->getDataLayout();
    std::uint64_t size = 0;
    Align strictest(64);
    for (GlobalVariable& variable : make_early_inc_range(module_->globals())) {
      if (variable.getSection() != "kjit_shared") continue;
      convertUsersOfConstantsToInstructions({&variable});
      variable.removeDeadConstantUsers();
      const Align alignment = layout.getPreferredAlign(&variable);
      strictest = std::max(strictest, alignment);
      size = alignTo(size, alignment);
      builder_.SetInsertPointPastAllocas(main_);
      variable.replaceAllUsesWith(
          builder_.CreateConstInBoundsGEP1_64(builder_.getInt8Ty(), main_->getArg(1), size));
      size += layout.getTypeAllocSize(variable.getValueType());
      variable.eraseFromParent();
    }
    for (CallInst* call : calls_of("kjit_shared_storage")) {
      builder_.SetInsertPointPastAllocas(call->getFunction());
      AllocaInst* storage = builder_.CreateAlloca(ArrayType::get(builder_.getInt8Ty(), size));
      storage->setAlignment(strictest);
      replace(call, storage);
    }
  }

  void make_coroutine(const std::vector<CallInst*>& suspensions) {
    LLVMContext& context = module_->getContext();
    std::vector<ReturnInst*> returns;
    for (BasicBlock& block : *main_) {
      if (auto* end = dyn_cast<ReturnInst>(block.getTerminator())) returns.push_back(end);
    }
    BasicBlock* entry = &main_->getEntryBlock();
    BasicBlock* body = entry->splitBasicBlock(entry->getFirstNonPHIOrDbgOrAlloca());
    entry->getTerminator()->eraseFromParent();
    BasicBlock* no_room = BasicBlock::Create(context, "", main_);
    BasicBlock* leave = BasicBlock::Create(context, "", main_);
    ReturnInst::Create(context, no_room);

    builder_.SetInsertPoint(entry);
    DISubprogram* scope = main_->getSubprogram();
    builder_.SetCurrentDebugLocation(scope != nullptr ? DILocation::get(context, 0, 0, scope)
                                                      : nullptr);
    Value* null = ConstantPointerNull::get(builder_.getPtrTy());
    Value* none = ConstantTokenNone::get(context);
    Value* promise =
        builder_.CreateAlloca(builder_.getInt8Ty());  // LLVM's debug information needs one.
    Value* id = builder_.CreateIntrinsic(Intrinsic::coro_id, {},
                                         {builder_.getInt32(0), promise, null, null});
    Value* frame = builder_.CreateCall(
        module_->getFunction(frame_finder),
        {main_->getArg(0),
         builder_.CreateIntrinsic(Intrinsic::coro_size, {builder_.getInt64Ty()}, {}),
         builder_.CreateIntrinsic(Intrinsic::coro_align, {builder_.getInt64Ty()}, {})});
    builder_.CreateCondBr(builder_.CreateIsNull(frame), no_room, body);
    builder_.SetInsertPoint(body, body->begin());
    Value* handle = builder_.CreateIntrinsic(Intrinsic::coro_begin, {}, {id, frame});
    builder_.CreateStore(handle, main_->getArg(0));
    builder_.SetInsertPoint(leave);
    builder_.CreateIntrinsic(Intrinsic::coro_end, {}, {handle, builder_.getFalse(), none});
    builder_.CreateRetVoid();

    for (ReturnInst* end : returns) {
      BranchInst::Create(leave, end);
      end->eraseFromParent();
    }
    for (CallInst* call : suspensions) {
      BasicBlock* before = call->getParent();
      BasicBlock* after = before->splitBasicBlock(call);
      before->getTerminator()->eraseFromParent();
      builder_.SetInsertPoint(before);
      Value* state =
          builder_.CreateIntrinsic(Intrinsic::coro_suspend, {}, {none, builder_.getFalse()});
      builder_.CreateSwitch(state, leave)->addCase(builder_.getInt8(0), after);
      call->eraseFromParent();
    }
    main_->setPresplitCoroutine();
  }

  Module* module_;
  Function* main_;
  IRBuilder<> builder_;
};

}  // namespace

void lower_threads(llvm::Module& module) { ThreadLowering(module).run(); }

}  // namespace kjit
