#include "compiler/worker/ptx/writer.hpp"

#include "compiler/worker/ir/check_natives.hpp"
#include "compiler/worker/ptx/instruction.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit::ptx {

Writer::Writer(Unit& unit, const Function& function)
    : unit_(&unit),
      source_(&function),
      body_(read_body(function, unit.outline())),
      function_(&unit.function_for(function)),
      builder_(llvm::BasicBlock::Create(function_->getContext(), "", function_)) {
  unsigned index = 0;
  for (const auto* list : {&function.results, &function.parameters}) {
    for (const Declaration& each : *list) {
      places_[{0, each.name}] = function.is_kernel ? ir::at_offset(builder_, function_->getArg(2),
                                                                   unit.offset_of_argument(index))
                                                   : function_->getArg(2 + index);
      ++index;
    }
  }
}

void Writer::write_body() {
  for (const Statement& statement : body_.statements) {
    statement_ = &statement;
    if (statement.is_label) {
      enter(label(statement.name));
      continue;
    }
    builder_.SetCurrentDebugLocation(llvm::DILocation::get(
        builder_.getContext(), unit_->site_number(statement), 0, function_->getSubprogram()));
    const auto write_instruction = [&] {
      Instruction(*this).translate();
      if (builder_.GetInsertBlock()->getTerminator() != nullptr) enter(new_block());
    };
    statement.guard ? only_if(read(*statement.guard, pred), write_instruction)
                    : write_instruction();
  }
  builder_.CreateRetVoid();
}

void Writer::reject(std::string_view problem) const {
  fail<LoadError>("line {} of the PTX is not valid: {}",
                  unit_->outline().line_of(statement_->name.data()), printable(problem));
}

void Writer::refuse(std::string_view what) const {
  std::string site = unit_->site_text(unit_->site_number(*statement_));
  replace_all(site, "\n", "\n    ");
  throw Untranslatable(fmt::format("it uses {}, at {}", printable(what), site));
}

Type* Writer::storage_of(DataType type) {
  if (type == f32) return builder_.getFloatTy();
  return type == f64 ? builder_.getDoubleTy() : builder_.getIntNTy(type.bits());
}

Type* Writer::register_type(const Declaration& declared) {
  const std::optional<DataType> type =
      DataType::named(declared.type.substr(declared.type.empty() ? 0 : 1));
  if (!type || declared.lanes != 1)
    refuse(fmt::format("the vector or opaque register {}", declared.name));
  return storage_of(*type);
}

std::pair<const Declaration*, std::size_t> Writer::find(std::string_view name) const {
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  for (std::size_t index = statement_->scope;; index = body_.scopes[index].parent) {
    const Scope& scope = body_.scopes[index];
    if (const auto found = scope.names.find(name); found != scope.names.end())
      return {&found->second, index};
    for (std::size_t stem = digits; stem < name.size(); ++stem) {
      const auto found = scope.numbered.find(name.substr(0, stem));
      std::uint64_t number = 0;
      if (found != scope.numbered.end() &&
          !llvm::StringRef(name.substr(stem)).getAsInteger(10, number) &&
          number < found->second.numbered)
        return {&found->second, index};
    }
    if (index == 0) break;
  }
  const auto found = unit_->outline().variables.find(name);
  return {found != unit_->outline().variables.end() ? &found->second : nullptr, 0};
}

const Declaration* Writer::declaration_of(const Operand& operand) const {
  return operand.kind == Operand::Kind::name ? find(operand.name).first : nullptr;
}

Value* Writer::temporary(std::uint64_t bytes, std::uint64_t alignment) {
  return ir::make_local(*function_, bytes, llvm::Align(alignment));
}

Value* Writer::pointer_to(const Operand& operand) {
  const auto [declared, scope] = find(operand.name);
  if (declared == nullptr) reject(fmt::format("'{}' is not declared", operand.name));
  Value*& place = places_[{scope, operand.name}];
  if (place == nullptr && declared->space == Space::reg) {
    Builder at_entry(&function_->getEntryBlock(), function_->getEntryBlock().begin());
    Type* type = register_type(*declared);
    place = at_entry.CreateAlloca(type);
    // A register that was never set must not make the optimiser drop the code that reads it.
    at_entry.CreateStore(llvm::Constant::getNullValue(type), place);
  } else if (place == nullptr) {
    place = temporary(declared->bytes, declared->alignment);
  }
  return place;
}

