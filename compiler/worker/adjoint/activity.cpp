#include "compiler/worker/adjoint/activity.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

#include <bit>
#include <numeric>

#include "compiler/worker/adjoint/slopes.hpp"

namespace kjit::adjoint {
namespace {

std::uint64_t all_bytes(unsigned count) {
  return maskTrailingOnes<std::uint64_t>(std::min(count, 64U));
}
std::uint64_t all_bytes(const Type* type) { return all_bytes(type->getScalarSizeInBits() / 8); }

Bits whole_number(const Type* type) { return {1, all_bytes(type), all_bytes(type)}; }

Bits joined(const Bits& a, const Bits& b) {
  return {a.starts | b.starts, a.maybe | b.maybe, a.surely | b.surely,
          a.broken_by != nullptr ? a.broken_by : b.broken_by};
}

Bits shifted(const Bits& bits, int bytes, std::uint64_t kept) {
  const auto move = [&](std::uint64_t mask) {
    return (bytes >= 0 ? mask << bytes : mask >> -bytes) & kept;
  };
  return {move(bits.starts), move(bits.maybe), move(bits.surely), bits.broken_by};
}

/// A bit for each byte of `value` that is all ones.
std::uint64_t full_bytes(const APInt& value) {
  std::uint64_t mask = 0;
  for (unsigned i = 0; i < std::min(value.getBitWidth() / 8, 64U); ++i)
    mask |= std::uint64_t{value.extractBitsAsZExtValue(8, i * 8) == 0xff} << i;
  return mask;
}

char letter_of(const Type* real) {
  return real->isDoubleTy() ? member::of_double : member::of_float;
}

}  // namespace

SmallVector<unsigned> each_bit(std::uint64_t mask) {
  SmallVector<unsigned> positions;
  for (; mask != 0; mask &= mask - 1)
    positions.push_back(static_cast<unsigned>(std::countr_zero(mask)));
  return positions;
}

Activity::Activity(const Subject& subject, const Objects& objects)
    : subject_(&subject),
      objects_(&objects),
      layout_(&subject.function->getDataLayout()),
      is_active_(objects.size()),
      granules_(objects.size(), sizeof(double)),
      wide_(Type::getFloatTy(subject.function->getContext())) {
  Function& function = *subject.function;
  bool moves_doubles = false;
  for (unsigned i = 0; i < objects.size(); ++i) {
    const Object& object = objects[i];
    if (!object.is_typed() || !has_reals(object.members)) continue;
    is_active_[i] = object.kind == Object::Kind::variable
                        ? subject.has_active_variables
                        : subject.gradients[cast<Argument>(object.base)->getArgNo()] != 0;
    moves_doubles |= is_active_[i] && is_contained(object.members, member::of_double);
  }
  spread();
  for (Instruction& each : instructions(function)) {
    if (chooses_between_kinds(each)) mixed_.insert(&each);
  }
  if (!mixed_.empty()) {
    bits_.clear();
    spread();
  }
  for (Instruction& each : instructions(function)) {
    check(each);
    moves_doubles |= isa<StoreInst, BitCastInst>(each) &&
                     each.getOperand(0)->getType()->isDoubleTy() &&
                     of(each.getOperand(0)).starts != 0;
  }
  if (moves_doubles) wide_ = Type::getDoubleTy(function.getContext());
}

void Activity::spread() {
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (Instruction& each : instructions(*subject_->function)) {
      const std::optional<Access> access = Access::of(each);
      if (access) has_changed |= note_access(*access);
      if (access && access->stored != nullptr) continue;
      const Bits before = of(&each);
      Bits now = joined(before, access ? loaded(*access) : computed(each));
      if (mixed_.contains(&each)) now.surely = 0;
      if (now == before) continue;
      bits_[&each] = now;
      has_changed = true;
    }
  }
}

bool Activity::chooses_between_kinds(Instruction& each) const {
  if (!isa<PHINode, SelectInst>(each)) return false;
  return any_of(
      drop_begin(each.operand_values(), isa<SelectInst>(each) ? 1 : 0), [&](Value* choice) {
        const bool may_be_integer = choice->getType()->isIntegerTy() || isa<BitCastInst>(choice);
        return may_be_integer && !isa<Constant>(choice) &&
               (of(&each).surely & ~of(choice).maybe) != 0;
      });
}

SmallVector<unsigned> Activity::active_behind(const Access& access) const {
  SmallVector<unsigned> found;
  for (const unsigned object : objects_->behind(access.pointer)) {
    if (is_active_[object]) found.push_back(object);
  }
  return found;
}

