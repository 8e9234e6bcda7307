#include "compiler/worker/adjoint/stack.hpp"

namespace kjit::adjoint {
namespace {

constexpr std::uint64_t word_bytes = 8;
/// `kjit_spill` keeps two words for itself.
constexpr std::uint64_t reserved_bytes = 2 * word_bytes;

class Stack {
 public:
  Stack(const Subject& subject, ArrayRef<Frame> frames) : subject_(&subject) {
    for (const Frame& frame : frames) {
      for (const AllocaInst* variable : frame.variables)
        alignment_ = std::max(alignment_, std::min(Align(word_bytes), variable->getAlign()));
    }
    for (const Frame& frame : frames)
      words_ = std::max(words_, divideCeil(reserved_bytes + bytes_of(frame), word_bytes));
    Function& function = *subject.function;
    memory_ = make_local(function, words_ * word_bytes, Align(word_bytes));
    top_ = make_local(function, sizeof(int), Align(alignof(int)));
    Builder builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    builder.CreateStore(builder.getInt64(0), memory_);
    builder.CreateStore(builder.getInt32(reserved_bytes), top_);
  }

  void save(const Frame& frame) const {
    Builder builder(frame.save_before);
    Value* bytes = builder.getInt32(static_cast<unsigned>(bytes_of(frame)));
    Value* is_full =
        builder.CreateICmpUGT(builder.CreateAdd(top(builder), bytes),
                              builder.getInt32(static_cast<unsigned>(words_ * word_bytes)));
    emit_if(builder, is_full, [&] { spill(builder); });
    for_each_place(builder, frame, [&](AllocaInst& variable, Value* place, Align alignment) {
      builder.CreateAlignedStore(builder.CreateLoad(variable.getAllocatedType(), &variable), place,
                                 alignment);
    });
    builder.CreateStore(builder.CreateAdd(top(builder), bytes), top_);
  }

  void restore(const Frame& frame) const {
    Builder builder(frame.restore_before);
    emit_if(builder, builder.CreateICmpEQ(top(builder), builder.getInt32(reserved_bytes)), [&] {
      Value* used =
          call_named(builder, "kjit_refill", builder.getInt64Ty(),
                     {memory_, builder.getInt64(words_), pointer(builder, Subject::claims),
                      pointer(builder, Subject::pool)});
      builder.CreateStore(builder.CreateTrunc(used, builder.getInt32Ty()), top_);
    });
    builder.CreateStore(
        builder.CreateSub(top(builder), builder.getInt32(static_cast<unsigned>(bytes_of(frame)))),
        top_);
    for_each_place(builder, frame, [&](AllocaInst& variable, Value* place, Align alignment) {
      builder.CreateStore(builder.CreateAlignedLoad(variable.getAllocatedType(), place, alignment),
                          &variable);
    });
  }

 private:
  static std::uint64_t bytes_of(const AllocaInst* variable) {
    return size_of(*variable->getModule(), variable->getAllocatedType());
  }

  std::uint64_t bytes_of(const Frame& frame) const {
    std::uint64_t bytes = 0;
    for (const AllocaInst* variable : frame.variables) bytes += bytes_of(variable);
    return alignTo(bytes, alignment_);
  }

  Value* top(Builder& builder) const { return builder.CreateLoad(builder.getInt32Ty(), top_); }
  Value* pointer(Builder& builder, Subject::Last which) const {
    return subject_->load_last(builder, which, builder.getPtrTy());
  }

  void for_each_place(Builder& builder, const Frame& frame,
                      function_ref<void(AllocaInst&, Value*, Align)> visit) const {
    // The largest come first, so that all are aligned.
    std::vector<AllocaInst*> sorted = frame.variables;
    std::ranges::sort(
        sorted, [](const AllocaInst* a, const AllocaInst* b) { return bytes_of(a) > bytes_of(b); });
    Value* start = builder.CreateInBoundsGEP(
        builder.getInt8Ty(), memory_, builder.CreateZExt(top(builder), builder.getInt64Ty()));
    std::uint64_t offset = 0;
    for (AllocaInst* variable : sorted) {
      visit(*variable, at_offset(builder, start, offset), commonAlignment(alignment_, offset));
      offset += bytes_of(variable);
    }
  }

  void spill(Builder& builder) const {
    Type* word = builder.getInt64Ty();
    Value* has_room =
        call_named(builder, "kjit_spill", builder.getInt1Ty(),
                   {memory_, builder.getInt64(words_), builder.CreateZExt(top(builder), word),
                    pointer(builder, Subject::claims), pointer(builder, Subject::pool),
                    subject_->load_last(builder, Subject::pool_words, word),
                    call_named(builder, "kjit_thread_id", word),
                    call_named(builder, "kjit_is_gpu", builder.getInt1Ty())});
    emit_if(builder, builder.CreateNot(has_room), [&] {
      call_named(builder, "kjit_fail_for_storage", builder.getVoidTy(),
                 builder.CreateIsNotNull(
                     subject_->load_last(builder, Subject::reports, builder.getInt8Ty())));
    });
    builder.CreateStore(builder.getInt32(reserved_bytes), top_);
  }

  const Subject* subject_;
  Align alignment_;
  std::uint64_t words_ = AdjointName::least_chunk_words;
  Value* memory_;
  Value* top_;
};

}  // namespace

void keep_on_stack(const Subject& subject, ArrayRef<Frame> frames) {
  if (frames.empty()) return;
  const Stack stack(subject, frames);
  for (const Frame& frame : frames) {
    stack.save(frame);
    stack.restore(frame);
  }
}

}  // namespace kjit::adjoint
