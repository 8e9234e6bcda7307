#include "compiler/worker/adjoint/objects.hpp"

#include <llvm/IR/Operator.h>

#include <numeric>

#include "compiler/worker/ir/natives.hpp"
#include "compiler/worker/ir/views.hpp"

namespace kjit::adjoint {
namespace {

bool may_be_address(const Type* type) {
  return type->isPointerTy() || (type->isIntegerTy() && type->getIntegerBitWidth() >= 8);
}

}  // namespace

std::optional<Access> Access::of(Instruction& instruction) {
  Access access;
  if (auto* load = dyn_cast<LoadInst>(&instruction)) {
    access = {load->getPointerOperand(), nullptr, load->getType(), 0, load->getAlign()};
  } else if (auto* store = dyn_cast<StoreInst>(&instruction)) {
    access = {store->getPointerOperand(), store->getValueOperand(), getLoadStoreType(store), 0,
              store->getAlign()};
    access.overwrites = true;
  } else if (auto* atomic = dyn_cast<AtomicRMWInst>(&instruction)) {
    access = {atomic->getPointerOperand(), atomic->getValOperand(), atomic->getType(), 0,
              atomic->getAlign()};
    access.adds = is_contained({AtomicRMWInst::FAdd, AtomicRMWInst::FSub}, atomic->getOperation());
    access.overwrites = atomic->getOperation() == AtomicRMWInst::Xchg;
  } else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction)) {
    Value* value = exchange->getNewValOperand();
    access = {exchange->getPointerOperand(), value, value->getType(), 0, exchange->getAlign()};
  } else if (const StringRef name = callee_name(&instruction);
             is_real_bound(name) || name == adds_short_native) {
    Type* type = instruction.getType();
    access = {instruction.getOperand(0), instruction.getOperand(1), type, 0,
              Align(size_of(*instruction.getModule(), type))};
    access.adds = name == adds_short_native;
  } else {
    return std::nullopt;
  }
  access.bytes = static_cast<unsigned>(instruction.getDataLayout().getTypeStoreSize(access.type));
  return access;
}

Path::Path(Value* pointer, const DataLayout& layout) : root(pointer) {
  while (auto* step = dyn_cast<GEPOperator>(root)) {
    step->collectOffset(layout, 64, terms, constant);
    root = step->getPointerOperand();
  }
}

std::uint64_t Path::step() const {
  std::uint64_t common = 0;
  for (const auto& [term, scale] : terms) common = std::gcd(common, scale.abs().getZExtValue());
  return common;
}

Value* Path::offset(Builder& builder) const {
  Value* sum = builder.getInt(constant);
  for (const auto& [term, scale] : terms) {
    sum = builder.CreateNSWAdd(
        builder.CreateNSWMul(builder.CreateSExtOrTrunc(term, builder.getInt64Ty()),
                             builder.getInt(scale)),
        sum);
  }
  return sum;
}

Objects::Objects(const Subject& subject) {
  using Kind = Object::Kind;
  Function& function = *subject.function;
  add({});
  for (unsigned i = 0; i < subject.leaves.size(); ++i) {
    const Parameter& leaf = subject.leaves[i];
    const unsigned own = add({Kind::fixed, function.getArg(i)});
    const unsigned held = leaf.kind == Parameter::Kind::value
                              ? foreign
                              : add({Kind::array, function.getArg(i), 0,
                                     members_in(leaf.dtype, subject.traits->members.at(i))});
    held_[own].set(held);
  }
  for (Instruction& each : instructions(function)) {
    if (auto* local = dyn_cast<AllocaInst>(&each)) {
      if (!local->isStaticAlloca()) refuse(each, no_heap);
      add({Kind::local, local, local->getAllocationSize(function.getDataLayout()).value()});
    } else if (callee_name(&each) == "kjit_scratch") {
      const auto threads = static_cast<std::uint64_t>(subject.traits->block_threads());
      add({Kind::shared, &each, cast<ConstantInt>(each.getOperand(0))->getZExtValue() * threads});
    }
    for (Value* operand : each.operand_values()) {
      if (auto* global = dyn_cast<GlobalVariable>(operand)) add_global(*global, subject);
    }
  }
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (Instruction& each : instructions(function)) has_changed |= follow(each);
  }
}

unsigned Objects::add(Object object) {
  const unsigned number = size();
  if (object.kind != Object::Kind::array) targets_[object.base].set(number);
  held_.emplace_back();
  if (object.is_typed() || number == foreign) held_.back().set(foreign);
  all_.push_back(std::move(object));
  return number;
}

void Objects::add_global(GlobalVariable& global, const Subject& subject) {
  if (targets_.contains(&global)) return;
  const std::uint64_t bytes = size_of(*global.getParent(), global.getValueType());
  if (const auto found = subject.variables->find(std::string_view(global.getName()));
      found != subject.variables->end()) {
    add({Object::Kind::variable, &global, bytes,
         members_in(found->second->dtype, found->second->members)});
  } else if (global.getSection() == shared_section) {
    add({Object::Kind::shared, &global, bytes});
  } else if (const unsigned number = add({Object::Kind::fixed, &global}); global.hasInitializer()) {
    add_held_by(number, *global.getInitializer(), subject);
  }
}

void Objects::add_held_by(unsigned holder, Constant& value, const Subject& subject) {
  if (auto* global = dyn_cast<GlobalVariable>(&value)) {
    add_global(*global, subject);
    held_[holder] |= behind(global);
  } else if (isa<ConstantAggregate, ConstantExpr>(value)) {
    for (Value* part : value.operand_values()) add_held_by(holder, *cast<Constant>(part), subject);
  }
}

bool Objects::follow(Instruction& each) {
  Set found;
  if (const std::optional<Access> access = Access::of(each)) {
    if (!may_be_address(access->type)) return false;
    // Only the first word of a View leads to its elements.
    const Path path(access->pointer, each.getDataLayout());
    const bool is_later_word =
        isa<Argument>(path.root) && path.terms.empty() && path.constant.uge(sizeof(void*));
    bool has_changed = false;
    for (const unsigned object : behind(access->pointer)) {
      if (access->stored != nullptr) {
        has_changed |= held_[object] |= behind(access->stored);
      } else if (!is_later_word || held_[object].test(foreign)) {
        found |= held_[object];
      }
    }
    if (access->stored != nullptr) return has_changed;
  } else if (isa<GetElementPtrInst>(each) || callee_name(&each) == "kjit_locate") {
    found = behind(each.getOperand(0));
  } else if (may_be_address(each.getType()) &&
             !is_contained({"kjit_offset", "kjit_resolve"}, callee_name(&each))) {
    for (Value* operand : each.operand_values()) found |= behind(operand);
  }
  return !found.empty() && (targets_[&each] |= found);
}

bool Objects::starts_at(const Path& path, const Object& object) const {
  if (object.kind != Object::Kind::array) return path.root == object.base;
  const Value* data = path.root;
  while (callee_name(data) == "kjit_locate")
    data = cast<CallInst>(data)->getArgOperand(locate_data);
  return isa<LoadInst>(data) && cast<LoadInst>(data)->getPointerOperand() == object.base;
}

}  // namespace kjit::adjoint