SmallVector<std::uint64_t> Activity::positions(const Access& access, const Object& object) const {
  const std::uint64_t size = object.members.size();
  if (size == 0) return {};
  const Path path(access.pointer, *layout_);
  const bool is_known = objects_->starts_at(path, object);
  std::uint64_t unit = 1;  // An element is at least as aligned as its widest number.
  for (const char letter : object.members)
    unit = std::max<std::uint64_t>(unit, real_type_of(letter).size());
  const std::uint64_t step =
      std::gcd(size, is_known ? path.step() : std::min(unit, access.alignment.value()));
  const auto period = static_cast<std::int64_t>(step);
  SmallVector<std::uint64_t> all;
  for (auto at = static_cast<std::uint64_t>(
           is_known ? (path.constant.srem(period) + period) % period : 0);
       at < size; at += step)
    all.push_back(at);
  return all;
}

SmallVector<Member> Activity::members(const Access& access, const Object& object) const {
  const SmallVector<std::uint64_t> all = positions(access, object);
  const MemberMap starts = starts_in(object.members);
  const bool is_real = access.type->isFloatingPointTy();
  SmallVector<Member> found;
  for (unsigned at = 0; at < (is_real ? 1 : access.bytes); ++at) {
    for (const char letter : member::reals) {
      const auto matches = count_if(
          all, [&](std::uint64_t each) { return starts[(each + at) % starts.size()] == letter; });
      if (matches > 0 && (!is_real || letter == letter_of(access.type)))
        found.push_back({at, letter, is_real || matches == std::ssize(all)});
    }
  }
  return found;
}

Bits Activity::typed_bits(const Access& access, const Object& object) const {
  Bits bits;
  for (const Member& each : members(access, object)) bits.starts |= std::uint64_t{1} << each.at;
  const SmallVector<std::uint64_t> all = positions(access, object);
  for (unsigned at = 0; at < access.bytes; ++at) {
    const auto reals = count_if(all, [&](std::uint64_t each) {
      return real_type_of(object.members[(each + at) % object.members.size()]) != DType();
    });
    bits.maybe |= std::uint64_t{reals > 0} << at;
    bits.surely |= std::uint64_t{reals > 0 && reals == std::ssize(all)} << at;
  }
  return bits;
}

Bits Activity::loaded(const Access& access) const {
  const SmallVector<unsigned> active = active_behind(access);
  if (active.empty() || access.type->isPointerTy()) return {};
  if (access.type->isFloatingPointTy()) return whole_number(access.type);
  Bits bits;
  for (const unsigned object : active) {
    if ((*objects_)[object].is_typed()) {
      bits = joined(bits, typed_bits(access, (*objects_)[object]));
      continue;
    }
    for (unsigned at = 0; at < access.bytes; at += granules_[object])
      bits.starts |= std::uint64_t{1} << at;
    bits.maybe = all_bytes(access.bytes);
  }
  if (objects_->behind(access.pointer).count() > 1) bits.surely = 0;
  return bits;
}

bool Activity::note_access(const Access& access) {
  const std::uint64_t starts = access.stored != nullptr ? of(access.stored).starts : 0;
  auto places = static_cast<unsigned>(access.bytes | access.alignment.value());
  for (const unsigned at : each_bit(starts)) places |= at;
  bool has_changed = false;
  for (const unsigned object : objects_->behind(access.pointer)) {
    if (!(*objects_)[object].is_private()) continue;
    const unsigned granule = 1U << std::countr_zero(places | granules_[object]);
    has_changed |= std::exchange(granules_[object], granule) != granule;
    if (starts != 0 && !is_active_[object]) has_changed = is_active_[object] = true;
  }
  return has_changed;
}

SmallVector<std::pair<Value*, int>> Activity::moves(Instruction& each) const {
  if (each.getNumOperands() == 0) return {};
  Value* first = each.getOperand(0);
  if (isa<TruncInst, ZExtInst, FreezeInst, BitCastInst>(each)) return {{first, 0}};
  if (is_shuffle(&each)) return {{each.getOperand(1), 0}};
  if (isa<SelectInst>(each)) return {{each.getOperand(1), 0}, {each.getOperand(2), 0}};
  if (callee_name(&each) == attach_native) return {{first, 0}, {each.getOperand(1), 0}};
  if (!isa<BinaryOperator>(each)) return {};
  Value* second = each.getOperand(1);
  const auto* constant = dyn_cast<ConstantInt>(second);
  if (each.isLogicalShift() && constant != nullptr && constant->getValue().urem(8) == 0 &&
      constant->getValue().ult(512)) {
    const int bytes = static_cast<int>(constant->getZExtValue() / 8);
    return {{first, each.getOpcode() == Instruction::Shl ? bytes : -bytes}};
  }
  if (each.getOpcode() == Instruction::And && constant != nullptr &&
      (of(first).maybe & ~full_bytes(constant->getValue()) & ~full_bytes(~constant->getValue())) ==
          0)
    return {{first, 0}};
  const auto has_room = [&](Value* value, Value* other) {
    return (of(value).maybe & ~full_bytes(computeKnownBits(other, *layout_).Zero)) == 0;
  };
  if (each.getOpcode() == Instruction::Or &&
      ((has_room(first, second) && has_room(second, first)) ||
       cast<PossiblyDisjointInst>(each).isDisjoint()))
    return {{first, 0}, {second, 0}};
  return {};
}

