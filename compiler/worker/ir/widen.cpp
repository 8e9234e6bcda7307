// The widened thread is:
//
//   if (thread < wide_threads) {
//     load `width` neighbouring elements of each widened View, at once, into local variables
//     run the kernel for each lane, with its own element there
//     store the elements that were written: at once, if all were
//   } else if (the launch has a thread left for it) {
//     run the kernel as it is
//   }
//
// Each lane runs the whole kernel, so early returns and branches need nothing more.

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/artifact/convention/launch_geometry.hpp"
#include "compiler/worker/ir/natives.hpp"
#include "compiler/worker/ir/number.hpp"
#include "compiler/worker/ir/widening_plan.hpp"

namespace kjit::ir {
namespace {

// Marks that survive inlining. Each holds an index into `Widening::leaves`.
constexpr const char* element_mark = "kjit.element";
constexpr const char* write_mark = "kjit.write";

void put_marks(const std::vector<std::pair<Instruction*, unsigned>>& marked, const char* kind) {
  for (const auto& [each, index] : marked) {
    Builder builder(each);
    each->setMetadata(
        kind, MDNode::get(each->getContext(), ConstantAsMetadata::get(builder.getInt32(index))));
  }
}

std::optional<std::size_t> take_mark(Instruction& each, const char* kind) {
  const MDNode* mark = each.getMetadata(kind);
  if (mark == nullptr) return std::nullopt;
  each.setMetadata(kind, nullptr);
  return mdconst::extract<ConstantInt>(mark->getOperand(0))->getZExtValue();
}

class Widener {
 public:
  Widener(const VariantIr& variant, const Widening& widening)
      : variant_(&variant),
        widening_(&widening),
        width_(static_cast<std::uint64_t>(widening.width)),
        inner_(&variant.thread()),
        builder_(inner_->getContext()),
        thread_(begin_replacement(*inner_, builder_)) {}

  Function& build() {
    own_id_ = call_named(builder_, "kjit_thread_id", builder_.getInt64Ty());
    const Number wide_threads = native("kjit_wide_threads");
    for (int d = 0; d < std::max(variant_->entry.traits.launch_rank, 1); ++d)
      extents_.push_back(native("kjit_launch_extent", builder_.getInt32(static_cast<unsigned>(d))));
    const auto first = [&](bool is_wide) {
      return LaunchGeometry::first_of_thread<Number>({&builder_, own_id_}, is_wide, wide_threads,
                                                     number(width_));
    };
    Value* is_wide = builder_.CreateICmpSLT(own_id_, wide_threads.value);
    Instruction* wide = nullptr;
    Instruction* plain = nullptr;
    SplitBlockAndInsertIfThenElse(is_wide, builder_.CreateRetVoid(), &wide, &plain);

    builder_.SetInsertPoint(wide);
    run_lanes(first(true));

    builder_.SetInsertPoint(plain);
    const Number id = first(false);
    Value* is_inside = builder_.CreateICmpSLT(id.value, native("kjit_thread_count").value);
    builder_.SetInsertPoint(SplitBlockAndInsertIfThen(is_inside, plain, false));
    run_kernel(id, LaunchGeometry::unflatten(id, extents_), std::nullopt);
    return *thread_;
  }

  /// Whether the lanes' elements have all ended up in registers.
  bool keeps_lanes_in_registers() const {
    return none_of(all_in<AllocaInst>(*thread_), [](const AllocaInst* local) {
      return local->getName().starts_with(element_mark);
    });
  }

 private:
  /// One widened View.
  struct Lanes {
    std::uint64_t element_bytes;
    Value* memory;
    Value* local;
    /// A byte for each lane.
    Value* were_written;
  };

  Number number(std::uint64_t value) { return {&builder_, builder_.getInt64(value)}; }

  Number native(StringRef name, ArrayRef<Value*> arguments = {}) {
    return {&builder_, call_named(builder_, name, builder_.getInt64Ty(), arguments)};
  }

  /// Local variables get single words, so that nothing but this access is a vector.
  void move(Value* memory, Value* local, std::uint64_t bytes, bool is_store) {
    const Align alignment(bytes);
    Type* word = builder_.getIntNTy(static_cast<unsigned>(std::min<std::uint64_t>(bytes, 4) * 8));
    if (bytes <= 4) {
      Value* value = builder_.CreateAlignedLoad(word, is_store ? local : memory, alignment);
      builder_.CreateAlignedStore(value, is_store ? memory : local, alignment);
      return;
    }
    Type* words = FixedVectorType::get(word, static_cast<unsigned>(bytes / 4));
    Value* all = PoisonValue::get(words);
    if (!is_store) all = builder_.CreateAlignedLoad(words, memory, alignment);
    for (std::uint64_t i = 0; i < bytes / 4; ++i) {
      Value* part = at_offset(builder_, local, i * 4);
      if (is_store) {
        all = builder_.CreateInsertElement(all, builder_.CreateLoad(word, part), i);
      } else {
        builder_.CreateStore(builder_.CreateExtractElement(all, i), part);
      }
    }
    if (is_store) builder_.CreateAlignedStore(all, memory, alignment);
  }

