#include "compiler/worker/cpu/harness.hpp"

#include <clang/CodeGen/CodeGenAction.h>
#include <fmt/core.h>
#include <llvm/Linker/Linker.h>

#include "compiler/worker/cpu/link.hpp"
#include "compiler/worker/frontend/diagnostics.hpp"
#include "compiler/worker/frontend/run_clang.hpp"
#include "compiler/worker/ir/maths.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

Processor processor_for(const Job& job) {
  for (llvm::StringRef flag : job.source.flags) {
    if (flag.consume_front("-mcpu=")) return {flag.str()};
  }
  return this_processor();
}

std::unique_ptr<llvm::Module> compile_harness(const Harnessed& code, const Processor& processor,
                                              SourceFiles& files) {
  ClangInput input{
      fmt::format("#define ENTRY {}\n{}{}\n#include \"{}/cpu/{}\"\n", code.entry,
                  code.scheduled ? code.scheduled->macros() : "", code.macros,
                  SourceFiles::builtin_folder, code.harness),
      {"-O3", "-disable-llvm-passes", "-w", "-relaxed-aliasing", "-ffp-contract=off",
       "-funwind-tables=2", "-mrelocation-model", "pic", "-pic-level", "2", "-isystem",
       std::string(SourceFiles::builtin_folder) + "/dialect", "-target-cpu", processor.name}};
  for (const std::string& feature : processor.features)
    input.arguments.insert(input.arguments.end(), {"-target-feature", feature});
  if (code.has_lines)
    input.arguments.insert(
        input.arguments.end(),
        {code.is_for_debugger ? "-debug-info-kind=limited" : "-debug-info-kind=line-tables-only",
         "-dwarf-version=5"});
  clang::EmitLLVMOnlyAction action(&code.kernel->getContext());
  DiagnosticLog log(input.text.size());
  run_clang(action, input, files, log);
  log.text_or_throw();
  return action.takeModule();
}

/// LLVM would compute these itself for a constant, and round them otherwise than the C library
/// does; a specialised variant would then differ from the general one.
void leave_maths_to_the_library(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (ir::is_maths_function(function.getName())) function.addFnAttr(llvm::Attribute::NoBuiltin);
  }
}

}  // namespace

std::string build_shared_object(Harnessed code, const Job& job, SourceFiles& files) {
  const Processor processor = processor_for(job);
  const std::unique_ptr<llvm::Module> module = compile_harness(code, processor, files);
  // The kernel's tables must outlive the linking, which drops what nothing uses yet.
  if (code.scheduled) code.scheduled->define_tables_in(*code.kernel);
  if (llvm::Linker::linkModules(*module, std::move(code.kernel)))
    fail<CompileError>("cannot join the kernel to its entry point");
  leave_maths_to_the_library(*module);

  CodeGenerator generator(*module, processor, code.is_for_debugger);
  generator.inline_all_but({code.entry, thread_main, region_runner, "kjit_stand_at",
                            ScheduledKernel::sites_name, ScheduledKernel::variables_name});
  lower_threads(*module);
  if (code.block.threads != 0) generator.simplify(*module->getFunction(thread_main));
  const std::uint64_t frame_bytes = lower_pauses(*module, code.block);
  if (code.scheduled) {
    code.scheduled->facts.frame_bytes += frame_bytes;
    code.scheduled->define_in(*module, code.entry);
  }
  generator.inline_all_but({code.entry, code.entry + simt::kernel_suffix});
  return link_shared_object(generator.object_file());
}

}  // namespace kjit