Bits Activity::integer(Instruction& each) const {
  Bits inputs;
  for (Value* operand : each.operand_values()) {
    if (operand->getType()->isIntegerTy() || isa<BitCastInst>(each))
      inputs = joined(inputs, of(operand));
  }
  if (inputs == Bits() || isa<ICmpInst>(each) || callee_name(&each) == detach_native) return {};
  if (isa<PHINode>(each)) return inputs;
  std::uint64_t kept = all_bytes(each.getType());
  const auto sources = moves(each);
  if (sources.empty()) {
    if (inputs.surely == 0 && inputs.broken_by == nullptr)
      return {(inputs.starts | 1) & kept, kept};
    return {.broken_by = inputs.broken_by != nullptr ? inputs.broken_by : &each};
  }
  if (each.getOpcode() == Instruction::And)
    kept &= full_bytes(cast<ConstantInt>(each.getOperand(1))->getValue());
  Bits bits;
  for (const auto& [source, bytes] : sources) bits = joined(bits, shifted(of(source), bytes, kept));
  // Its two numbers may differ in size.
  if (callee_name(&each) == attach_native && bits.starts != 0) return {1, kept, 0, bits.broken_by};
  return bits;
}

Bits Activity::computed(Instruction& each) const {
  Type* type = each.getType();
  if (type->isIntegerTy()) return integer(each);
  if (!type->isFloatingPointTy() || is_flat(each)) return {};
  const bool depends = any_of(each.operand_values(), [&](Value* operand) {
    return (operand->getType()->isFloatingPointTy() || isa<BitCastInst>(each)) &&
           (of(operand).starts & 1) != 0;
  });
  return depends ? whole_number(type) : Bits();
}

void Activity::check(Instruction& each) const {
  if (const std::optional<Access> access = Access::of(each)) return check_access(each, *access);
  if (!isa<BitCastInst, SIToFPInst, UIToFPInst>(each) || !each.getType()->isFloatingPointTy())
    return;
  const Bits bits = of(each.getOperand(0));
  if (bits.broken_by != nullptr) subject_->refuse_bit_cast(*bits.broken_by);
  const bool is_whole = isa<BitCastInst>(each) && (bits.starts & (bits.surely | 1)) == 1 &&
                        bits.maybe == all_bytes(each.getType());
  if (bits.surely != 0 && !is_whole) subject_->refuse_bit_cast(each);
}

void Activity::check_access(Instruction& each, const Access& access) const {
  const Objects::Set targets = objects_->behind(access.pointer);
  const Bits stored = access.stored != nullptr ? of(access.stored) : Bits();
  if (stored.broken_by != nullptr) subject_->refuse_bit_cast(*stored.broken_by);
  if (stored.surely != 0 && targets.find_last() <= static_cast<int>(Objects::foreign))
    subject_->refuse(each,
                     "this writes a number that has a gradient through an address that kjit cannot "
                     "follow; pass the array as a View");
  const bool is_real = access.type->isFloatingPointTy();
  const bool is_other_atomic = access.stored != nullptr && !access.adds && !access.overwrites;
  if (is_other_atomic && (is_real || stored.surely != 0) && !active_behind(access).empty())
    subject_->refuse(each,
                     "of the atomic operations, only additions and subtractions have a derivative");
  if (targets.count() != 1) return;
  const auto number = static_cast<unsigned>(targets.find_first());
  const Object& object = (*objects_)[number];
  if (!object.is_typed()) return;
  const Bits there = typed_bits(access, object);
  const std::uint64_t sure = stored.surely & all_bytes(access.bytes);
  if ((sure & ~there.maybe) != 0 || (sure & there.surely & there.starts & ~stored.starts) != 0 ||
      (is_real && is_active_[number] && there.starts == 0))
    subject_->refuse_bit_cast(each);
}

}  // namespace kjit::adjoint
