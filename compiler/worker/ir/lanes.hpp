#pragma once

#include "compiler/worker/ir/number.hpp"
#include "compiler/worker/ir/widening_plan.hpp"

namespace kjit::ir {

/// A widened thread while it is built. It runs the whole kernel once for each lane, with local
/// variables in place of the windows, so early returns and branches need nothing more.
class Lanes {
 public:
  /// `builder` is left before the new thread's return.
  Lanes(Function& kernel, const WideningPlan& plan);

  Function& thread() const { return *thread_; }
  const WideningPlan& plan() const { return *plan_; }
  std::uint64_t width() const { return static_cast<std::uint64_t>(plan_->widening.width); }
  Number number(std::uint64_t value) { return {&builder, builder.getInt64(value)}; }
  Number native(StringRef name, ArrayRef<Value*> arguments = {});
  Value* data_of(const Window& window);

  /// Adds the next window's variable. It starts as zeros unless it is read.
  Value* add_window();
  /// Moves 1, 2, 4, 8 or 16 bytes that are aligned to their size.
  void load(Value* local, Value* memory, std::uint64_t bytes);
  /// Stores the elements that were written: at once, if all were and `is_aligned` holds. If
  /// `counts` is not empty, it says for each lane whether its write counts.
  void store(std::size_t window, Value* memory, Value* is_aligned, ArrayRef<Value*> counts = {});

  /// With no lane, the kernel uses memory as it was written to.
  void run_kernel(const Number& id, const std::vector<Number>& position,
                  std::optional<std::uint64_t> lane, std::size_t row = 0);

  /// Whether the windows have all ended up in registers.
  bool are_in_registers() const;

  Builder builder;

 private:
  struct Variable {
    Value* elements;
    /// A byte for each lane.
    Value* were_written;
  };

  void store_at_once(Value* memory, Value* local, std::uint64_t bytes);

  Function* kernel_;
  const WideningPlan* plan_;
  Function* thread_;
  std::vector<Variable> variables_;
};

/// Builds the thread of a plan that slides; see slide.cpp.
void build_sliding(Lanes& lanes, const VariantIr& variant);

}  // namespace kjit::ir
