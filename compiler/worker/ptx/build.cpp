#include "compiler/worker/ptx/build.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Verifier.h>

#include "compiler/worker/cpu/harness.hpp"
#include "compiler/worker/ptx/memory.hpp"
#include "compiler/worker/ptx/passes.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit::ptx {
namespace {

/// Profilers show it, so it has the kernel's name.
std::string entry_symbol(const std::string& kernel) {
  std::string symbol = "kjit_cuda_" + kernel;
  std::ranges::replace_if(symbol, std::not_fn(is_identifier_character), '_');
  return symbol;
}

ScheduledKernel describe(const Function& source, const Unit& unit) {
  const auto& [x, y, z] = source.required_threads;
  return {{.flags = (unit.checks().bounds ? simt::KernelFacts::checks_bounds : 0UL) |
                    (unit.checks().races ? simt::KernelFacts::checks_races : 0UL),
           .shared_end = unit.shared_end(),
           .most_threads = source.most_threads,
           .required_threads = {x, y, z}},
          unit.variables()};
}

void guard_stack(llvm::Function& function, const Unit& unit) {
  const auto first = llvm::find_if(
      instructions(function), [](auto& each) { return static_cast<bool>(each.getDebugLoc()); });
  Builder builder(function.getContext());
  builder.SetInsertPointPastAllocas(&function);
  ir::call_named(builder, "kjit_check_stack", builder.getVoidTy(),
                 {site_of(first != inst_end(function) ? *first : function.front().front(), unit)});
}

void run_passes(llvm::Function& root, const Unit& unit, ScheduledKernel& kernel) {
  ir::Simplifier simplifier;
  for (llvm::Function* function : flatten(root, simplifier)) {
    const bool is_called = function != &root;
    skip_needless_quieting(*function);
    simplifier.run(*function, "adce");
    fuse_multiplications(*function);
    recover_pointers(*function);
    simplifier.run(*function, "adce");
    add_polls(
        *function, is_called,
        [](const llvm::Instruction& each) { return each.hasMetadata(poll_mark); },
        [&](const llvm::Instruction& each) { return site_of(each, unit); });
    if (unit.checks().any()) add_checks(*function, {{root.getArg(2), 0}}, unit, kernel);
    if (!is_called) continue;
    guard_stack(*function, unit);
    kernel.facts.flags |= simt::KernelFacts::calls;
  }
}

Harnessed translate(const Job& job, llvm::LLVMContext& context) {
  const EntryPoint& entry = job.entries.at(0);
  const Outline outline(job.inputs.at(0).bytes);
  const auto source = outline.functions.find(entry.symbol);
  if (source == outline.functions.end() || source->second.body.empty() ||
      source->second.parameters.size() != layout_of(entry).offsets.size())
    fail<LoadError>("the PTX does not define the kernel {}", printable(entry.symbol));
  Harnessed code{.kernel = empty_module(context),
                 .harness = "cuda.hpp",
                 .entry = entry_symbol(entry.signature.name)};
  llvm::Module& module = *code.kernel;
  Unit unit(outline, job, module);
  llvm::Function& root = unit.translate(source->second);
  std::string problem;
  bool has_broken_lines = false;
  if (llvm::raw_string_ostream out(problem); llvm::verifyModule(module, &out, &has_broken_lines))
    fail<LoadError>("the PTX has an instruction whose types do not agree: {}", line_of(problem, 1));
  ScheduledKernel& kernel = code.scheduled.emplace(describe(source->second, unit));
  run_passes(root, unit, kernel);
  llvm::StripDebugInfo(module);
  root.setName("kjit_run");
  root.setLinkage(llvm::Function::ExternalLinkage);

  const auto calls = [&](llvm::StringRef native) {
    const llvm::Function* function = module.getFunction(native);
    return function != nullptr && !function->use_empty();
  };
  const bool has_barriers = calls(ir::barrier_native);
  const bool is_checked = unit.checks().any();
  const bool needs_fibers =
      (has_barriers && is_checked) ||
      std::ranges::any_of(std::array{ir::wait_native, ir::shuffle_native, ir::is_local_native,
                                     "kjit_poll", "kjit_check_stack"},
                          calls);
  kernel.facts.mode = needs_fibers ? simt::KernelFacts::fibers : simt::KernelFacts::blocks;
  if (!needs_fibers && has_barriers) code.block = {.threads = simt::most_block_threads};
  split_off_guard(root, !needs_fibers && !has_barriers);
  code.macros = fmt::format("#define BYTES {}\n#define HAS_BARRIERS {:d}\n", layout_of(entry).size,
                            has_barriers);
  return code;
}

}  // namespace

Artifact build_for_cpu(const Job& job, SourceFiles& files, std::string& generated) {
  llvm::LLVMContext context;
  Artifact artifact{.target = job.target, .entries = job.entries};
  try {
    Harnessed code = translate(job, context);
    llvm::raw_string_ostream(generated) << *code.kernel;
    artifact.entries[0].symbol = code.entry;
    artifact.binary = build_shared_object(std::move(code), job, files);
  } catch (const Untranslatable& refusal) {
    artifact.log = refusal.what();
  } catch (const LoadError& error) {
    fail<CompileError>("{}: {}", job.source.name, error.what());
  }
  return artifact;
}

}  // namespace kjit::ptx
