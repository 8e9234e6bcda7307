#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include <optional>
#include <string>
#include <vector>

// What all passes share. A *native* is a function named kjit_... that the library only declares,
// and that a pass or a device supplies.
namespace kjit::ir {

using namespace llvm;
// kjit or Clang has types of these names too.
using llvm::Argument;
using llvm::Constant;
using llvm::Module;
using llvm::Type;
using llvm::Value;
using Builder = IRBuilder<>;

/// The function that runs one logical thread. It takes a pointer to each leaf of the signature.
inline constexpr const char* thread_name = "kjit_thread";
/// The section that marks a [[kjit::shared]] variable.
inline constexpr const char* shared_section = "kjit_shared";
/// The attribute of a leaf that is a `__restrict__` pointer.
inline constexpr const char* restrict_mark = "kjit-restrict";

/// A list, so that the function may change while it is walked.
template <class Kind = Instruction>
std::vector<Kind*> all_in(Function& function) {
  std::vector<Kind*> found;
  for (Instruction& each : instructions(function)) {
    if (auto* match = dyn_cast<Kind>(&each)) found.push_back(match);
  }
  return found;
}

/// Empty unless `value` is a direct call.
StringRef callee_name(const Value* value);

/// Whether it is an atomic that also orders other accesses.
bool is_ordered_atomic(const Instruction& each);

/// Erases `old`, whose users get `value`. That may be null if there are none.
void replace(Instruction* old, Value* value);

/// `make` gets a builder that stands at the call.
void replace_calls(Function& function, StringRef name,
                   function_ref<Value*(Builder&, CallInst&)> make);

/// Declares the function if the module lacks it.
CallInst* call_named(Builder& builder, StringRef name, Type* result,
                     ArrayRef<Value*> arguments = {});

void inline_call(CallInst& call);
void inline_calls(Function& function, StringRef name);

/// A new function of `arity` pointers that is to call `inner`. It takes `inner`'s place in the
/// debug information, and `builder` is left in its first block.
Function* begin_wrapper(Function& inner, std::size_t arity, Builder& builder);

/// The same for a wrapper with the parameters of `inner`.
Function* begin_replacement(Function& inner, Builder& builder);

/// Gives `wrapper` the name of `inner`, and erases that.
void finish_replacement(Function& wrapper, Function& inner);

/// Has `body` write code that runs only if the condition holds. `builder` must stand before an
/// instruction, and does so again afterwards.
void emit_if(Builder& builder, Value* condition, function_ref<void()> body,
             function_ref<void()> otherwise = nullptr);

/// The same for `for (i = first; i < end; i += step) body(i);`, which is never unrolled.
void emit_loop(Builder& builder, Value* first, Value* end, Value* step,
               function_ref<void(Value*)> body);

Type* bytes_type(LLVMContext& context, std::uint64_t count);
Value* at_offset(Builder& builder, Value* pointer, std::uint64_t bytes);
AllocaInst* make_local(Function& function, std::uint64_t bytes, Align alignment);
std::uint64_t size_of(const Module& module, Type* type);

/// Turns each constant expression among the function's operands into instructions.
void expand_constant_expressions(Function& function);

/// Drops the functions and variables that `root` does not reach.
void drop_unused(Function& root);

/// What the constant holds in memory, with zeros for padding. Nothing if it holds an address.
std::optional<std::string> bytes_of(const Constant& value, const DataLayout& layout);

}  // namespace kjit::ir
