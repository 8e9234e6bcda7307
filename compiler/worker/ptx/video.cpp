// The instructions on bytes and half words, behind `__vadd4` and the like.

#include "compiler/worker/ptx/comparisons.hpp"
#include "compiler/worker/ptx/conversions.hpp"

namespace kjit::ptx {
namespace {

class Video {
 public:
  explicit Video(Instruction& op)
      : op_(&op),
        lanes_(op.name().ends_with('4')   ? 4
               : op.name().ends_with('2') ? 2
                                          : 1),
        name_(op.name().substr(0, op.name().size() - (lanes_ > 1 ? 1 : 0))),
        result_(name_ == "vset" ? u32 : op.take_integer_type()),
        types_{op.take_integer_type(), op.take_integer_type()},
        saturates_(op.take("sat")) {
    if (name_ == "vset") relation_ = take_relation(op, {DataType::integer, 64});
    if (name_.starts_with("vsh")) wraps_ = op.take_one({"clamp", "wrap"}) == 1;
  }

  void on_lanes() const {
    Builder& to = op_->builder();
    const unsigned width = 32 / lanes_;
    const bool accumulates = op_->take("add");
    Value* both = to.CreateOr(word(1), to.CreateShl(word(2), 32));
    Value* result = word(3);
    for (unsigned lane = 0; lane < lanes_; ++lane) {
      const std::string_view written = op_->operand(0).suffix;
      if (!written.empty() && written.find(static_cast<char>('0' + lane)) == std::string_view::npos)
        continue;
      const auto source = [&](unsigned side) {
        const std::string_view chosen = op_->operand(1 + side).suffix;
        if (!chosen.empty() && chosen.size() != lanes_ + 1) op_->refuse();
        const unsigned place =
            chosen.empty() ? (side * lanes_) + lane : digit(chosen[lanes_ - lane]);
        return piece(both, width, place, types_.at(side));
      };
      Value* value = combine(source(0), source(1), width);
      result = accumulates ? to.CreateAdd(result, value) : merged(result, value, width, lane);
    }
    op_->out(result);
  }

  void on_scalars() const {
    Builder& to = op_->builder();
    const auto source = [&](unsigned side) {
      const auto [width, place] = selection_of(1 + side);
      return piece(word(1 + side), width, place, types_.at(side));
    };
    const auto [width, place] = selection_of(0);
    Value* value = combine(source(0), source(1), width);
    if (const std::optional<unsigned> second = op_->take_any({"add", "min", "max"})) {
      Value* other = piece(word(3), 32, 0, result_);
      value = *second == 0
                  ? to.CreateAdd(value, other)
                  : to.CreateBinaryIntrinsic(
                        *second == 1 ? llvm::Intrinsic::smin : llvm::Intrinsic::smax, value, other);
    }
    op_->out(width == 32 ? value : merged(word(3), value, width, place));
  }

 private:
  static unsigned digit(char c) { return static_cast<unsigned>(c - '0'); }

  Value* word(std::size_t index) const {
    return op_->builder().CreateZExt(op_->in(index, u32), op_->builder().getInt64Ty());
  }

  /// The width and the place, from `.b2` or `.h1`.
  std::pair<unsigned, unsigned> selection_of(std::size_t index) const {
    const std::string_view chosen = op_->operand(index).suffix;
    if (chosen.empty()) return {32, 0};
    return {chosen[0] == 'b' ? 8 : 16, digit(chosen.back())};
  }

  Value* piece(Value* bits, unsigned width, unsigned place, DataType type) const {
    Builder& to = op_->builder();
    return to.CreateIntCast(
        to.CreateTrunc(to.CreateLShr(bits, width * place % 64), to.getIntNTy(width)),
        to.getInt64Ty(), type.is_signed());
  }

  Value* merged(Value* into, Value* value, unsigned width, unsigned place) const {
    return op_->compute("kjit_insert_field", into->getType(),
                        {value, into, op_->number(width * place), op_->number(width)});
  }

  Value* combine(Value* a, Value* b, unsigned width) const {
    Value* exact = exactly(a, b);
    return saturates_ ? saturated(op_->builder(), exact, true, {result_.kind, width}) : exact;
  }

  Value* exactly(Value* a, Value* b) const {
    Builder& to = op_->builder();
    if (name_ == "vadd") return to.CreateAdd(a, b);
    if (name_ == "vsub") return to.CreateSub(a, b);
    if (name_ == "vmin") return to.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
    if (name_ == "vmax") return to.CreateBinaryIntrinsic(llvm::Intrinsic::smax, a, b);
    if (name_ == "vset") return to.CreateZExt(to.CreateICmp(relation_, a, b), a->getType());
    if (name_ == "vabsdiff")
      return to.CreateBinaryIntrinsic(llvm::Intrinsic::abs, to.CreateSub(a, b), to.getFalse());
    if (name_ == "vavrg") {
      Value* sum = to.CreateAdd(a, b);
      return to.CreateAShr(to.CreateAdd(sum, to.CreateZExt(to.CreateIsNotNeg(sum), a->getType())),
                           1);
    }
    b = wraps_ ? to.CreateAnd(b, 31)
               : to.CreateBinaryIntrinsic(llvm::Intrinsic::umin, b, to.getInt64(32));
    return name_ == "vshl" ? to.CreateShl(a, b) : to.CreateAShr(a, b);
  }

  Instruction* op_;
  unsigned lanes_;
  std::string_view name_;
  DataType result_;
  std::array<DataType, 2> types_;
  bool saturates_;
  bool wraps_ = false;
  llvm::CmpInst::Predicate relation_{};
};

}  // namespace

const Translations& video_instructions() {
  static const Translations all = [] {
    Translations made;
    for (const char* name : {"vadd", "vsub", "vabsdiff", "vmin", "vmax", "vshl", "vshr", "vset"})
      made[name] = [](Instruction& op) { Video(op).on_scalars(); };
    for (const char* name : {"vadd2", "vsub2", "vavrg2", "vabsdiff2", "vmin2", "vmax2", "vset2",
                             "vadd4", "vsub4", "vavrg4", "vabsdiff4", "vmin4", "vmax4", "vset4"})
      made[name] = [](Instruction& op) { Video(op).on_lanes(); };
    return made;
  }();
  return all;
}

}  // namespace kjit::ptx
