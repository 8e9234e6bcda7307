#pragma once

#include "compiler/worker/ir/check_natives.hpp"
#include "compiler/worker/ptx/writer.hpp"

namespace kjit::ptx {

/// One instruction on its way to IR. Whatever translates it takes each modifier that it follows,
/// and one that is left over makes the kernel Untranslatable. So none is ever ignored in silence.
class Instruction {
 public:
  using Words = std::initializer_list<std::string_view>;

  explicit Instruction(Writer& writer);
  void translate();

  Writer& writer() const { return *writer_; }
  Builder& builder() const { return writer_->builder(); }
  std::string_view name() const { return statement_->name; }

  bool take(std::string_view word);
  /// The position in `words` of the first modifier that is among them.
  std::optional<unsigned> take_any(Words words);
  unsigned take_one(Words words);
  /// For modifiers that change nothing on a CPU.
  void skip(Words words);
  /// The first that starts so, without that start; empty if there is none.
  std::string_view take_prefixed(std::string_view start);
  /// The first type that is left.
  DataType take_type();
  DataType take_integer_type();
  bool has_type() const;
  Space take_space();
  /// 2 for `.v2`, and 1 for no vector.
  unsigned take_lanes();

  std::size_t count() const { return statement_->operands.size(); }
  const Operand& operand(std::size_t index) const;
  /// An operand's elements: itself, or what it has in braces. There must be `lanes`, unless it is
  /// 0.
  std::span<const Operand> elements(const Operand& operand, std::size_t lanes = 0) const;
  /// An operand that must be a number.
  std::uint64_t constant(std::size_t index) const;

  Value* in(std::size_t index, DataType type) const { return writer_->read(operand(index), type); }
  /// Writes the first operand. `second` is for `d|p`, and may be null if there is none.
  void out(Value* value, bool is_signed = false, Value* second = nullptr) const;

  /// Calls a function of the harness's; see cpu/harness/. A pure one only computes its result.
  Value* call(const char* native, Type* result, llvm::ArrayRef<Value*> arguments = {}) const;
  Value* compute(const char* native, Type* result, llvm::ArrayRef<Value*> arguments) const {
    return ir::call_pure(builder(), native, result, arguments);
  }
  template <class Small>
  Value* number(Small value) const {
    return builder().getInt32(static_cast<unsigned>(value));
  }

  bool notes_accesses_to(Space space) const;
  /// Under checks, says that the next instruction touches these bytes.
  void note_access(Value* pointer, Space space, Value* bytes, unsigned alignment,
                   unsigned flags) const;
  /// Hands the thread's request to the scheduler. Its words are there before and after.
  void wait(simt::Wait wait, Value* mask, unsigned detail = 0) const;
  void set_word(unsigned index, Value* value) const;
  Value* word(unsigned index, DataType type) const;

  [[noreturn]] void refuse() const;

 private:
  Writer* writer_;
  const Statement* statement_;
  std::vector<std::string_view> left_;
};

/// What translates each instruction, by name.
using Translations = std::map<std::string_view, void (*)(Instruction&)>;

/// For instructions with a floating-point type. It comes before the others.
const Translations& real_instructions();
const Translations& integer_instructions();
const Translations& bit_instructions();
const Translations& comparison_instructions();
const Translations& conversion_instructions();
const Translations& video_instructions();
const Translations& memory_instructions();
const Translations& atomic_instructions();
const Translations& control_instructions();
const Translations& warp_instructions();
const Translations& matrix_instructions();
const Translations& texture_instructions();

}  // namespace kjit::ptx
