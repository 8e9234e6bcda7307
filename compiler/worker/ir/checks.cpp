#include "compiler/worker/ir/checks.hpp"

#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>

#include "compiler/worker/ir/check_natives.hpp"
#include "compiler/worker/ir/nan_check.hpp"
#include "compiler/worker/ir/value_names.hpp"
#include "kjit/kernel/abi.hpp"

namespace kjit::ir {
namespace {

using abi::Fault;

struct FaultFields {
  Fault::Kind kind;
  Value* subject;
  Value* rank = nullptr;
  SmallVector<Value*> index{};
  Value* extent = nullptr;
  Value* site = nullptr;
};

/// Ends the block, as `fail` in kjit/kernel/fault.hpp does.
void write_fault(Builder& builder, const FaultFields& fault) {
  const auto pointer = [&](const char* native) {
    return call_named(builder, native, builder.getPtrTy());
  };
  SmallVector<Value*> arguments = {pointer("kjit_errors"),
                                   builder.getInt32(fault.kind),
                                   call_named(builder, "kjit_thread_id", builder.getInt64Ty()),
                                   pointer("kjit_kernel_name"),
                                   fault.subject,
                                   fault.site != nullptr ? fault.site : pointer("kjit_site"),
                                   fault.rank != nullptr ? fault.rank : builder.getInt32(1)};
  const std::size_t first_index = arguments.size();
  for (Value* each : fault.index)
    arguments.push_back(builder.CreateBitCast(each, builder.getInt64Ty()));
  arguments.resize(first_index + (2UL * abi::max_rank), builder.getInt64(0));
  if (fault.extent != nullptr) arguments[first_index + abi::max_rank] = fault.extent;
  call_named(builder, "kjit_write_fault", builder.getVoidTy(), arguments);
  call_named(builder, "kjit_stop", builder.getVoidTy())->setDoesNotReturn();
  builder.CreateUnreachable();
}

/// False if the condition can never hold. Else `builder` stands where it does.
bool fails_if(Builder& builder, Value* condition, Instruction& place) {
  if (const auto* known = dyn_cast<ConstantInt>(condition); known != nullptr && known->isZero())
    return false;
  branch_off(builder, condition, place);
  return true;
}

Value* name_of_array(Builder& builder, const Value* pointer) {
  const Value* object = getUnderlyingObject(pointer, 0);
  std::string name =
      isa<GlobalVariable>(object) ? demangle(object->getName()) : object->getName().str();
  if (is_users_name(name)) name = users_name_in(name);
  // Clang makes a constant `__const.function.name` of a local array that is never written.
  name.erase(0, name.find_last_of(name.starts_with("__const.") ? "." : ": ") + 1);
  const bool is_named = isa<GlobalVariable, AllocaInst>(object) && !name.empty() &&
                        name.find('.') == std::string::npos;
  return site_constant(*builder.GetInsertBlock()->getModule(), is_named ? name : "an array");
}

void check_index(Instruction& place, Value* index, Value* extent, bool may_be_at_end,
                 const Value* array) {
  Builder builder(&place);
  index = builder.CreateSExt(index, builder.getInt64Ty());
  if (fails_if(builder,
               may_be_at_end ? builder.CreateICmpUGT(index, extent)
                             : builder.CreateICmpUGE(index, extent),
               place))
    write_fault(builder, {.kind = Fault::bounds,
                          .subject = name_of_array(builder, array),
                          .index = {index},
                          .extent = extent});
}

void check_subscripts(GetElementPtrInst& address) {
  // `&a[n]` may point to the end, and an array of one may be the head of a longer one.
  const auto* array = dyn_cast<ArrayType>(address.getSourceElementType());
  if (array == nullptr || array->getNumElements() <= 1 || address.getNumIndices() != 2) return;
  const bool is_used = any_of(address.users(), [&](const User* user) {
    return getLoadStorePointerOperand(user) == &address || isa<MemIntrinsic>(user) ||
           (isa<GetElementPtrInst>(user) && user->getNumOperands() > 2);
  });
  const bool is_member =
      isa<GEPOperator>(address.getPointerOperand()) &&
      cast<GEPOperator>(address.getPointerOperand())->getSourceElementType()->isStructTy();
  check_index(address, address.getOperand(2), Builder(&address).getInt64(array->getNumElements()),
              !is_used, is_member ? address.getOperand(2) : address.getPointerOperand());
}

void check_division(BinaryOperator& division) {
  Builder builder(&division);
  if (!fails_if(builder, builder.CreateIsNull(division.getOperand(1)), division)) return;
  const bool is_signed =
      division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem;
  write_fault(
      builder,
      {.kind = Fault::division,
       .subject = site_constant(*division.getModule(), is_signed ? "signed" : "unsigned"),
       .index = {builder.CreateIntCast(division.getOperand(0), builder.getInt64Ty(), is_signed)}});
}

void check_cast(CastInst& cast) {
  Value* value = cast.getOperand(0);
  if (!value->getType()->isFloatTy() && !value->getType()->isDoubleTy()) return;
  Builder builder(&cast);
  const bool is_signed = isa<FPToSIInst>(cast);
  const unsigned bits = cast.getType()->getIntegerBitWidth();
  const double end = std::ldexp(1, static_cast<int>(bits) - (is_signed ? 1 : 0));
  Value* whole = builder.CreateUnaryIntrinsic(Intrinsic::trunc, value);
  Value* is_outside = builder.CreateOr(
      builder.CreateFCmpUGE(whole, ConstantFP::get(value->getType(), end)),
      builder.CreateFCmpOLT(whole, ConstantFP::get(value->getType(), is_signed ? -end : 0)));
  if (!fails_if(builder, is_outside, cast)) return;
  write_fault(builder, {.kind = Fault::cast,
                        .subject = site_constant(
                            *cast.getModule(), (is_signed ? "int" : "uint") + std::to_string(bits)),
                        .index = {builder.CreateFPExt(value, builder.getDoubleTy())}});
}

struct Touch {
  Value* pointer;
  Value* bytes;
  unsigned flags;
};

SmallVector<Touch, 2> touched_by(Instruction& each) {
  using simt::MemoryAccess;
  const auto bytes_of_type = [&](Type* type) -> Value* {
    return ConstantInt::get(Type::getInt64Ty(each.getContext()),
                            each.getDataLayout().getTypeStoreSize(type));
  };
  const unsigned atomic = each.isAtomic() || each.isVolatile() ? MemoryAccess::atomic : 0U;
  if (Value* pointer = getLoadStorePointerOperand(&each))
    return {{pointer, bytes_of_type(getLoadStoreType(&each)),
             atomic | (isa<LoadInst>(each) ? MemoryAccess::reads : MemoryAccess::writes)}};
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(each))
    return {{each.getOperand(0), bytes_of_type(each.getOperand(1)->getType()),
             atomic | MemoryAccess::reads | MemoryAccess::writes}};
  SmallVector<Touch, 2> all;
  if (auto* copy = dyn_cast<MemTransferInst>(&each))
    all.push_back({copy->getRawSource(), copy->getLength(), atomic | MemoryAccess::reads});
  if (auto* fill = dyn_cast<MemIntrinsic>(&each))
    all.push_back({fill->getRawDest(), fill->getLength(), atomic | MemoryAccess::writes});
  return all;
}

constexpr const char* update_mark = "kjit.updated";

/// Whether only this thread, or no thread, can write there. A block's scratch is the library's.
bool is_private(const Value* pointer) {
  SmallVector<const Value*> objects;
  getUnderlyingObjects(pointer, objects, nullptr, 0);
  return all_of(objects, [](const Value* each) {
    const auto* variable = dyn_cast<GlobalVariable>(each);
    return isa<AllocaInst, Argument>(each) || (variable != nullptr && variable->isConstant()) ||
           callee_name(each) == "kjit_scratch";
  });
}

/// The flag of simt::MemoryAccess for the memory that it points into, if that is known.
unsigned space_of(const Value* pointer) {
  const Value* object = getUnderlyingObject(pointer, 0);
  if (callee_name(object) == "kjit_locate")
    return space_of(cast<CallInst>(object)->getArgOperand(0));
  if (const auto* variable = dyn_cast<GlobalVariable>(object))
    return variable->getSection() == shared_section ? simt::MemoryAccess::shared : 0U;
  const auto* load = dyn_cast<LoadInst>(object);
  return load != nullptr && isa<Argument>(getUnderlyingObject(load->getPointerOperand(), 0))
             ? simt::MemoryAccess::global
             : 0U;
}

bool is_a_release(const Instruction& each) {
  if (const auto* store = dyn_cast<StoreInst>(&each))
    return isReleaseOrStronger(store->getOrdering());
  if (const auto* change = dyn_cast<AtomicRMWInst>(&each))
    return isReleaseOrStronger(change->getOrdering());
  if (const auto* exchange = dyn_cast<AtomicCmpXchgInst>(&each))
    return isReleaseOrStronger(exchange->getSuccessOrdering());
  return isa<FenceInst>(each);
}

}  // namespace

