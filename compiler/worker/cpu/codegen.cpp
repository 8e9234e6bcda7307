#include "compiler/worker/cpu/codegen.hpp"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>

#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/IPO/AlwaysInliner.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>

#include <algorithm>

#include "compiler/worker/cpu/threads.hpp"
#include "compiler/worker/ir/ir.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

std::unique_ptr<llvm::TargetMachine> machine_for(const llvm::Module& module,
                                                 const Processor& processor) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  std::string problem;
  const llvm::Target* target =
      llvm::TargetRegistry::lookupTarget(module.getTargetTriple(), problem);
  if (target == nullptr) fail<CompileError>("cannot compile for this CPU: {}", problem);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Standard;  // Only where the IR allows it.
  options.EmitStackSizeSection = true;  // The runtime finds the code a stack by it.
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      module.getTargetTriple(), processor.name, join(processor.features, ","), options,
      llvm::Reloc::PIC_, std::nullopt, llvm::CodeGenOptLevel::Aggressive));
}

template <class MakePipeline>
void run_passes(llvm::Module& module, llvm::TargetMachine& machine, MakePipeline make) {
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
  make(builder).run(module, modules);
}

void inline_everything(llvm::Module& module, llvm::TargetMachine& machine,
                       const std::vector<std::string>& kept) {
  for (llvm::GlobalObject& object : module.global_objects()) {
    if (object.isDeclaration() || object.getName().starts_with("llvm.") ||
        llvm::is_contained(kept, object.getName()))
      continue;
    object.setLinkage(llvm::GlobalValue::InternalLinkage);
    object.setComdat(nullptr);
    auto* function = llvm::dyn_cast<llvm::Function>(&object);
    if (function != nullptr && !function->getName().contains("kjit_write_fault")) {
      function->removeFnAttr(llvm::Attribute::NoInline);
      function->removeFnAttr(llvm::Attribute::OptimizeNone);
      function->addFnAttr(llvm::Attribute::AlwaysInline);
    }
  }
  run_passes(module, machine, [](llvm::PassBuilder&) {
    llvm::ModulePassManager passes;
    passes.addPass(llvm::GlobalDCEPass());
    passes.addPass(llvm::AlwaysInlinerPass());
    passes.addPass(llvm::GlobalDCEPass());
    return passes;
  });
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

std::string generate_object(llvm::Module& module, const std::string& entry,
                            const Processor& processor) {
  const auto machine = machine_for(module, processor);
  inline_everything(module, *machine, {entry, thread_main, frame_finder});
  lower_threads(module);
  for (const char* name : {thread_main, frame_finder}) {
    if (llvm::Function* function = module.getFunction(name))
      function->setLinkage(llvm::GlobalValue::InternalLinkage);
  }
  run_passes(module, *machine, [](llvm::PassBuilder& builder) {
    return builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3);
  });
  return_at_dead_ends(module);

  llvm::SmallString<0> object;
  llvm::raw_svector_ostream out(object);
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, out, nullptr, llvm::CodeGenFileType::ObjectFile)) {
    fail<CompileError>("LLVM cannot write object files for this CPU");
  }
  passes.run(module);
  return std::string(object);
}

}  // namespace kjit