Value* Writer::with_origin(Value* address, Value* origin) {
  return unit_->checks().bounds
             ? ir::call_pure(builder_, ir::origin_native, address->getType(), {address, origin})
             : address;
}

Value* Writer::address_of(const Operand& operand, const Declaration& variable) {
  Type* word = builder_.getInt64Ty();
  if (variable.space == Space::local || variable.space == Space::param)
    return builder_.CreatePtrToInt(pointer_to(operand), word);
  if (variable.space != Space::shared && !variable.offset)
    refuse(fmt::format("the variable {}, which has no memory in its PTX", variable.name));
  const simt::Origin origin = unit_->origin_of(variable);
  Value* address = builder_.getInt64(unit_->variables()[origin - 1].offset);
  if (variable.space != Space::shared) {
    Value* all = field(offsetof(simt::Thread, variables), builder_.getPtrTy());
    address = builder_.CreatePtrToInt(builder_.CreatePtrAdd(all, address), word);
  } else if (variable.is_extern) {
    address = ir::call_pure(builder_, dynamic_shared_native, word, {});
  }
  return with_origin(address, builder_.getInt32(origin));
}

Value* Writer::convert(Value* value, Type* type, bool is_signed) {
  if (value->getType() == type) return value;
  const auto as_bits = [&](Type* each) { return builder_.getIntNTy(each->getScalarSizeInBits()); };
  Value* bits = builder_.CreateBitCast(value, as_bits(value->getType()));
  return builder_.CreateBitCast(builder_.CreateIntCast(bits, as_bits(type), is_signed), type);
}

Value* Writer::read_name(const Operand& operand) {
  if (const Declaration* declared = declaration_of(operand)) {
    return declared->space == Space::reg
               ? builder_.CreateLoad(register_type(*declared), pointer_to(operand))
               : address_of(operand, *declared);
  }
  if (const auto function = unit_->outline().functions.find(operand.name);
      function != unit_->outline().functions.end())
    return builder_.getInt64(function->second.address);
  if (Value* special = read_special_register(*this, operand)) return special;
  refuse(fmt::format("the register {}", operand.name));
}

Value* Writer::read(const Operand& operand, DataType type) {
  Type* storage = storage_of(type);
  if (operand.kind == Operand::Kind::number) {
    const Number& number = operand.number;
    if (type == pred) return builder_.getInt1(number.bits != 0);
    const bool is_converted = number.kind != Number::Kind::integer && (type == f32 || type == f64);
    return convert(builder_.getInt64(is_converted ? number.as_real(type.width) : number.bits),
                   storage, true);
  }
  if (operand.kind == Operand::Kind::vector && !operand.parts.empty() &&
      type.bits() % operand.parts.size() == 0) {
    if (operand.parts.size() == 1) return read(operand.parts[0], type);
    const auto width = static_cast<unsigned>(type.bits() / operand.parts.size());
    Value* packed = builder_.getIntN(type.bits(), 0);
    for (const Operand& part : llvm::reverse(operand.parts)) {
      packed = builder_.CreateOr(
          builder_.CreateShl(packed, width),
          convert(read(part, {DataType::untyped, width}), packed->getType(), false));
    }
    return convert(packed, storage, false);
  }
  if (operand.kind != Operand::Kind::name) reject("an operand is not a value");
  Value* value = convert(read_name(operand), storage, type.is_signed());
  if (operand.is_negated && type != pred) refuse("a negated operand");
  if (operand.is_negated) return builder_.CreateNot(value);
  if (operand.number.bits == 0) return value;
  if (type.is_real()) reject("a constant is added to a floating-point register");
  return builder_.CreateAdd(value, convert(builder_.getInt64(operand.number.bits), storage, true));
}