  Lanes load(const Widening::Leaf& leaf) {
    const std::uint64_t size = variant_->leaves[leaf.index].dtype.size();
    const std::uint64_t bytes = size * width_;
    Value* data = builder_.CreateLoad(builder_.getPtrTy(), thread_->getArg(leaf.index), "data");
    const Lanes lanes{
        size, builder_.CreateInBoundsGEP(bytes_type(builder_.getContext(), bytes), data, own_id_),
        make_local(*thread_, bytes, Align(bytes)), make_local(*thread_, width_, Align(1))};
    lanes.local->setName(element_mark);
    for (std::uint64_t lane = 0; lane < width_; ++lane)
      builder_.CreateStore(builder_.getInt8(0), at_offset(builder_, lanes.were_written, lane));
    if (leaf.is_read) {
      move(lanes.memory, lanes.local, bytes, false);
    } else {
      builder_.CreateMemSet(lanes.local, builder_.getInt8(0), bytes, Align(bytes));
    }
    return lanes;
  }

  void store(const Lanes& lanes) {
    Instruction* next = &*builder_.GetInsertPoint();
    SmallVector<Value*> written;
    for (std::uint64_t lane = 0; lane < width_; ++lane) {
      written.push_back(builder_.CreateIsNotNull(builder_.CreateLoad(
          builder_.getInt8Ty(), at_offset(builder_, lanes.were_written, lane))));
    }
    Instruction* if_all = nullptr;
    Instruction* otherwise = nullptr;
    SplitBlockAndInsertIfThenElse(builder_.CreateAnd(written), next, &if_all, &otherwise);
    builder_.SetInsertPoint(if_all);
    move(lanes.memory, lanes.local, lanes.element_bytes * width_, true);
    for (std::uint64_t lane = 0; lane < width_; ++lane) {
      builder_.SetInsertPoint(SplitBlockAndInsertIfThen(written[lane], otherwise, false));
      const std::uint64_t offset = lane * lanes.element_bytes;
      Value* memory = at_offset(builder_, lanes.memory, offset);
      move(memory, at_offset(builder_, lanes.local, offset), lanes.element_bytes, true);
    }
    builder_.SetInsertPoint(next);
  }

  /// Steps to the next position without dividing.
  void advance(std::vector<Number>& position) {
    Value* carry = builder_.getTrue();
    for (std::size_t d = position.size(); d-- > 0;) {
      position[d] =
          position[d] + Number{&builder_, builder_.CreateZExt(carry, builder_.getInt64Ty())};
      if (d == 0) break;
      carry = builder_.CreateICmpEQ(position[d].value, extents_[d].value);
      position[d].value = builder_.CreateSelect(carry, builder_.getInt64(0), position[d].value);
    }
  }

  void run_lanes(const Number& first) {
    for (const Widening::Leaf& leaf : widening_->leaves) lanes_.push_back(load(leaf));
    std::vector<Number> position = LaunchGeometry::unflatten(first, extents_);
    for (std::uint64_t lane = 0; lane < width_; ++lane, advance(position))
      run_kernel(first + number(lane), position, lane);
    for (std::size_t i = 0; i < lanes_.size(); ++i) {
      if (widening_->leaves[i].is_written) store(lanes_[i]);
    }
  }

  void run_kernel(const Number& id, const std::vector<Number>& position,
                  std::optional<std::uint64_t> lane) {
    Instruction* next = &*builder_.GetInsertPoint();
    inline_call(
        *builder_.CreateCall(inner_, SmallVector<Value*>(make_pointer_range(thread_->args()))));
    for (Instruction* each : all_in(*thread_)) {
      Builder here(each);
      if (const auto view = take_mark(*each, write_mark); view && lane)
        here.CreateStore(here.getInt8(1), at_offset(here, lanes_[*view].were_written, *lane));
      if (const auto view = take_mark(*each, element_mark); view && lane) {
        replace(each, at_offset(here, lanes_[*view].local, *lane * lanes_[*view].element_bytes));
      } else if (callee_name(each) == "kjit_thread_id" && each != own_id_) {
        replace(each, id.value);
      } else if (callee_name(each) == "kjit_thread_position") {
        replace(each, choose(here, position, each->getOperand(0)));
      }
    }
    builder_.SetInsertPoint(next);
  }

  const VariantIr* variant_;
  const Widening* widening_;
  std::uint64_t width_;
  Function* inner_;
  Builder builder_;
  Function* thread_;
  Value* own_id_ = nullptr;
  std::vector<Number> extents_;
  std::vector<Lanes> lanes_;
};

}  // namespace

void widen(VariantIr& variant) {
  const WideningPlan plan = plan_widening(variant);
  variant.obstacle = plan.obstacle;
  if (!plan.obstacle.empty()) return;
  put_marks(plan.elements, element_mark);
  put_marks(plan.writes, write_mark);
  Widener widener(variant, plan.widening);
  Function& widened = widener.build();
  describe_natives(*variant.module);
  variant.simplifier->simplify(widened);
  if (widener.keeps_lanes_in_registers()) {
    finish_replacement(widened, variant.thread());
    variant.entry.traits.widening = plan.widening;
  } else {
    variant.obstacle = "it chooses among its elements through pointers";
    widened.eraseFromParent();
  }
}

}  // namespace kjit::ir