void check_operations(Function& function) {
  for (Instruction* each : all_in(function)) {
    if (!each->getDebugLoc()) continue;
    if (auto* address = dyn_cast<GetElementPtrInst>(each);
        address != nullptr && is_users(function)) {
      check_subscripts(*address);
    } else if (each->isIntDivRem() && each->getType()->getScalarSizeInBits() <= 64) {
      check_division(*cast<BinaryOperator>(each));
    } else if (isa<FPToSIInst, FPToUIInst>(each)) {
      check_cast(*cast<CastInst>(each));
    } else if (callee_name(each) == "kjit_element") {
      check_index(*each, each->getOperand(0), each->getOperand(1), false, each->getOperand(0));
    }
  }
}

void check_objects(Function& thread) {
  ObjectSizeOffsetEvaluator extents(thread.getDataLayout(), nullptr, thread.getContext());
  std::vector<std::tuple<Instruction*, Touch, SizeOffsetValue>> wanted;
  for (Instruction* each : all_in(thread)) {
    for (const Touch& touch : touched_by(*each)) {
      if (const SizeOffsetValue known = extents.compute(touch.pointer); known.bothKnown())
        wanted.emplace_back(each, touch, known);
    }
  }
  for (const auto& [place, touch, known] : wanted) {
    Builder builder(place);
    Value* is_outside = builder.CreateOr(
        builder.CreateICmpUGT(known.Offset, known.Size),
        builder.CreateICmpUGT(touch.bytes, builder.CreateSub(known.Size, known.Offset)));
    if (!fails_if(builder, is_outside, *place)) continue;
    write_fault(builder, {.kind = Fault::outside,
                          .subject = name_of_array(builder, touch.pointer),
                          .index = {known.Offset, touch.bytes},
                          .extent = known.Size});
  }
}

