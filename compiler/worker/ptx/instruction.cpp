#include "compiler/worker/ptx/instruction.hpp"

#include <fmt/format.h>

namespace kjit::ptx {

Instruction::Instruction(Writer& writer)
    : writer_(&writer), statement_(&writer.statement()), left_(statement_->modifiers) {}

void Instruction::translate() {
  static const Translations others = [] {
    Translations all;
    for (const auto table :
         {integer_instructions, bit_instructions, comparison_instructions, conversion_instructions,
          video_instructions, memory_instructions, atomic_instructions, control_instructions,
          warp_instructions, matrix_instructions, texture_instructions})
      all.insert(table().begin(), table().end());
    return all;
  }();
  std::optional<DataType> last;
  for (const std::string_view word : left_) {
    if (const std::optional<DataType> type = DataType::named(word)) last = type;
  }
  const Translations& table = last && last->is_real() && real_instructions().contains(name())
                                  ? real_instructions()
                                  : others;
  const auto found = table.find(name());
  if (found == table.end()) refuse();
  found->second(*this);
  if (!left_.empty()) refuse();
}

void Instruction::refuse() const {
  const std::vector<std::string_view>& modifiers = statement_->modifiers;
  writer_->refuse(fmt::format("the instruction {}{}{}", name(), modifiers.empty() ? "" : ".",
                              fmt::join(modifiers, ".")));
}

bool Instruction::take(std::string_view word) { return take_any({word}).has_value(); }

std::optional<unsigned> Instruction::take_any(Words words) {
  const auto found = std::ranges::find_first_of(left_, words);
  if (found == left_.end()) return std::nullopt;
  const auto position = static_cast<unsigned>(std::ranges::find(words, *found) - words.begin());
  left_.erase(found);
  return position;
}

unsigned Instruction::take_one(Words words) {
  const std::optional<unsigned> position = take_any(words);
  if (!position) refuse();
  return *position;
}

void Instruction::skip(Words words) {
  while (take_any(words)) {
  }
}

std::string_view Instruction::take_prefixed(std::string_view start) {
  const auto found =
      std::ranges::find_if(left_, [&](std::string_view word) { return word.starts_with(start); });
  if (found == left_.end()) return {};
  const std::string_view rest = found->substr(start.size());
  left_.erase(found);
  return rest;
}

bool Instruction::has_type() const {
  return std::ranges::any_of(left_, [](auto word) { return DataType::named(word).has_value(); });
}

DataType Instruction::take_type() {
  for (auto word = left_.begin(); word != left_.end(); ++word) {
    if (const std::optional<DataType> type = DataType::named(*word)) {
      left_.erase(word);
      return *type;
    }
  }
  refuse();
}

DataType Instruction::take_integer_type() {
  const DataType type = take_type();
  if (type.is_real() || type.width > 64) refuse();
  return type;
}

Space Instruction::take_space() {
  constexpr std::array spaces = {Space::global, Space::constant, Space::shared, Space::shared,
                                 Space::local,  Space::param,    Space::param,  Space::param};
  const std::optional<unsigned> position =
      take_any({"global", "const", "shared", "shared::cta", "local", "param", "param::entry",
                "param::func"});
  return position ? spaces.at(*position) : Space::generic;
}

unsigned Instruction::take_lanes() {
  const std::optional<unsigned> position = take_any({"v2", "v4"});
  return position ? 2U << *position : 1;
}

const Operand& Instruction::operand(std::size_t index) const {
  if (index >= count()) writer_->reject("an operand is missing");
  return statement_->operands[index];
}

std::span<const Operand> Instruction::elements(const Operand& operand, std::size_t lanes) const {
  if (operand.kind == Operand::Kind::pair) return elements(operand.parts[0], lanes);
  const std::span<const Operand> all = operand.kind == Operand::Kind::vector && lanes != 1
                                           ? std::span(operand.parts)
                                           : std::span(&operand, 1);
  if (lanes > 1 && operand.kind == Operand::Kind::name) writer_->refuse("a vector register");
  if (lanes != 0 && all.size() != lanes) writer_->reject("a vector has the wrong length");
  return all;
}

std::uint64_t Instruction::constant(std::size_t index) const {
  if (operand(index).kind != Operand::Kind::number) writer_->reject("an operand is not a constant");
  return operand(index).number.bits;
}

void Instruction::out(Value* value, bool is_signed, Value* second) const {
  const Operand& result = operand(0);
  if (result.kind != Operand::Kind::pair) return writer_->write(result, value, is_signed);
  if (second == nullptr) refuse();
  writer_->write(result.parts[0], value, is_signed);
  writer_->write(result.parts[1], second);
}

Value* Instruction::call(const char* native, Type* result, llvm::ArrayRef<Value*> arguments) const {
  return ir::call_named(builder(), native, result != nullptr ? result : builder().getVoidTy(),
                        arguments);
}

bool Instruction::notes_accesses_to(Space space) const {
  const Checks& checks = writer_->unit().checks();
  return space != Space::param && (checks.bounds || checks.races);
}

void Instruction::note_access(Value* pointer, Space space, Value* bytes, unsigned alignment,
                              unsigned flags) const {
  if (!notes_accesses_to(space)) return;
  if (space == Space::shared) flags |= simt::MemoryAccess::shared;
  if (space == Space::global) flags |= simt::MemoryAccess::global;
  if (statement_->line.is_in_library) flags |= simt::MemoryAccess::in_library;
  ir::mark_access(builder(), pointer, bytes, alignment, flags, writer_->site());
}

void Instruction::wait(simt::Wait wait, Value* mask, unsigned detail) const {
  call(ir::wait_native, nullptr,
       {number(wait), number(detail), mask != nullptr ? mask : number(~0U), writer_->site()});
}

void Instruction::set_word(unsigned index, Value* value) const {
  Builder& to = builder();
  Value* bits = to.CreateBitCast(value, to.getIntNTy(value->getType()->getScalarSizeInBits()));
  call("kjit_set_word", nullptr, {number(index), to.CreateZExt(bits, to.getInt64Ty())});
}

Value* Instruction::word(unsigned index, DataType type) const {
  Builder& to = builder();
  Value* bits = call("kjit_word", to.getInt64Ty(), {number(index)});
  return to.CreateBitCast(to.CreateTrunc(bits, to.getIntNTy(type.bits())),
                          writer_->storage_of(type));
}

}  // namespace kjit::ptx
