#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/worker/ir/lowering.hpp"
#include "compiler/worker/ir/natives.hpp"

namespace kjit::ir {
namespace {

class Extractor final : ValueMaterializer {
 public:
  explicit Extractor(Module& module) : module_(&module) {}

  void take(Function& thread) {
    adopt(thread);
    while (!functions_.empty() || !variables_.empty()) {
      if (!functions_.empty()) {
        RemapFunction(*functions_.pop_back_val(), copies_,
                      RF_NoModuleLevelChanges | RF_IgnoreMissingLocals, nullptr, this);
      } else {
        const auto [copy, value] = variables_.pop_back_val();
        copy->setInitializer(MapValue(value, copies_, RF_None, nullptr, this));
      }
    }
  }

 private:
  void adopt(Function& function) {
    function.removeFromParent();
    module_->getFunctionList().push_back(&function);
    functions_.push_back(&function);
  }

  Value* materialize(Value* value) override {
    if (auto* variable = dyn_cast<GlobalVariable>(value)) {
      auto* copy = new GlobalVariable(*module_, variable->getValueType(),
                                      variable->isConstant() && !variable->isThreadLocal(),
                                      GlobalValue::ExternalLinkage, nullptr, variable->getName());
      copy->setAlignment(module_->getDataLayout().getPreferredAlign(variable));
      copy->setUnnamedAddr(variable->getUnnamedAddr());
      if (variable->getSection() == shared_section) copy->setSection(shared_section);
      if (variable->hasInitializer()) {
        copy->setLinkage(GlobalValue::InternalLinkage);
        variables_.emplace_back(copy, variable->getInitializer());
      }
      return copy;
    }
    auto* global = dyn_cast<GlobalValue>(value);
    if (global == nullptr) return nullptr;
    auto* function = dyn_cast<Function>(global);
    if (function == nullptr || !stays_a_call(function->getName())) {
      Type* type = global->getValueType();
      if (!type->isFunctionTy()) return module_->getOrInsertGlobal(global->getName(), type);
      return module_->getOrInsertFunction(global->getName(), cast<FunctionType>(type)).getCallee();
    }
    ValueToValueMapTy unused;
    Function* copy = CloneFunction(function, unused);
    copy->setComdat(nullptr);
    copy->setLinkage(GlobalValue::InternalLinkage);
    adopt(*copy);
    copy->setName(function->getName());
    return copy;
  }

  Module* module_;
  ValueToValueMapTy copies_;
  SmallVector<Function*> functions_;
  SmallVector<std::pair<GlobalVariable*, Constant*>> variables_;
};

}  // namespace

std::unique_ptr<Module> extract(Function& thread) {
  const Module& whole = *thread.getParent();
  auto module = std::make_unique<Module>("kernel", thread.getContext());
  module->setDataLayout(whole.getDataLayout());
  module->setTargetTriple(whole.getTargetTriple());
  module->setIsNewDbgInfoFormat(whole.IsNewDbgInfoFormat);
  Extractor(*module).take(thread);
  thread.setName(thread_name);
  describe_natives(*module);
  return module;
}

}  // namespace kjit::ir
