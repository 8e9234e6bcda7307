#include "compiler/worker/adjoint/shadows.hpp"

#include <llvm/IR/PatternMatch.h>

#include "compiler/worker/ir/views.hpp"
#include "kjit/kernel/abi.hpp"

namespace kjit::adjoint {
namespace {

constexpr unsigned resolve_index = 3;

bool is_short(const Cell& cell) { return real_type_of(cell.letter).size() == 2; }

Type* stored_type(Builder& builder, const Cell& cell) {
  if (is_short(cell)) return builder.getInt16Ty();
  return cell.letter == member::of_double ? builder.getDoubleTy() : builder.getFloatTy();
}

Value* is_bfloat(Builder& builder, const Cell& cell) {
  return builder.getInt1(cell.letter == member::of_bfloat16);
}

Value* widened(Builder& builder, const Cell& cell, Value* stored) {
  if (!is_short(cell)) return builder.CreateBitCast(stored, stored_type(builder, cell));
  return call_named(builder, "kjit_widen_short", builder.getFloatTy(),
                    {stored, is_bfloat(builder, cell)});
}

/// The dimension of the launch, or -1 for the thread's number, with the offset of the View's axis.
using Tie = std::pair<std::int64_t, std::uint64_t>;

/// Adds the axes along which the element's index is the thread's own position.
void add_ties(Value* step, std::set<Tie>& ties) {
  using namespace PatternMatch;
  auto* instruction = dyn_cast<Instruction>(step);
  if (instruction == nullptr) return;
  if (callee_name(step) == "kjit_resolve") {
    Value* index = instruction->getOperand(resolve_index);
    Value* narrowed = nullptr;
    if (match(index, m_ZExtOrSExt(m_Value(narrowed))) && narrowed->getType()->isIntegerTy(32))
      match(narrowed, m_Trunc(m_Value(index)));
    auto* axis = dyn_cast<LoadInst>(instruction->getOperand(0));
    if (axis == nullptr) return;
    const std::uint64_t offset =
        Path(axis->getPointerOperand(), axis->getDataLayout()).constant.getZExtValue();
    if (callee_name(index) == "kjit_thread_id") ties.emplace(-1, offset);
    if (callee_name(index) != "kjit_thread_position") return;
    if (const auto* dimension = dyn_cast<ConstantInt>(cast<CallInst>(index)->getArgOperand(0)))
      ties.emplace(dimension->getSExtValue(), offset);
  } else if (is_contained({"kjit_locate", "kjit_offset"}, callee_name(step)) ||
             instruction->getOpcode() == Instruction::Mul) {
    for (Value* operand : instruction->operand_values()) add_ties(operand, ties);
  }
}

}  // namespace

Value* Cell::read(Builder& builder) const {
  return widened(builder, *this,
                 builder.CreateAlignedLoad(stored_type(builder, *this), pointer, alignment));
}

Value* Cell::take(Builder& builder) const {
  Type* type = stored_type(builder, *this);
  if (!is_contended) {
    Value* value = read(builder);
    builder.CreateAlignedStore(Constant::getNullValue(type), pointer, alignment);
    return value;
  }
  if (is_short(*this))
    return widened(builder, *this, call_named(builder, "kjit_take_short", type, pointer));
  return widened(builder, *this,
                 builder.CreateAtomicRMW(AtomicRMWInst::Xchg, pointer,
                                         builder.getIntN(type->getScalarSizeInBits(), 0), alignment,
                                         AtomicOrdering::Monotonic));
}

void Cell::add(Builder& builder, Value* gradient) const {
  Type* type = stored_type(builder, *this);
  gradient = builder.CreateFPCast(gradient, is_short(*this) ? builder.getFloatTy() : type);
  if (!is_contended) {
    Value* sum = builder.CreateFAdd(read(builder), gradient);
    if (is_short(*this))
      sum = call_named(builder, "kjit_narrow_short", type, {sum, is_bfloat(builder, *this)});
    builder.CreateAlignedStore(sum, pointer, alignment);
  } else if (is_short(*this)) {
    call_named(builder, "kjit_add_short", type, {pointer, gradient, is_bfloat(builder, *this)});
  } else {
    builder.CreateAtomicRMW(AtomicRMWInst::FAdd, pointer, gradient, alignment,
                            AtomicOrdering::Monotonic);
  }
}

Shadows::Shadows(const Subject& subject, const Objects& objects, const Activity& activity)
    : subject_(&subject), objects_(&objects), activity_(&activity) {
  std::set<std::uint64_t> scratch_sizes;
  for (unsigned i = 0; i < objects.size(); ++i) {
    if (const auto* scratch = dyn_cast_or_null<CallInst>(objects[i].base))
      scratch_sizes.insert(cast<ConstantInt>(scratch->getArgOperand(0))->getZExtValue());
  }
  for (unsigned i = 0; i < objects.size(); ++i) {
    if (activity.is_active(i) && objects[i].is_private()) make_shadow(i, scratch_sizes);
  }
  if (subject.name->is_exclusive) find_owned_arrays();
}

std::uint64_t Shadows::cells_in(unsigned object) const {
  return divideCeil((*objects_)[object].bytes, activity_->granule(object));
}

void Shadows::make_shadow(unsigned number, std::set<std::uint64_t>& scratch_sizes) {
  const Object& object = (*objects_)[number];
  Module& module = *subject_->function->getParent();
  const Align cell(size_of(module, activity_->wide_type()));
  const std::uint64_t bytes = cells_in(number) * cell.value();
  if (object.kind == Object::Kind::local) {
    shadows_[number] = make_local(*subject_->function, bytes, cell);
  } else if (auto* scratch = dyn_cast<CallInst>(object.base)) {
    // Each size has one array.
    std::uint64_t size =
        divideCeil(bytes, static_cast<std::uint64_t>(subject_->traits->block_threads()));
    while (!scratch_sizes.insert(size).second) ++size;
    Builder builder(scratch);
    shadows_[number] = builder.CreateCall(scratch->getCalledFunction(), builder.getInt64(size));
  } else {
    Type* type = bytes_type(module.getContext(), bytes);
    auto* shadow = new GlobalVariable(module, type, false, GlobalValue::InternalLinkage,
                                      UndefValue::get(type), "shadow");
    shadow->setSection(shared_section);
    shadow->setAlignment(cell);
    shadows_[number] = shadow;
  }
}

void Shadows::find_owned_arrays() {
  std::map<unsigned, std::set<Tie>> common;
  for (Instruction& each : instructions(*subject_->function)) {
    const std::optional<Access> access = Access::of(each);
    if (!access) continue;
    const Path path(access->pointer, each.getDataLayout());
    for (const unsigned number : activity_->active_behind(*access)) {
      const Object& object = (*objects_)[number];
      std::set<Tie> ties;
      // A step as large as an element may lead to a neighbour.
      const std::uint64_t size = object.members.size();
      if (object.kind == Object::Kind::array && objects_->starts_at(path, object) &&
          path.terms.empty() && path.constant.ult(size))
        add_ties(path.root, ties);
      std::set<Tie>& kept = common.try_emplace(number, ties).first->second;
      std::erase_if(kept, [&](const Tie& tie) { return !ties.contains(tie); });
    }
  }
  for (const auto& [number, ties] : common) {
    std::set<std::int64_t> dimensions;
    std::set<std::uint64_t> axes;
    for (const auto& [dimension, axis] : ties) {
      dimensions.insert(dimension);
      axes.insert(axis);
    }
    if (!dimensions.contains(-1) &&
        (dimensions.empty() || std::ssize(dimensions) != subject_->traits->launch_rank))
      continue;
    owned_.insert(number);
    if (std::ssize(axes) ==
        subject_->leaves[cast<Argument>((*objects_)[number].base)->getArgNo()].rank)
      single_.insert(number);
  }
}

Value* Shadows::mirrored(Builder& builder, Value* value, Argument& leaf) const {
  if (value == &leaf) return subject_->function->getArg(subject_->gradients[leaf.getArgNo()]);
  auto* step = dyn_cast<Instruction>(value);
  const StringRef name = callee_name(value);
  if (step == nullptr) return value;
  const bool leads_there = isa<LoadInst, GetElementPtrInst>(step) ||
                           step->getOpcode() == Instruction::Mul ||
                           is_contained({"kjit_locate", "kjit_offset", "kjit_resolve"}, name);
  if (!leads_there) return value;
  Instruction* copy = step->clone();
  for (Use& operand : copy->operands()) {
    if (name != "kjit_resolve" || operand.getOperandNo() != resolve_index)
      operand.set(mirrored(builder, operand, leaf));
  }
  return builder.Insert(copy);
}

Value* Shadows::start_of_gradient(Builder& builder, unsigned number) const {
  const Object& object = (*objects_)[number];
  if (object.is_private()) return shadows_.lookup(number);
  return at_offset(
      builder, subject_->load_last(builder, Subject::of_variables, builder.getPtrTy()),
      subject_->variables->find(std::string_view(object.base->getName()))->second->offset);
}

void Shadows::visit_object(Builder& builder, const Access& access, unsigned number, Value* gradient,
                           Value* offset, Visit visit) const {
  const Object& object = (*objects_)[number];
  if (object.is_private()) {
    const unsigned granule = activity_->granule(number);
    Type* wide = activity_->wide_type();
    Value* first = builder.CreateGEP(wide, gradient, builder.CreateAShr(offset, Log2_32(granule)));
    for (unsigned at = 0; at < access.bytes; at += granule) {
      visit(at, {builder.CreateConstGEP1_32(wide, first, at / granule),
                 wide->isDoubleTy() ? member::of_double : member::of_float,
                 object.kind == Object::Kind::shared, Align(wide->getScalarSizeInBits() / 8)});
    }
    return;
  }
  Value* first = builder.CreateInBoundsGEP(builder.getInt8Ty(), gradient, offset);
  for (const Member& each : activity_->members(access, object)) {
    const Cell cell{at_offset(builder, first, each.at), each.letter, !owned_.contains(number),
                    Align(real_type_of(each.letter).size())};
    if (each.is_certain) {
      visit(each.at, cell);
      continue;
    }
    Value* size = builder.getInt64(object.members.size());
    Value* place = builder.CreateAdd(builder.CreateSRem(offset, size),
                                     builder.CreateAdd(size, builder.getInt64(each.at)));
    Value* table = builder.CreateGlobalString(starts_in(object.members));
    Value* letter = builder.CreateLoad(
        builder.getInt8Ty(),
        builder.CreateGEP(builder.getInt8Ty(), table, builder.CreateSRem(place, size)));
    emit_if(builder,
            builder.CreateICmpEQ(letter, builder.getInt8(static_cast<std::uint8_t>(each.letter))),
            [&] { visit(each.at, cell); });
  }
}

void Shadows::visit_held(const Access& access, const Path& path, unsigned number, Visit visit) {
  const Object& object = (*objects_)[number];
  for (const Member& each : activity_->members(access, object)) {
    const std::uint64_t offset = path.constant.getZExtValue() + each.at;
    Cell cell{nullptr, each.letter, false, Align(real_type_of(each.letter).size())};
    Held& held = held_[{number, offset}];
    if (held.home == nullptr) {
      Builder builder(&start_->front());
      held = {
          at_offset(builder, mirrored(builder, path.root, *cast<Argument>(object.base)), offset),
          Builder(&subject_->function->getEntryBlock().front())
              .CreateAlloca(stored_type(builder, cell))};
      builder.CreateStore(builder.CreateLoad(held.variable->getAllocatedType(), held.home),
                          held.variable);
    }
    held.has_changed |= !access.adds;
    cell.pointer = held.variable;
    visit(each.at, cell);
  }
}

void Shadows::write_back(Builder& builder) {
  for (const auto& [place, held] : std::exchange(held_, {})) {
    if (held.has_changed)
      builder.CreateStore(builder.CreateLoad(held.variable->getAllocatedType(), held.variable),
                          held.home);
  }
}

void Shadows::for_each_cell(Builder& builder, const Access& access, Visit visit) {
  const Path path(access.pointer, subject_->function->getDataLayout());
  Type* word = builder.getInt64Ty();
  // Otherwise the address says which object it is in. Arrays may overlap, so the first counts.
  Value* is_unmatched = builder.getTrue();
  for (const unsigned number : activity_->active_behind(access)) {
    const Object& object = (*objects_)[number];
    auto* leaf = dyn_cast<Argument>(object.base);
    if (single_.contains(number)) return visit_held(access, path, number, visit);
    if (objects_->starts_at(path, object)) {
      Value* gradient = leaf != nullptr ? mirrored(builder, path.root, *leaf)
                                        : start_of_gradient(builder, number);
      return visit_object(builder, access, number, gradient, path.offset(builder), visit);
    }
    const unsigned parameter = leaf != nullptr ? subject_->gradients[leaf->getArgNo()] : 0;
    Value* begin = leaf != nullptr ? subject_->load(builder, parameter + 1, word)
                                   : builder.CreatePtrToInt(object.base, word);
    Value* bytes = leaf != nullptr
                       ? builder.CreateSub(subject_->load(builder, parameter + 2, word), begin)
                       : builder.getInt64(object.bytes);
    Value* address = builder.CreatePtrToInt(access.pointer, word);
    Value* is_inside = builder.CreateAnd(
        is_unmatched, builder.CreateICmpULT(builder.CreateSub(address, begin), bytes));
    is_unmatched = builder.CreateXor(is_unmatched, is_inside);
    emit_if(builder, is_inside, [&] {
      Value* start = leaf != nullptr ? builder.CreatePtrToInt(
                                           builder.CreateLoad(builder.getPtrTy(), leaf), word)
                                     : begin;
      Value* gradient = leaf != nullptr ? subject_->load(builder, parameter, builder.getPtrTy())
                                        : start_of_gradient(builder, number);
      visit_object(builder, access, number, gradient, builder.CreateSub(address, start), visit);
    });
  }
}

void Shadows::clear_local(Builder& builder) const {
  for (const auto& [number, shadow] : shadows_) {
    if (const auto* local = dyn_cast<AllocaInst>(shadow))
      builder.CreateMemSet(shadow, builder.getInt8(0),
                           local->getAllocationSize(local->getDataLayout()).value(),
                           local->getAlign());
  }
}

void Shadows::clear_shared(Builder& builder) const {
  bool has_cleared = false;
  Type* wide = activity_->wide_type();
  for (const auto& each : shadows_) {
    if (isa<AllocaInst>(each.second)) continue;
    Value* first = builder.CreateZExt(call_named(builder, "kjit_local_id", builder.getInt32Ty()),
                                      builder.getInt64Ty());
    emit_loop(builder, first, builder.getInt64(cells_in(each.first)),
              builder.getInt64(static_cast<std::uint64_t>(subject_->traits->block_threads())),
              [&](Value* index) {
                builder.CreateStore(ConstantFP::getZero(wide),
                                    builder.CreateGEP(wide, each.second, index));
              });
    has_cleared = true;
  }
  if (has_cleared) call_named(builder, "kjit_barrier", builder.getVoidTy())->setConvergent();
}

}  // namespace kjit::adjoint
