#include "compiler/worker/cpu/build.hpp"

#include <clang/CodeGen/CodeGenAction.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include "compiler/worker/cpu/codegen.hpp"
#include "compiler/worker/cpu/link.hpp"
#include "compiler/worker/frontend/run_clang.hpp"

namespace kjit {
namespace {

/// LLVM would compute these itself for a constant, and round them otherwise than the C library
/// does; a specialised variant would then differ from the general one.
std::vector<std::string> inexact_functions() {
  std::vector<std::string> names;
  for (const std::string name :
       {"acos",  "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt",
        "cos",   "cosh",  "erf",  "erfc",  "exp",  "exp2",  "expm1", "log",
        "log10", "log1p", "log2", "pow",   "sin",  "sinh",  "tan",   "tanh"})
    names.insert(names.end(), {name, name + 'f'});
  return names;
}

Processor processor_for(const Job& job) {
  for (llvm::StringRef flag : job.source.flags) {
    if (flag.consume_front("-mcpu=")) return {flag.str()};
  }
  return this_processor();
}

}  // namespace

Artifact build_cpu(const Job& job, SourceFiles& files) {
  const Processor processor = processor_for(job);
  const bool fuses = !llvm::is_contained(job.source.flags, "-fmad=false");
  // Kernels pun types freely, and never read errno. Multiply-adds fuse, as they do on a GPU.
  std::vector<std::string> arguments = {"-O3",
                                        "-disable-llvm-passes",
                                        "-w",
                                        "-undef",
                                        "-fno-rtti",
                                        "-relaxed-aliasing",
                                        fuses ? "-ffp-contract=fast" : "-ffp-contract=off",
                                        "-fno-threadsafe-statics",
                                        "-funwind-tables=2",
                                        "-mrelocation-model",
                                        "pic",
                                        "-pic-level",
                                        "2",
                                        "-D__device__=",
                                        R"(-D__shared__=__attribute__((section("kjit_shared"))))",
                                        "-target-cpu",
                                        processor.name};
  for (const std::string& feature : processor.features)
    arguments.insert(arguments.end(), {"-target-feature", feature});

  if (llvm::is_contained(job.source.flags, "-lineinfo"))
    arguments.insert(arguments.end(), {"-debug-info-kind=limited", "-dwarf-version=5"});

  for (const std::string& name : inexact_functions()) arguments.push_back("-fno-builtin-" + name);

  llvm::LLVMContext context;
  clang::EmitLLVMOnlyAction action(&context);
  run_clang(action, files.main_text(), arguments, files);
  const std::unique_ptr<llvm::Module> module = action.takeModule();
  for (const std::string& name : inexact_functions()) {
    if (llvm::Function* function = module->getFunction(name)) {
      function->setDoesNotAccessMemory();
      function->setWillReturn();
    }
  }

  return {.target = job.target,
          .binary = link_shared_object(
              generate_object(*module, job.entries.at(0).symbol, processor, fuses)),
          .entries = job.entries};
}

}  // namespace kjit
