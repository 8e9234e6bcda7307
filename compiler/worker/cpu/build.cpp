#include "compiler/worker/cpu/build.hpp"

#include <clang/CodeGen/CodeGenAction.h>
#include <fmt/core.h>
#include <llvm/Linker/Linker.h>

#include "compiler/artifact/convention/convention.hpp"
#include "compiler/worker/cpu/codegen.hpp"
#include "compiler/worker/cpu/link.hpp"
#include "compiler/worker/frontend/diagnostics.hpp"
#include "compiler/worker/frontend/run_clang.hpp"
#include "compiler/worker/ir/maths.hpp"
#include "compiler/worker/ir/traps.hpp"
#include "compiler/worker/ir/variant.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

Processor processor_for(const Job& job) {
  for (llvm::StringRef flag : job.source.flags) {
    if (flag.consume_front("-mcpu=")) return {flag.str()};
  }
  return this_processor();
}

/// The harness's source.
std::string harness_for(const ir::VariantIr& variant, const ParameterLayout& layout) {
  const KernelTraits& traits = variant.entry.traits;
  std::string text = fmt::format(
      "#define ENTRY {}\n#define NAME {}\n#define BYTES {}\n#define ALIGNMENT {}\n#define RANK {}\n"
      "#define HAS_BARRIERS {:d}\n#define HAS_TRAPS {:d}\n",
      variant.entry.symbol, string_literal(variant.entry.signature.name), layout.size,
      std::max(layout.alignment, alignof(void*)),
      traits.widening.width > 0 ? 1 : std::max(traits.launch_rank, 1),
      variant.module->getFunction("kjit_barrier") != nullptr,
      variant.module->getFunction(ir::trap_native) != nullptr);
  if (!traits.block.empty()) {
    text += fmt::format("#define SIZE {}\n#define BLOCK", traits.block_threads());
    for (const int size : traits.block) text += fmt::format(" {},", size);
  }
  return text + fmt::format("\n#include \"{}/cpu/harness.inc\"\n", SourceFiles::builtin_folder);
}

std::unique_ptr<llvm::Module> compile_harness(const ir::VariantIr& variant,
                                              const ParameterLayout& layout,
                                              const Processor& processor, SourceFiles& files) {
  ClangInput input{
      harness_for(variant, layout),
      {"-O3", "-disable-llvm-passes", "-w", "-relaxed-aliasing", "-funwind-tables=2",
       "-mrelocation-model", "pic", "-pic-level", "2", "-isystem",
       std::string(SourceFiles::builtin_folder) + "/dialect", "-target-cpu", processor.name}};
  for (const std::string& feature : processor.features)
    input.arguments.insert(input.arguments.end(), {"-target-feature", feature});
  if (variant.thread().getSubprogram() != nullptr)
    input.arguments.insert(input.arguments.end(),
                           {"-debug-info-kind=line-tables-only", "-dwarf-version=5"});
  clang::EmitLLVMOnlyAction action(&variant.module->getContext());
  DiagnosticLog log(input.text.size());
  run_clang(action, input, files, log);
  log.text_or_throw();
  return action.takeModule();
}

/// `kjit_run`, which calls the thread on the packed arguments.
void add_unpacking(ir::VariantIr& variant, const ParameterLayout& layout) {
  ir::Builder builder(variant.module->getContext());
  llvm::Function* run = ir::begin_wrapper(variant.thread(), 1, builder);
  run->setName("kjit_run");
  std::vector<llvm::Value*> leaves;
  leaves.reserve(layout.offsets.size());
  for (const std::uint32_t offset : layout.offsets)
    leaves.push_back(ir::at_offset(builder, run->getArg(0), offset));
  builder.CreateCall(&variant.thread(), leaves);
  builder.CreateRetVoid();
}

/// LLVM would compute these itself for a constant, and round them otherwise than the C library
/// does; a specialised variant would then differ from the general one.
void leave_maths_to_the_library(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (ir::is_maths_function(function.getName())) function.addFnAttr(llvm::Attribute::NoBuiltin);
  }
}

}  // namespace

Artifact build_cpu(const Job& job, SourceFiles& files, std::string& generated) {
  llvm::LLVMContext context;
  ir::Simplifier simplifier;
  ir::VariantIr variant(job, job.kernels.at(0), context, simplifier);
  llvm::raw_string_ostream(generated) << *variant.module;

  const Processor processor = processor_for(job);
  const EntryPoint& entry = variant.entry;
  const ParameterLayout layout =
      layout_parameters(entry.signature, convention_of(entry.abi), entry.variant);
  const std::unique_ptr<llvm::Module> module = compile_harness(variant, layout, processor, files);
  add_unpacking(variant, layout);
  if (llvm::Linker::linkModules(*module, std::move(variant.module)))
    fail<CompileError>("cannot join the kernel to its entry point");
  leave_maths_to_the_library(*module);

  return {.target = job.target,
          .binary = link_shared_object(generate_object(*module, entry.symbol, processor)),
          .entries = {entry},
          .log = variant.note()};
}

}  // namespace kjit
