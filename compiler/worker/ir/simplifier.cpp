#include "compiler/worker/ir/simplifier.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Passes/PassBuilder.h>

namespace kjit::ir {

struct Simplifier::Managers {
  PassBuilder builder;
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  StringMap<FunctionPassManager> pipelines;
};

Simplifier::Simplifier() : managers_(std::make_unique<Managers>()) {
  auto& [builder, loops, functions, components, modules, pipelines] = *managers_;
  TargetLibraryInfoImpl no_library;
  no_library.disableAllFunctions();
  functions.registerPass([&] { return TargetLibraryAnalysis(no_library); });
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
}

Simplifier::~Simplifier() = default;

void Simplifier::analyse(Function& function, function_ref<void(FunctionAnalysisManager&)> use) {
  use(managers_->functions);
  managers_->functions.clear(function, "");
}

void Simplifier::run(Function& function, StringRef pipeline) {
  const auto [place, is_new] = managers_->pipelines.try_emplace(pipeline);
  FunctionPassManager& passes = place->second;
  if (is_new) cantFail(managers_->builder.parsePassPipeline(passes, pipeline));
  analyse(function, [&](FunctionAnalysisManager& analyses) { passes.run(function, analyses); });
}

void Simplifier::simplify(Function& function) {
  for (bool has_changed = true; has_changed;) {
    const unsigned before = function.getInstructionCount();
    run(function, "sroa<modify-cfg>,early-cse,simplifycfg,instsimplify,adce");
    has_changed = forward_copies(function);
    has_changed |= split_chosen_copies(function);
    while (drop_unread_locals(function)) has_changed = true;
    if (function.size() > 1) {
      analyse(function, [&](FunctionAnalysisManager& analyses) {
        has_changed |= unroll_short_loops(function, analyses);
      });
    }
    // What was folded may have been all that kept a variable in memory, or a branch alive.
    const bool may_gain = function.size() > 1 || isa<AllocaInst>(function.front().front());
    has_changed |= may_gain && function.getInstructionCount() < before;
  }
}

}  // namespace kjit::ir
