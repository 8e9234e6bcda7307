#include "compiler/worker/cpu/threads.hpp"

#include "compiler/worker/cpu/regions.hpp"

namespace kjit {
namespace {

void replace_everywhere(llvm::Module& module, const char* native,
                        llvm::function_ref<llvm::Value*(ir::Builder&, llvm::CallInst&)> make) {
  for (llvm::Function& function : module) ir::replace_calls(function, native, make);
}

}  // namespace

void lower_threads(llvm::Module& module) {
  replace_everywhere(module, "kjit_shared_memory", [](ir::Builder&, llvm::CallInst& call) {
    return call.getFunction()->getArg(thread_shared);
  });
  replace_everywhere(module, "kjit_self", [](ir::Builder&, llvm::CallInst& call) {
    return call.getFunction()->getArg(thread_state);
  });
  unsigned position = 0;
  replace_everywhere(module, "kjit_position", [&](ir::Builder& builder, llvm::CallInst&) {
    return builder.getInt32(++position);
  });
  replace_everywhere(module, "kjit_leave", [](ir::Builder&, llvm::CallInst& call) {
    llvm::BasicBlock* block = call.getParent();
    block->splitBasicBlock(&call);
    block->getTerminator()->eraseFromParent();
    llvm::ReturnInst::Create(call.getContext(), block);
    return nullptr;
  });
  if (llvm::Function* pause = module.getFunction("kjit_pause")) {
    pause->setConvergent();
    pause->addFnAttr(llvm::Attribute::NoDuplicate);
    pause->addFnAttr(llvm::Attribute::NoMerge);
  }
}

std::uint64_t lower_pauses(llvm::Module& module, const BlockFacts& block) {
  llvm::Function& main = *module.getFunction(thread_main);
  const Regions regions = split_into_regions(main, block);
  if (llvm::Function* runner = module.getFunction(region_runner);
      regions.count > 1 && !block.needs_order)
    allow_lock_step(main, *runner);
  replace_everywhere(module, "kjit_end_round", [&](ir::Builder& builder, llvm::CallInst& call) {
    llvm::Value* frames = call.getArgOperand(0);
    builder.CreateMemCpy(frames, llvm::Align(8),
                         ir::at_offset(builder, frames, regions.common_bytes), llvm::Align(8),
                         regions.common_bytes);
    return nullptr;
  });
  replace_everywhere(module, "kjit_frame_bytes", [&](ir::Builder& builder, llvm::CallInst&) {
    return builder.getInt64(regions.frame_bytes);
  });
  replace_everywhere(module, "kjit_choose_region", [&](ir::Builder& builder, llvm::CallInst& call) {
    llvm::BasicBlock* before = call.getParent();
    llvm::BasicBlock* after = before->splitBasicBlock(&call);
    before->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(before);
    llvm::SwitchInst* choice = builder.CreateSwitch(call.getArgOperand(0), after);
    for (unsigned region = 0; region < regions.count; ++region) {
      builder.SetInsertPoint(
          llvm::BasicBlock::Create(call.getContext(), "", call.getFunction(), after));
      choice->addCase(builder.getInt32(region), builder.GetInsertBlock());
      builder.CreateCall(module.getFunction(region_runner),
                         {builder.getInt32(region), call.getArgOperand(1)});
      builder.CreateBr(after);
    }
    return nullptr;
  });
  return regions.frame_bytes;
}

}  // namespace kjit
