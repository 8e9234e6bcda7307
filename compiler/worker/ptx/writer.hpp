#pragma once

#include "compiler/worker/ptx/data_type.hpp"
#include "compiler/worker/ptx/unit.hpp"

namespace kjit::ptx {

/// Stands for the start of dynamic shared memory, until all static variables have their places.
inline constexpr const char* dynamic_shared_native = "kjit_dynamic_shared";

/// Writes the IR of one function. Each register is a local variable, which LLVM then promotes.
class Writer {
 public:
  Writer(Unit& unit, const Function& function);
  void write_body();

  Unit& unit() const { return *unit_; }
  Builder& builder() { return builder_; }
  const Statement& statement() const { return *statement_; }

  /// A float or a double for those two, and else an integer.
  Type* storage_of(DataType type);

  /// A register may be wider than the type. Braces pack and unpack.
  Value* read(const Operand& operand, DataType type);
  void write(const Operand& operand, Value* value, bool is_signed = false);

  /// Null for a number, or for a name that is not declared.
  const Declaration* declaration_of(const Operand& operand) const;

  /// Where `[...]` leads, and in which space if its base is a variable.
  std::pair<Value*, Space> address(const Operand& operand, Space space);
  /// Where a register or a variable is.
  Value* pointer_to(const Operand& operand);
  /// For `[...]` in a kernel's parameters: how far into the packed arguments it leads.
  std::optional<std::uint64_t> offset_in_arguments(const Operand& operand) const;
  /// Under bounds checks, notes that a 64-bit address leads into that array.
  Value* with_origin(Value* address, Value* origin);

  Value* self() const { return function_->getArg(0); }
  Value* shared() const { return function_->getArg(1); }
  /// Loads from the simt::Thread.
  Value* field(std::size_t offset, Type* type);
  Value* lane();
  Value* carry_flag();
  Value* temporary(std::uint64_t bytes, std::uint64_t alignment = 8);
  /// The statement's simt::Site.
  Value* site();

  llvm::BasicBlock* new_block();
  llvm::BasicBlock* label(std::string_view name);
  const std::vector<std::string_view>& branch_table(std::string_view name) const;
  /// Goes on in `block`, which is placed after the current one.
  void enter(llvm::BasicBlock* block);
  void only_if(Value* condition, llvm::function_ref<void()> write_code);

  /// For PTX that is not valid. Throws LoadError.
  [[noreturn]] void reject(std::string_view problem) const;
  /// Throws Untranslatable.
  [[noreturn]] void refuse(std::string_view what) const;

 private:
  /// The scope that declares it, too.
  std::pair<const Declaration*, std::size_t> find(std::string_view name) const;
  /// The number that a variable's name stands for, in its own space.
  Value* address_of(const Operand& operand, const Declaration& variable);
  Value* read_name(const Operand& operand);
  Type* register_type(const Declaration& declared);
  Value* convert(Value* value, Type* type, bool is_signed);

  Unit* unit_;
  const Function* source_;
  Body body_;
  llvm::Function* function_;
  Builder builder_;
  const Statement* statement_ = nullptr;
  std::map<std::pair<std::size_t, std::string_view>, Value*> places_;
  std::map<std::pair<std::size_t, std::string_view>, llvm::BasicBlock*> labels_;
  Value* carry_ = nullptr;
};

/// Null if there is no such special register.
Value* read_special_register(Writer& writer, const Operand& operand);

}  // namespace kjit::ptx
