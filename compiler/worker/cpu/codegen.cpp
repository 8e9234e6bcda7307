#include "compiler/worker/cpu/codegen.hpp"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/SimpleLoopUnswitch.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <algorithm>

#include "compiler/worker/ir/ir.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

std::unique_ptr<llvm::TargetMachine> machine_for(const Processor& processor, bool is_for_debugger) {
  const std::string triple = llvm::sys::getProcessTriple();
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
  if (target == nullptr) fail<CompileError>("cannot compile for this CPU: {}", problem);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Standard;  // Only where the IR allows it.
  options.EmitStackSizeSection = true;  // The runtime finds the code a stack by it.
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, processor.name, join(processor.features, ","), options, llvm::Reloc::PIC_,
      std::nullopt,
      is_for_debugger ? llvm::CodeGenOptLevel::None : llvm::CodeGenOptLevel::Aggressive));
}

template <class Code, class MakePipeline>
void run_passes(Code& code, llvm::TargetMachine& machine, MakePipeline make) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PipelineTuningOptions tuning;
  tuning.SLPVectorization = true;
  llvm::PassBuilder builder(&machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  if constexpr (std::is_same_v<Code, llvm::Module>) {
    make(builder).run(code, modules);
  } else {
    modules.getResult<llvm::FunctionAnalysisManagerModuleProxy>(*code.getParent());
    make(builder).run(code, functions);
  }
}

/// The optimiser leaves a dead end where it finds undefined behaviour. No code is made for one, so
/// the processor would run on into whatever follows.
void return_at_dead_ends(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.removeFnAttr(llvm::Attribute::NoReturn);
    llvm::Type* result = function.getReturnType();
    for (llvm::UnreachableInst* end : ir::all_in<llvm::UnreachableInst>(function)) {
      ir::Builder(end).CreateRet(result->isVoidTy() ? nullptr
                                                    : llvm::Constant::getNullValue(result));
      end->eraseFromParent();
    }
  }
}

/// On AMD's processors without AVX-512, a store with a mask takes as long as twenty others. Most
/// masks are empty or full, as those of `if (id < step)` are.
void avoid_masked_stores(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::IntrinsicInst* store : ir::all_in<llvm::IntrinsicInst>(function)) {
      if (store->getIntrinsicID() != llvm::Intrinsic::masked_store) continue;
      llvm::Value* mask = store->getArgOperand(3);
      ir::Builder builder(store);
      llvm::Instruction* if_any =
          llvm::SplitBlockAndInsertIfThen(builder.CreateOrReduce(mask), store, false);
      builder.SetInsertPoint(if_any);
      llvm::Instruction* if_all = nullptr;
      llvm::Instruction* if_some = nullptr;
      llvm::SplitBlockAndInsertIfThenElse(builder.CreateAndReduce(mask), if_any, &if_all, &if_some);
      store->moveBefore(if_some);
      ir::Builder(if_all).CreateAlignedStore(
          store->getArgOperand(0), store->getArgOperand(1),
          llvm::cast<llvm::ConstantInt>(store->getArgOperand(2))->getAlignValue());
    }
  }
}

}  // namespace

Processor this_processor() {
  Processor processor{.name = llvm::sys::getHostCPUName().str()};
  if (processor.name == "generic" && llvm::sys::getProcessTriple().starts_with("x86_64"))
    processor.name = "x86-64";
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    processor.features.push_back((feature.second ? "+" : "-") + feature.first().str());
  }
  // Turning a feature on also turns on those it implies, so the absent ones must come last.
  std::ranges::sort(processor.features);
  return processor;
}

std::unique_ptr<llvm::Module> empty_module(llvm::LLVMContext& context) {
  const auto machine = machine_for(this_processor(), false);
  auto module = std::make_unique<llvm::Module>("kernel", context);
  module->setTargetTriple(machine->getTargetTriple().str());
  module->setDataLayout(machine->createDataLayout());
  return module;
}

CodeGenerator::CodeGenerator(llvm::Module& module, const Processor& processor, bool is_for_debugger)
    : module_(&module),
      is_for_debugger_(is_for_debugger),
      machine_(machine_for(processor, is_for_debugger)) {}

CodeGenerator::~CodeGenerator() = default;

void CodeGenerator::inline_all_but(const std::vector<std::string>& kept) {
  for (llvm::GlobalObject& object : module_->global_objects()) {
    if (object.isDeclaration() || object.getName().starts_with("llvm.") ||
        llvm::is_contained(kept, object.getName()))
      continue;
    object.setLinkage(llvm::GlobalValue::InternalLinkage);
    object.setComdat(nullptr);
    auto* function = llvm::dyn_cast<llvm::Function>(&object);
    if (function != nullptr && !function->getName().contains("kjit_write_fault") &&
        !function->hasFnAttribute(llvm::Attribute::NoInline))
      function->addFnAttr(llvm::Attribute::AlwaysInline);
  }
  run_passes(*module_, *machine_, [](llvm::PassBuilder&) {
    llvm::ModulePassManager passes;
    passes.addPass(llvm::GlobalDCEPass());
    passes.addPass(llvm::AlwaysInlinerPass());
    passes.addPass(llvm::GlobalDCEPass());
    return passes;
  });
}

void CodeGenerator::simplify(llvm::Function& function) {
  run_passes(function, *machine_, [](llvm::PassBuilder& builder) {
    return builder.buildFunctionSimplificationPipeline(llvm::OptimizationLevel::O3,
                                                       llvm::ThinOrFullLTOPhase::None);
  });
}

std::string CodeGenerator::object_file() {
  if (!is_for_debugger_) {
    run_passes(*module_, *machine_, [](llvm::PassBuilder& builder) {
      // Whether a loop around a barrier goes on is only by now known to be alike for all threads.
      builder.registerVectorizerStartEPCallback([](llvm::FunctionPassManager& passes,
                                                   llvm::OptimizationLevel) {
        passes.addPass(llvm::createFunctionToLoopPassAdaptor(llvm::SimpleLoopUnswitchPass(true)));
        passes.addPass(llvm::SimplifyCFGPass());
        passes.addPass(llvm::InstCombinePass());
      });
      return builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3);
    });
  }
  const auto features = llvm::split(machine_->getTargetFeatureString(), ',');
  if (llvm::is_contained(features, "+sse4a") && !llvm::is_contained(features, "+avx512f"))
    avoid_masked_stores(*module_);
  return_at_dead_ends(*module_);
  // The checks can give a function so many blocks that a good choice of registers takes minutes.
  constexpr std::size_t most_blocks = 6000;
  if (llvm::any_of(*module_, [](const llvm::Function& each) { return each.size() > most_blocks; }))
    machine_->setOptLevel(llvm::CodeGenOptLevel::None);

  llvm::SmallString<0> object;
  llvm::raw_svector_ostream out(object);
  llvm::legacy::PassManager passes;
  if (machine_->addPassesToEmitFile(passes, out, nullptr, llvm::CodeGenFileType::ObjectFile)) {
    fail<CompileError>("LLVM cannot write object files for this CPU");
  }
  passes.run(*module_);
  return std::string(object);
}

}  // namespace kjit
