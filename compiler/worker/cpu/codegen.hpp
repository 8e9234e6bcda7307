#pragma once

#include <memory>
#include <string>
#include <vector>

namespace llvm {
class Function;
class LLVMContext;
class Module;
class TargetMachine;
}  // namespace llvm

namespace kjit {

/// A CPU in LLVM's terms.
struct Processor {
  std::string name;
  std::vector<std::string> features;  ///< Each with its sign: `+avx2`.
};

Processor this_processor();

/// With this machine's triple and layout.
std::unique_ptr<llvm::Module> empty_module(llvm::LLVMContext& context);

/// Takes one module to machine code.
class CodeGenerator {
 public:
  CodeGenerator(llvm::Module& module, const Processor& processor, bool is_for_debugger);
  CodeGenerator(const CodeGenerator&) = delete;
  CodeGenerator& operator=(const CodeGenerator&) = delete;
  ~CodeGenerator();

  /// Only these are exported afterwards. A function that is marked `noinline` stays too.
  void inline_all_but(const std::vector<std::string>& kept);
  /// Unrolls, and puts in registers, all that the full optimiser would.
  void simplify(llvm::Function& function);
  /// Optimises the module first.
  std::string object_file();

 private:
  llvm::Module* module_;
  bool is_for_debugger_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace kjit
