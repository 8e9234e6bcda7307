#pragma once

#include <llvm/Analysis/LoopInfo.h>

#include "compiler/worker/adjoint/replay.hpp"
#include "compiler/worker/adjoint/stack.hpp"

namespace kjit::adjoint {

/// A loop that the sweep runs backwards. Any other is skipped whole.
struct SweptLoop {
  /// How many turns came before this one.
  PHINode* turn;
  /// The sweep's block for the loop's header.
  BasicBlock* undoing;
};
using SweptLoops = MapVector<const Loop*, SweptLoop>;

/// Gives the backward sweep the values of the forward run. Each is computed again, or kept in a
/// variable. Going back over a turn of a loop restores the variables that the turn overwrote, so a
/// variable always holds what its value was at that point.
class Recall {
 public:
  /// It takes the function's blocks as the forward run.
  Recall(const Subject& subject, const Replay& replay, const LoopInfo& loops,
         const SweptLoops& swept);

  /// Replaces the forward run's values in blocks which the first of them dominates.
  void serve(ArrayRef<BasicBlock*> blocks);

  /// Has the forward run fill the variables. Gives the frames that are not empty.
  std::vector<Frame> finish();

 private:
  struct Cost {
    /// 0 for a value that is not computed again.
    unsigned depth = 0;
    /// Whether it rests on one that a loop must save.
    bool needs_saving = false;
  };

  /// Null unless it is an instruction of the forward run that the sweep cannot use as it is.
  Instruction* out_of_reach(Value* value) const;
  /// The innermost swept loop around it, or null.
  const Loop* swept_around(const BasicBlock* block) const;
  bool can_be_repeated(Instruction& value) const;
  Cost cost_of(Instruction& value);
  Value* recalled(Builder& builder, Value* value, DenseMap<Value*, Value*>& known);
  AllocaInst* variable_for(Instruction& value);

  const Subject* subject_;
  const Replay* replay_;
  const LoopInfo* loops_;
  const SweptLoops* swept_;
  SmallPtrSet<const BasicBlock*, 32> forward_;
  DenseMap<Instruction*, Cost> costs_;
  MapVector<Instruction*, AllocaInst*> variables_;
  /// For each block that was served first, where its own code begins.
  DenseMap<BasicBlock*, Instruction*> beginnings_;
};

}  // namespace kjit::adjoint
