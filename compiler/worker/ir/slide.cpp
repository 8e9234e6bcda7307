// A sliding thread runs `width` columns of one row:
//
//   choose the columns so that the anchor, the first window that is written, is aligned
//   if (the aligned chunks that cover each window lie within its View) {
//     load those chunks, and shift each window's elements into place
//     run the kernel for each column that the launch has
//     store the elements that were written: at once, if all were and they are aligned
//   } else {
//     run the kernel as it is for those columns
//   }
//
// So any pitch and any slice will do. If the launch has no wide threads, each runs just its own
// column, in the second way.

#include "compiler/worker/ir/lanes.hpp"
#include "compiler/worker/ir/views.hpp"

namespace kjit::ir {
namespace {

class Slider {
 public:
  Slider(Lanes& lanes, const VariantIr& variant)
      : lanes_(&lanes),
        builder_(&lanes.builder),
        variant_(&variant),
        windows_(lanes.plan().windows),
        own_id_(lanes.native("kjit_thread_id")) {
    const auto rank = static_cast<unsigned>(std::max(variant.entry.traits.launch_rank, 1));
    for (unsigned d = 0; d < rank; ++d)
      position_.push_back(rank == 1 ? own_id_
                                    : lanes.native("kjit_thread_position", builder_->getInt32(d)));
    columns_ = (rank == 1 ? lanes.native("kjit_thread_count")
                          : lanes.native("kjit_launch_extent", builder_->getInt32(rank - 1)))
                   .value;
    const auto* written = find_if(windows_, std::mem_fn(&Window::is_written));
    anchor_ = written != windows_.end() ? written : windows_.begin();
  }

  void build() {
    Builder& builder = *builder_;
    Value* cell = position_.back().value;
    Value* begin = make_local(lanes_->thread(), sizeof(std::int64_t), Align(8));
    Value* end = make_local(lanes_->thread(), sizeof(std::int64_t), Align(8));
    const auto leave_plain = [&](Value* from, Value* to) {
      builder.CreateStore(from, begin);
      builder.CreateStore(to, end);
    };
    leave_plain(cell, builder.CreateNSWAdd(cell, constant(1)));
    emit_if(builder, builder.CreateIsNotNull(lanes_->native("kjit_wide_threads").value), [&] {
      Value* skew = builder.CreateUDiv(phase_of(*anchor_, address(*anchor_, constant(0))),
                                       constant(anchor_->element_bytes));
      Value* first =
          builder.CreateNSWSub(builder.CreateNSWMul(cell, constant(lanes_->width())), skew, "first");
      Value* fits = builder.CreateICmpSLT(first, columns_);
      for (const Window& window : windows_) {
        if (window.is_read) fits = builder.CreateAnd(fits, lies_within_view(window, first));
      }
      emit_if(
          builder, fits,
          [&] {
            run_lanes(first);
            leave_plain(constant(0), constant(0));
          },
          [&] {
            Value* past = builder.CreateNSWAdd(first, constant(lanes_->width()));
            leave_plain(builder.CreateBinaryIntrinsic(Intrinsic::smax, first, constant(0)),
                        builder.CreateBinaryIntrinsic(Intrinsic::smin, past, columns_));
          });
    });
    Value* from = builder.CreateLoad(builder.getInt64Ty(), begin);
    emit_loop(builder, from, builder.CreateLoad(builder.getInt64Ty(), end), constant(1),
              [&](Value* column) { run_column(column, std::nullopt); });
  }

 private:
  Value* constant(std::uint64_t value) const { return builder_->getInt64(value); }
  std::uint64_t chunk_bytes(const Window& window) const {
    return window.element_bytes * lanes_->width();
  }
  std::uint64_t used_bytes(const Window& window) const {
    return window.element_bytes * (lanes_->width() + window.spare);
  }

  Value* address(const Window& window, Value* column) const {
    Value* offset = window.start.at(*builder_, column);
    return builder_->CreateGEP(bytes_type(builder_->getContext(), window.element_bytes),
                               lanes_->data_of(window), offset);
  }

  /// How many bytes into its chunk the address is.
  Value* phase_of(const Window& window, Value* address) const {
    return builder_->CreateAnd(builder_->CreatePtrToInt(address, builder_->getInt64Ty()),
                               chunk_bytes(window) - window.element_bytes);
  }

  /// With room on both sides for the rest of its chunks.
  Value* lies_within_view(const Window& window, Value* first) const {
    Builder& builder = *builder_;
    const std::uint64_t margin = lanes_->width() - 1;
    Value* offset = window.start.at(builder, first);
    Value* size = dense_size(builder, *variant_, *lanes_->thread().getArg(window.leaf));
    Value* last = builder.CreateNSWSub(size, constant(lanes_->width() + window.spare + margin));
    Value* is_past_start = builder.CreateICmpSGE(offset, constant(margin));
    return builder.CreateAnd(is_past_start, builder.CreateICmpSLE(offset, last));
  }

