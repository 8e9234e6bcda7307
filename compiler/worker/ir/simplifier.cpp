#include "compiler/worker/ir/simplifier.hpp"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>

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

void Simplifier::scalarise(Function& function) {
  const auto has_vector = [](const Instruction& each) {
    return each.getType()->isVectorTy() ||
           any_of(each.operands(), [](const Use& use) { return use->getType()->isVectorTy(); });
  };
  if (none_of(instructions(function), has_vector)) return;
  ScalarizerPass pass;
  pass.setScalarizeLoadStore(true);
  pass.setScalarizeVariableInsertExtract(true);
  analyse(function, [&](FunctionAnalysisManager& analyses) { pass.run(function, analyses); });
  // The pass leaves a bitcast between a vector and a number alone.
  for (BitCastInst* conversion : all_in<BitCastInst>(function)) {
    auto* from = dyn_cast<FixedVectorType>(conversion->getSrcTy());
    auto* to = dyn_cast<FixedVectorType>(conversion->getDestTy());
    if ((from == nullptr) == (to == nullptr)) continue;
    Builder builder(conversion);
    FixedVectorType* vector = from != nullptr ? from : to;
    const unsigned bits = vector->getScalarSizeInBits();
    Type* part = builder.getIntNTy(bits);
    Type* whole = builder.getIntNTy(bits * vector->getNumElements());
    Value* source = conversion->getOperand(0);
    Value* result = Constant::getNullValue(from != nullptr ? whole : vector);
    for (std::uint64_t i = 0; i < vector->getNumElements(); ++i) {
      if (from != nullptr) {
        Value* lane = builder.CreateBitCast(builder.CreateExtractElement(source, i), part);
        result =
            builder.CreateOr(builder.CreateShl(builder.CreateZExt(lane, whole), i * bits), result);
      } else {
        Value* lane = builder.CreateLShr(builder.CreateBitCast(source, whole), i * bits);
        lane = builder.CreateBitCast(builder.CreateTrunc(lane, part), vector->getElementType());
        result = builder.CreateInsertElement(result, lane, i);
      }
    }
    replace(conversion, builder.CreateBitCast(result, conversion->getDestTy()));
  }
  analyse(function, [&](FunctionAnalysisManager& analyses) { pass.run(function, analyses); });
  run(function, "instsimplify,early-cse,adce");
}

}  // namespace kjit::ir
