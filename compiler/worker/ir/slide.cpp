// A sliding thread runs `width` columns of one row, or of a few that share their windows:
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

#include "compiler/artifact/convention/launch_geometry.hpp"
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
        rank_(std::max(variant.entry.traits.launch_rank, 1)),
        height_(static_cast<std::uint64_t>(lanes.plan().widening.rows)) {
    for (int d = 0; d < rank_; ++d) {
      Value* dimension = constant(static_cast<std::uint64_t>(d));
      position_.push_back(rank_ == 1 ? lanes.native("kjit_thread_id")
                                     : lanes.native("kjit_thread_position", dimension));
      extents_.push_back(rank_ == 1 ? lanes.native("kjit_thread_count")
                                    : lanes.native("kjit_launch_extent", dimension));
    }
    columns_ = narrow(extents_.back().value);
    const auto* written = find_if(windows_, std::mem_fn(&Window::is_written));
    anchor_ = written != windows_.end() ? written : windows_.begin();
  }

  void build() {
    Builder& builder = *builder_;
    Value* cell = position_.back().value;
    Value* is_wide = builder.CreateIsNotNull(lanes_->native("kjit_wide_threads").value);
    Value* rows = builder.getInt64(1);
    if (rank_ > 1) row_ = position_.end()[-2].value;
    if (height_ > 1) {
      rows = builder.CreateSelect(is_wide, builder.getInt64(height_), rows);
      row_ = builder.CreateNSWMul(row_, rows);
      Value* left = builder.CreateNSWSub(extents_.end()[-2].value, row_);
      rows = builder.CreateBinaryIntrinsic(Intrinsic::smin, rows, left);
    }
    rows_ = narrow(rows);
    // The columns that are left to the plain kernel.
    Value* begin = make_local(lanes_->thread(), sizeof(std::int64_t), Align(8));
    Value* count = make_local(lanes_->thread(), sizeof(int), Align(4));
    builder.CreateStore(cell, begin);
    builder.CreateStore(constant(1), count);
    emit_if(builder, is_wide, [&] {
      Value* skew = phase_of(*anchor_, offset_of(*anchor_, constant(0)));
      // The grid may go far past the row, and the product must not wrap.
      Value* own = builder.CreateBinaryIntrinsic(
          Intrinsic::umin, narrow(cell), constant((most_sliding_elements / lanes_->width()) + 1));
      Value* first =
          builder.CreateNSWSub(builder.CreateNSWMul(own, constant(lanes_->width())), skew, "first");
      Value* fits = builder.CreateICmpSLT(first, columns_);
      fits = builder.CreateAnd(fits, builder.CreateICmpEQ(rows_, constant(height_)));
      for (const Window& window : windows_) {
        if (window.is_read) fits = builder.CreateAnd(fits, lies_within_view(window, first));
      }
      const auto run_wide = [&] {
        run_lanes(first);
        builder.CreateStore(constant(0), count);
      };
      emit_if(builder, fits, run_wide, [&] {
        Value* from = builder.CreateBinaryIntrinsic(Intrinsic::smax, first, constant(0));
        Value* past = builder.CreateNSWAdd(first, constant(lanes_->width()));
        Value* to = builder.CreateBinaryIntrinsic(Intrinsic::smin, past, columns_);
        builder.CreateStore(widened(from), begin);
        builder.CreateStore(builder.CreateNSWSub(to, from), count);
      });
    });
    Value* from = builder.CreateLoad(builder.getInt64Ty(), begin);
    emit_loop(builder, constant(0), builder.CreateLoad(builder.getInt32Ty(), count), constant(1),
              [&](Value* i) {
                emit_loop(builder, constant(0), rows_, constant(1), [&](Value* down) {
                  run_at(down, builder.CreateNSWAdd(from, widened(i)), std::nullopt, 0);
                });
              });
  }

 private:
  Value* constant(std::uint64_t value) const {
    return builder_->getInt32(static_cast<unsigned>(value));
  }
  Value* narrow(Value* value) const { return builder_->CreateTrunc(value, builder_->getInt32Ty()); }
  Value* widened(Value* value) const { return builder_->CreateSExt(value, builder_->getInt64Ty()); }

  Value* offset_of(const Window& window, Value* column) const {
    return compute_offset(*builder_, window.start, rank_, row_, column);
  }

  Value* address(const Window& window, Value* offset) const {
    return builder_->CreateGEP(bytes_type(builder_->getContext(), window.element_bytes),
                               lanes_->data_of(window), widened(offset));
  }

  /// How many elements into its chunk that one is.
  Value* phase_of(const Window& window, Value* offset) const {
    Builder& builder = *builder_;
    Value* data = builder.CreatePtrToInt(lanes_->data_of(window), builder.getInt32Ty());
    Value* before = builder.CreateLShr(data, Log2_64(window.element_bytes));
    return builder.CreateAnd(builder.CreateAdd(before, offset), lanes_->width() - 1);
  }

  /// With room on both sides for the rest of its chunks.
  Value* lies_within_view(const Window& window, Value* first) const {
    Builder& builder = *builder_;
    const std::uint64_t margin = lanes_->width() - 1;
    Value* size = narrow(dense_size(builder, *variant_, *lanes_->thread().getArg(window.leaf)));
    Value* starts = builder.CreateNSWSub(size, constant(window.spare + (3 * margin)));
    starts = builder.CreateBinaryIntrinsic(Intrinsic::smax, starts, constant(0));
    return builder.CreateICmpULT(builder.CreateSub(offset_of(window, first), constant(margin)),
                                 starts);
  }

  /// The words of the chunks that cover the window, and zeros for those that it does not reach.
  SmallVector<Value*> load_chunks(const Window& window, Value* offset, Value* phase) const {
    Builder& builder = *builder_;
    const std::uint64_t width = lanes_->width();
    const std::uint64_t used = width + window.spare;
    const std::uint64_t elements = alignTo(used + width - 1, width);
    const std::uint64_t bytes = (elements * window.element_bytes) + 4;
    Value* local = make_local(lanes_->thread(), bytes, Align(4));
    Value* aligned = address(window, builder.CreateNSWSub(offset, phase));
    for (std::uint64_t at = 0; at < bytes; at += 4)
      builder.CreateStore(constant(0), at_offset(builder, local, at));
    for (std::uint64_t first = 0; first < elements; first += width) {
      Value* is_reached =
          first < used ? builder.getTrue() : builder.CreateICmpUGT(phase, constant(first - used));
      emit_if(builder, is_reached, [&] {
        Value* memory = at_offset(builder, aligned, first * window.element_bytes);
        lanes_->load(at_offset(builder, local, first * window.element_bytes), memory,
                     width * window.element_bytes);
      });
    }
    SmallVector<Value*> words;
    for (std::uint64_t at = 0; at < bytes; at += 4)
      words.push_back(builder.CreateLoad(builder.getInt32Ty(), at_offset(builder, local, at)));
    return words;
  }

  /// Drops the first `phase` elements, one bit of that at a time.
  void shift(const Window& window, SmallVector<Value*>& words, Value* phase) const {
    Builder& builder = *builder_;
    const std::uint64_t size = window.element_bytes;
    for (std::uint64_t step = lanes_->width() / 2; step * size >= 4; step /= 2) {
      Value* moves = builder.CreateIsNotNull(builder.CreateAnd(phase, step));
      for (std::size_t i = 0; i + (step * size / 4) < words.size(); ++i)
        words[i] = builder.CreateSelect(moves, words[i + (step * size / 4)], words[i]);
    }
    if (size >= 4) return;
    Value* bits = builder.CreateMul(phase, constant(8 * size));
    for (std::size_t i = 0; i + 1 < words.size(); ++i) {
      words[i] = builder.CreateIntrinsic(Intrinsic::fshr, builder.getInt32Ty(),
                                         {words[i + 1], words[i], bits});
    }
  }

  void run_lanes(Value* first) {
    Builder& builder = *builder_;
    struct Placed {
      Value* offset;
      Value* phase;
      Value* local;
      SmallVector<Value*> words{};
    };
    // All loads come first, so that they are in flight together.
    std::vector<Placed> all;
    for (const Window& window : windows_) {
      Value* offset = offset_of(window, first);
      Value* phase = &window == anchor_ ? constant(0) : phase_of(window, offset);
      all.push_back({offset, phase, lanes_->add_window()});
      if (window.is_read) all.back().words = load_chunks(window, offset, phase);
    }
    for (const auto& [window, placed] : zip(windows_, all)) {
      if (!window.is_read) continue;
      shift(window, placed.words, placed.phase);
      for (std::uint64_t at = 0; at < window.element_bytes * (lanes_->width() + window.spare);
           at += 4)
        builder.CreateStore(placed.words[at / 4], at_offset(builder, placed.local, at));
    }
    SmallVector<Value*> are_inside;
    for (std::uint64_t lane = 0; lane < lanes_->width(); ++lane) {
      Value* column = builder.CreateNSWAdd(first, constant(lane));
      are_inside.push_back(builder.CreateICmpULT(column, columns_));
      emit_if(builder, lanes_->plan().is_harmless ? builder.getTrue() : are_inside.back(), [&] {
        for (std::uint64_t row = 0; row < height_; ++row)
          run_at(constant(row), widened(column), lane, row);
      });
    }
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (!windows_[i].is_written) continue;
      Value* memory = address(windows_[i], all[i].offset);
      lanes_->store(i, memory, builder.CreateIsNull(all[i].phase), are_inside);
    }
  }

  void run_at(Value* down, Value* column, std::optional<std::uint64_t> lane,
              std::size_t row) const {
    std::vector<Number> position = position_;
    position.back().value = column;
    if (row_ != nullptr) position.end()[-2].value = builder_->CreateNSWAdd(row_, widened(down));
    lanes_->run_kernel(LaunchGeometry::flatten(position, extents_), position, lane, row);
  }

  Lanes* lanes_;
  Builder* builder_;
  const VariantIr* variant_;
  ArrayRef<Window> windows_;
  int rank_;
  std::uint64_t height_;
  /// Its last two numbers count threads, not rows and columns.
  std::vector<Number> position_;
  std::vector<Number> extents_;
  /// The thread's first row, if the launch has rows, and how many it runs.
  Value* row_ = nullptr;
  Value* rows_ = nullptr;
  Value* columns_;
  const Window* anchor_;
};

}  // namespace

void build_sliding(Lanes& lanes, const VariantIr& variant) { Slider(lanes, variant).build(); }

}  // namespace kjit::ir