  /// The words of the chunks that cover the window, and zeros for those that it does not reach.
  SmallVector<Value*> load_chunks(const Window& window, Value* start, Value* phase) const {
    Builder& builder = *builder_;
    const std::uint64_t chunk = chunk_bytes(window);
    const std::uint64_t bytes = alignTo(used_bytes(window) + chunk - window.element_bytes, chunk);
    Value* local = make_local(lanes_->thread(), bytes + 4, Align(4));
    Value* aligned = builder.CreatePtrAdd(start, builder.CreateNeg(phase));
    for (std::uint64_t at = 0; at <= bytes; at += 4)
      builder.CreateStore(builder.getInt32(0), at_offset(builder, local, at));
    for (std::uint64_t at = 0; at < bytes; at += chunk) {
      Value* is_reached = at < used_bytes(window)
                              ? builder.getTrue()
                              : builder.CreateICmpUGT(phase, constant(at - used_bytes(window)));
      emit_if(builder, is_reached, [&] {
        Value* memory = at_offset(builder, aligned, at);
        lanes_->load(at_offset(builder, local, at), memory, chunk);
      });
    }
    SmallVector<Value*> words;
    for (std::uint64_t at = 0; at <= bytes; at += 4)
      words.push_back(builder.CreateLoad(builder.getInt32Ty(), at_offset(builder, local, at)));
    return words;
  }

  /// Drops the first `phase` bytes, one bit of that at a time.
  void shift(const Window& window, SmallVector<Value*>& words, Value* phase) const {
    Builder& builder = *builder_;
    for (std::uint64_t bytes = chunk_bytes(window) / 2;
         bytes >= std::max<std::uint64_t>(window.element_bytes, 4); bytes /= 2) {
      Value* moves = builder.CreateIsNotNull(builder.CreateAnd(phase, bytes));
      for (std::size_t i = 0; i + (bytes / 4) < words.size(); ++i)
        words[i] = builder.CreateSelect(moves, words[i + (bytes / 4)], words[i]);
    }
    if (window.element_bytes >= 4) return;
    Value* bits = builder.CreateShl(builder.CreateTrunc(phase, builder.getInt32Ty()), 3);
    for (std::size_t i = 0; i + 1 < words.size(); ++i) {
      words[i] = builder.CreateIntrinsic(Intrinsic::fshr, builder.getInt32Ty(),
                                         {words[i + 1], words[i], bits});
    }
  }

  void run_lanes(Value* first) {
    Builder& builder = *builder_;
    struct Placed {
      Value* start;
      Value* phase;
      Value* local;
      SmallVector<Value*> words{};
    };
    // All loads come first, so that they are in flight together.
    std::vector<Placed> all;
    for (const Window& window : windows_) {
      Value* start = address(window, first);
      Value* phase = &window == anchor_ ? constant(0) : phase_of(window, start);
      all.push_back({start, phase, lanes_->add_window()});
      if (window.is_read) all.back().words = load_chunks(window, start, phase);
    }
    for (const auto& [window, placed] : zip(windows_, all)) {
      if (!window.is_read) continue;
      shift(window, placed.words, placed.phase);
      for (std::uint64_t at = 0; at < used_bytes(window); at += 4)
        builder.CreateStore(placed.words[at / 4], at_offset(builder, placed.local, at));
    }
    for (std::uint64_t lane = 0; lane < lanes_->width(); ++lane) {
      Value* column = builder.CreateNSWAdd(first, constant(lane));
      emit_if(builder, builder.CreateICmpULT(column, columns_), [&] { run_column(column, lane); });
    }
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (windows_[i].is_written) lanes_->store(i, all[i].start, builder.CreateIsNull(all[i].phase));
    }
  }

  void run_column(Value* column, std::optional<std::uint64_t> lane) const {
    std::vector<Number> position = position_;
    position.back().value = column;
    lanes_->run_kernel(own_id_ - position_.back() + position.back(), position, lane);
  }

  Lanes* lanes_;
  Builder* builder_;
  const VariantIr* variant_;
  ArrayRef<Window> windows_;
  Number own_id_;
  /// Its last number counts threads, not columns.
  std::vector<Number> position_;
  Value* columns_;
  const Window* anchor_;
};

}  // namespace

void build_sliding(Lanes& lanes, const VariantIr& variant) { Slider(lanes, variant).build(); }

}  // namespace kjit::ir