void check_nans(Function& thread, const Lowering& lowering) {
  check_nans(
      thread, [&](const Instruction& each) { return lowering.describe_site(users_place(each)); },
      Maths::called,
      [](Builder& builder, const NanReport& nan) {
        write_fault(builder, {.kind = Fault::nan,
                              .subject = nan.operation,
                              .rank = builder.CreateTrunc(nan.count, builder.getInt32Ty()),
                              .index = {nan.operands.begin(), nan.operands.end()},
                              .site = nan.site});
      });
}

void note_updates(Function& thread) {
  for (StoreInst* store : all_in<StoreInst>(thread)) {
    Instruction* before = store->getPrevNode();
    while (before != nullptr && !before->mayReadOrWriteMemory()) before = before->getPrevNode();
    auto* load = dyn_cast_or_null<LoadInst>(before);
    if (load != nullptr && load->isSimple() && store->isSimple() &&
        load->getPointerOperand() == store->getPointerOperand() &&
        load->getType() == store->getValueOperand()->getType())
      load->setMetadata(update_mark, MDNode::get(thread.getContext(), {}));
  }
}

void mark_shared_accesses(Function& thread, const Lowering& lowering) {
  for (Instruction* each : all_in(thread)) {
    Builder builder(each);
    const auto site = [&] {
      return site_constant(*thread.getParent(), lowering.describe_site(users_place(*each)));
    };
    if (callee_name(each) == "kjit_barrier")
      call_named(builder, barrier_site_native, builder.getVoidTy(), {site()});
    if (is_a_release(*each))
      call_named(builder, fence_native, builder.getVoidTy(), {builder.getInt32(0)});
    for (const Touch& touch : touched_by(*each)) {
      if (is_private(touch.pointer) || each->hasMetadata(update_mark)) continue;
      mark_access(builder, touch.pointer, touch.bytes, 1, touch.flags | space_of(touch.pointer),
                  site());
      constexpr unsigned atomic_read = simt::MemoryAccess::atomic | simt::MemoryAccess::reads;
      if ((touch.flags & atomic_read) != atomic_read) continue;
      Builder after(each->getNextNode());
      call_named(after, acquire_native, after.getVoidTy(), {touch.pointer});
    }
  }
}

}  // namespace kjit::ir