void Writer::write(const Operand& operand, Value* value, bool is_signed) {
  const unsigned bits = value->getType()->getScalarSizeInBits();
  if (operand.kind == Operand::Kind::vector && !operand.parts.empty() &&
      bits % operand.parts.size() == 0) {
    if (operand.parts.size() == 1) return write(operand.parts[0], value, is_signed);
    const auto width = static_cast<unsigned>(bits / operand.parts.size());
    Value* rest = builder_.CreateBitCast(value, builder_.getIntNTy(bits));
    for (const Operand& part : operand.parts) {
      write(part, builder_.CreateTrunc(rest, builder_.getIntNTy(width)));
      rest = builder_.CreateLShr(rest, width);
    }
    return;
  }
  if (operand.name == "_") return;
  const Declaration* declared = declaration_of(operand);
  if (declared == nullptr || declared->space != Space::reg)
    reject("a result does not go to a register");
  builder_.CreateStore(convert(value, register_type(*declared), is_signed), pointer_to(operand));
}

std::pair<Value*, Space> Writer::address(const Operand& operand, Space space) {
  if (operand.kind != Operand::Kind::address || operand.parts.size() != 1)
    reject("an operand is not an address");
  Operand base = operand.parts[0];
  Value* offset =
      builder_.getInt64(base.kind == Operand::Kind::name ? std::exchange(base.number, {}).bits : 0);
  if (const Declaration* declared = declaration_of(base);
      declared != nullptr && declared->space != Space::reg) {
    space = declared->space;
    if (space == Space::local || space == Space::param)
      return {builder_.CreatePtrAdd(pointer_to(base), offset), space};
  }
  Value* start = space == Space::shared
                     ? builder_.CreatePtrAdd(
                           shared(), builder_.CreateSExt(read(base, u32), builder_.getInt64Ty()))
                     : builder_.CreateIntToPtr(read(base, u64), builder_.getPtrTy());
  return {builder_.CreatePtrAdd(start, offset), space};
}

std::optional<std::uint64_t> Writer::offset_in_arguments(const Operand& operand) const {
  const Operand& base = operand.parts.at(0);
  const auto found = std::ranges::find(source_->parameters, base.name, &Declaration::name);
  if (!source_->is_kernel || found == source_->parameters.end() || base.number.bits >= found->bytes)
    return std::nullopt;
  return unit_->offset_of_argument(static_cast<std::size_t>(found - source_->parameters.begin())) +
         base.number.bits;
}

Value* Writer::field(std::size_t offset, Type* type) {
  return builder_.CreateLoad(type, ir::at_offset(builder_, self(), offset));
}

Value* Writer::lane() {
  return builder_.CreateAnd(field(offsetof(simt::Thread, local), builder_.getInt32Ty()),
                            simt::warp_size - 1);
}

Value* Writer::carry_flag() {
  if (carry_ == nullptr) carry_ = temporary(1, 1);
  return carry_;
}

Value* Writer::site() {
  return ir::site_constant(*function_->getParent(),
                           unit_->site_text(unit_->site_number(*statement_)));
}

llvm::BasicBlock* Writer::new_block() {
  return llvm::BasicBlock::Create(builder_.getContext(), "", function_);
}

llvm::BasicBlock* Writer::label(std::string_view name) {
  std::size_t index = statement_->scope;
  for (; !body_.scopes[index].labels.contains(name); index = body_.scopes[index].parent) {
    if (index == 0) reject(fmt::format("there is no label '{}'", name));
  }
  llvm::BasicBlock*& block = labels_[{index, name}];
  if (block == nullptr) block = new_block();
  return block;
}

const std::vector<std::string_view>& Writer::branch_table(std::string_view name) const {
  std::size_t index = statement_->scope;
  for (; !body_.scopes[index].branch_tables.contains(name); index = body_.scopes[index].parent) {
    if (index == 0) reject(fmt::format("there is no list of targets '{}'", name));
  }
  return body_.scopes[index].branch_tables.at(name);
}

void Writer::enter(llvm::BasicBlock* block) {
  if (builder_.GetInsertBlock()->getTerminator() == nullptr) builder_.CreateBr(block);
  block->moveAfter(builder_.GetInsertBlock());
  builder_.SetInsertPoint(block);
}

void Writer::only_if(Value* condition, llvm::function_ref<void()> write_code) {
  llvm::BasicBlock* inside = new_block();
  llvm::BasicBlock* after = new_block();
  builder_.CreateCondBr(condition, inside, after);
  enter(inside);
  write_code();
  enter(after);
}

}  // namespace kjit::ptx
