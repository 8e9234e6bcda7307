#include "compiler/worker/ir/lanes.hpp"

namespace kjit::ir {
namespace {

// Marks that survive inlining. Each holds an index into the plan's uses.
constexpr const char* element_mark = "kjit.element";
constexpr const char* write_mark = "kjit.write";

void put_marks(const std::vector<WideningPlan::Use>& uses, const char* kind) {
  for (const auto& [index, use] : enumerate(uses)) {
    Builder builder(use.instruction);
    use.instruction->setMetadata(
        kind, MDNode::get(builder.getContext(), ConstantAsMetadata::get(builder.getInt64(index))));
  }
}

const WideningPlan::Use* take_mark(Instruction& each, const std::vector<WideningPlan::Use>& uses,
                                   const char* kind) {
  const MDNode* mark = each.getMetadata(kind);
  if (mark == nullptr) return nullptr;
  each.setMetadata(kind, nullptr);
  return &uses[mdconst::extract<ConstantInt>(mark->getOperand(0))->getZExtValue()];
}

/// Local variables get single words, so that nothing but the access to memory is a vector.
Type* type_of_bytes(Builder& builder, std::uint64_t bytes) {
  if (bytes <= 4) return builder.getIntNTy(static_cast<unsigned>(bytes * 8));
  return FixedVectorType::get(builder.getInt32Ty(), static_cast<unsigned>(bytes / 4));
}

}  // namespace

Lanes::Lanes(Function& kernel, const WideningPlan& plan)
    : builder(kernel.getContext()),
      kernel_(&kernel),
      plan_(&plan),
      thread_(begin_replacement(kernel, builder)) {
  put_marks(plan.elements, element_mark);
  put_marks(plan.writes, write_mark);
  builder.SetInsertPoint(builder.CreateRetVoid());
}

Number Lanes::native(StringRef name, ArrayRef<Value*> arguments) {
  return {&builder, call_named(builder, name, builder.getInt64Ty(), arguments)};
}

Value* Lanes::data_of(const Window& window) {
  return builder.CreateLoad(builder.getPtrTy(), thread_->getArg(window.leaf), "data");
}

Value* Lanes::add_window() {
  const Window& window = plan_->windows[variables_.size()];
  const std::uint64_t used = window.element_bytes * (width() + window.spare);
  const std::uint64_t bytes = window.spare == 0 ? used : alignTo(used, 4);
  const Align alignment = commonAlignment(Align(16), bytes);
  const Variable made = variables_.emplace_back(
      Variable{make_local(*thread_, bytes, alignment), make_local(*thread_, width(), Align(1))});
  made.elements->setName(element_mark);
  for (std::uint64_t lane = 0; lane < width(); ++lane)
    builder.CreateStore(builder.getFalse(), at_offset(builder, made.were_written, lane));
  if (!window.is_read) builder.CreateMemSet(made.elements, builder.getInt8(0), bytes, alignment);
  return made.elements;
}

void Lanes::load(Value* local, Value* memory, std::uint64_t bytes) {
  Value* all = builder.CreateAlignedLoad(type_of_bytes(builder, bytes), memory, Align(bytes));
  for (std::uint64_t at = 0; at < bytes; at += 4) {
    builder.CreateStore(bytes <= 4 ? all : builder.CreateExtractElement(all, at / 4),
                        at_offset(builder, local, at));
  }
}

void Lanes::store_at_once(Value* memory, Value* local, std::uint64_t bytes) {
  Type* type = type_of_bytes(builder, bytes);
  Value* all = PoisonValue::get(type);
  for (std::uint64_t at = 0; at < bytes; at += 4) {
    Value* word = builder.CreateLoad(type->getScalarType(), at_offset(builder, local, at));
    all = bytes <= 4 ? word : builder.CreateInsertElement(all, word, at / 4);
  }
  builder.CreateAlignedStore(all, memory, Align(bytes));
}

void Lanes::store(std::size_t window, Value* memory, Value* is_aligned, ArrayRef<Value*> counts) {
  const std::uint64_t size = plan_->windows[window].element_bytes;
  const Variable& variable = variables_[window];
  SmallVector<Value*> written;
  for (std::uint64_t lane = 0; lane < width(); ++lane) {
    written.push_back(
        builder.CreateLoad(builder.getInt1Ty(), at_offset(builder, variable.were_written, lane)));
    if (!counts.empty()) written.back() = builder.CreateAnd(counts[lane], written.back());
  }
  const auto store_each = [&] {
    for (std::uint64_t lane = 0; lane < width(); ++lane) {
      emit_if(builder, written[lane], [&] {
        Value* to = at_offset(builder, memory, lane * size);
        store_at_once(to, at_offset(builder, variable.elements, lane * size), size);
      });
    }
  };
  emit_if(
      builder, builder.CreateAnd(builder.CreateAnd(written), is_aligned),
      [&] { store_at_once(memory, variable.elements, size * width()); }, store_each);
}

void Lanes::run_kernel(const Number& id, const std::vector<Number>& position,
                       std::optional<std::uint64_t> lane, std::size_t row) {
  // Any native that is there already is the new thread's own.
  const std::vector<CallInst*> calls = all_in<CallInst>(*thread_);
  const SmallPtrSet<const Value*, 32> own(calls.begin(), calls.end());
  Instruction* next = &*builder.GetInsertPoint();
  inline_call(
      *builder.CreateCall(kernel_, SmallVector<Value*>(make_pointer_range(thread_->args()))));
  for (Instruction* each : all_in(*thread_)) {
    if (own.contains(each)) continue;
    Builder here(each);
    if (const auto* use = take_mark(*each, plan_->writes, write_mark); use != nullptr && lane)
      here.CreateStore(here.getTrue(),
                       at_offset(here, variables_[use->places[row].window].were_written, *lane));
    if (const auto* use = take_mark(*each, plan_->elements, element_mark); use != nullptr && lane) {
      const auto [window, shift] = use->places[row];
      const std::uint64_t offset = (*lane + shift) * plan_->windows[window].element_bytes;
      replace(each, at_offset(here, variables_[window].elements, offset));
    } else if (callee_name(each) == "kjit_thread_id") {
      replace(each, id.value);
    } else if (callee_name(each) == "kjit_thread_position") {
      replace(each, choose(here, position, each->getOperand(0)));
    }
  }
  builder.SetInsertPoint(next);
}

bool Lanes::are_in_registers() const {
  return none_of(all_in<AllocaInst>(*thread_), [](const AllocaInst* local) {
    return local->getName().starts_with(element_mark);
  });
}

}  // namespace kjit::ir
