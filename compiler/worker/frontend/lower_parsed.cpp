// The front end's steps after the parse, in order.

#include "compiler/worker/frontend/lower_parsed.hpp"

#include <clang/Sema/Sema.h>
#include <fmt/core.h>

#include "compiler/worker/adjoint/adjoint.hpp"
#include "compiler/worker/frontend/attributes.hpp"
#include "compiler/worker/frontend/kernels.hpp"
#include "compiler/worker/frontend/restrictions.hpp"
#include "compiler/worker/frontend/thread_function.hpp"
#include "compiler/worker/frontend/traits.hpp"
#include "compiler/worker/frontend/variables.hpp"
#include "compiler/worker/ir/flattener.hpp"
#include "compiler/worker/ir/lowering.hpp"
#include "compiler/worker/ir/reduction_plan.hpp"

namespace kjit {
namespace {

/// Tells the IR which variables are shared, and which are constants.
ir::Initialisers classify_variables(Translation& translation) {
  ir::Initialisers initialisers;
  for (llvm::GlobalVariable& global : translation.module().globals()) {
    const auto* variable =
        llvm::dyn_cast_or_null<clang::VarDecl>(translation.decl_of(global.getName()));
    if (variable == nullptr || !global.hasInitializer()) continue;
    if (is_shared(*variable)) {
      global.setSection(ir::shared_section);
    } else if (!global.isConstant() && is_constant(*variable)) {
      global.setConstant(variable->hasConstantInitialization());
      if (!global.isConstant()) initialisers.add(global);
    }
  }
  return initialisers;
}

/// The compiler holds every byte of a constant, or of an initial value, several times over.
void refuse_large_values(Translation& translation, Reporter& reporter) {
  constexpr std::uint64_t most_bytes = std::uint64_t{1} << 30;
  for (const llvm::GlobalVariable& global : translation.module().globals()) {
    if (!global.hasInitializer()) continue;
    const std::uint64_t bytes = ir::size_of(translation.module(), global.getValueType());
    const auto* variable =
        llvm::dyn_cast_or_null<clang::VarDecl>(translation.decl_of(global.getName()));
    const bool is_only_room = variable != nullptr && is_module_variable(*variable) &&
                              global.getInitializer()->isNullValue();
    if (bytes <= most_bytes || is_only_room) continue;
    reporter.error(variable != nullptr ? reporter.place_of(variable->getLocation()) : ir::Place(),
                   fmt::format("a constant or an initial value has {} bytes, over the limit of 1 "
                               "GiB; pass in a View, or set a [[kjit::global]] variable from the "
                               "host",
                               bytes));
  }
}

void lower_each(FoundKernels& found, Translation& translation, ir::Lowering lowering,
                const std::vector<ModuleVariable>& all_variables, Reporter& reporter,
                const Roots& roots) {
  ir::Simplifier simplifier;
  lowering.simplifier = &simplifier;
  ir::Initialisers initialisers = classify_variables(translation);
  ir::Flattener flattener(simplifier, initialisers);
  flattener.run_initialisers(translation.module());
  // Some checks call it only once their kernel is flat.
  if (lowering.checks.any())
    flattener.flatten(*translation.module().getFunction("kjit_write_fault"));
  const auto portable = [&](const ir::Place& place) {
    SourceLocation where = reporter.where(place);
    where.file = hide_roots(roots, std::move(where.file));
    return where;
  };
  adjoint::Variables variables;
  for (const auto& [symbol, offset] : lowering.variable_offsets)
    variables[symbol] = &*std::ranges::find(all_variables, offset, &ModuleVariable::offset);
  for (FoundKernel& kernel : found.kernels) {
    reporter.begin_kernel(kernel.function->getLocation());
    try {
      llvm::Function* thread = &make_thread_function(kernel, translation);
      flattener.flatten(*thread);
      const std::optional<AdjointName> name = AdjointName::of(kernel.lowered.signature.name);
      if (name)
        thread = &adjoint::differentiate(*thread, *name, kernel.lowered, variables, simplifier);
      if (lowering.has_adjoints) adjoint::remove_marks(*thread, flattener);
      ir::KernelIr made = ir::lower_kernel(*thread, kernel.lowered, lowering);
      // An adjoint takes most of the kernel's results only to have their shapes.
      for (std::size_t i = 0; name && i < kernel.lowered.signature.parameters.size(); ++i)
        kernel.lowered.signature.parameters[i].writable &= made.usage[i].writes;
      kernel.lowered.traits.usage = std::move(made.usage);
      if (name) made.warnings.clear();
      for (const ir::Remark& warning : made.warnings) reporter.warn(warning);
      kernel.lowered.ir = std::move(made.text);
      kernel.lowered.traits.can_fail |= made.can_fail;
      if (made.has_unused_atomics)
        kernel.lowered.traits.reductions = ir::find_reductions(kernel.lowered, simplifier);
      kernel.lowered.origin = portable({});
      if (const auto& refusal = made.gpu_refusal)
        kernel.lowered.gpu_refusal = {Diagnostic::Severity::error, refusal->text,
                                      portable(refusal->place)};
    } catch (const ir::Refusal& refusal) {
      return reporter.refuse(refusal.remark);
    }
  }
}

}  // namespace

Lowered lower_parsed(clang::Sema& sema, Translation& translation, const Source& source,
                     const SourceFiles& files, DiagnosticLog& log) {
  FoundKernels found = find_kernels(sema, source.name_expressions);
  if (log.has_errors()) return {};

  std::vector<const clang::ValueDecl*> roots(found.variables.begin(), found.variables.end());
  for (const FoundKernel& kernel : found.kernels) roots.push_back(kernel.function);
  translation.translate(roots, source);
  if (log.has_errors()) return {};

  Reporter reporter(sema.getASTContext(), translation, files, log);
  Restrictions restrictions(sema.getASTContext(), log);
  Reach reach(translation);
  for (FoundKernel& kernel : found.kernels) {
    reporter.begin_kernel(kernel.function->getLocation());
    const std::vector<Reached> reached =
        reach.from(*translation.module().getFunction(translation.symbol_of(*kernel.function)));
    for (const Reached& each : reached) restrictions.check(*each.decl);
    if (!log.has_errors()) find_traits(*kernel.function, reached, reporter, kernel.lowered);
  }
  if (!log.has_errors()) refuse_large_values(translation, reporter);
  if (log.has_errors()) return {};
  VariableLayout layout = lay_out_variables(sema, found.variables, translation);
  if (log.has_errors()) return {};

  lower_each(
      found, translation,
      {.variable_offsets = std::move(layout.offsets),
       .describe_site = [&](const ir::Place& place) { return reporter.describe_site(place); },
       .keeps_lines = source.keeps_lines,
       .checks = source.checks,
       .has_adjoints = source.has_adjoints()},
      layout.variables, reporter, files.roots());
  Lowered lowered{.templates = std::move(found.templates),
                  .variables = std::move(layout.variables)};
  for (FoundKernel& kernel : found.kernels) lowered.kernels.push_back(std::move(kernel.lowered));
  return lowered;
}

}  // namespace kjit
