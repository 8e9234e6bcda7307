#include "compiler/worker/adjoint/sweep.hpp"

#include <llvm/IR/Dominators.h>

#include "compiler/worker/adjoint/recall.hpp"
#include "compiler/worker/adjoint/rules.hpp"

namespace kjit::adjoint {
namespace {

class Sweep {
 public:
  explicit Sweep(const Subject& subject)
      : subject_(&subject),
        function_(subject.function),
        objects_(subject),
        activity_(subject, objects_),
        shadows_(subject, objects_, activity_),
        rules_(subject, activity_, shadows_),
        replay_(subject, objects_),
        dominators_(*function_),
        loops_(dominators_) {}

  void add(ReturnInst& end) {
    find_work();
    BasicBlock* start = undoing(*end.getParent());
    Recall recall(*subject_, replay_, loops_, swept_);
    while (!wanted_.empty()) write(*wanted_.pop_back_val());
    for (const std::vector<BasicBlock*>& blocks : stretches_) recall.serve(blocks);
    const std::vector<Frame> frames = recall.finish();

    Builder builder(&end);
    rules_.clear(builder);
    shadows_.clear_local(builder);
    builder.CreateBr(start);
    end.eraseFromParent();
    keep_on_stack(*subject_, frames);
    for (Instruction* write : replay_.needless) write->eraseFromParent();
    clear_shared();
  }

 private:
  using Blocks = SmallPtrSet<BasicBlock*, 16>;

  void find_work() {
    for (Instruction& each : instructions(*function_)) {
      if (rules_.has_work(each)) working_.insert(each.getParent());
    }
    for (Loop* loop : loops_.getLoopsInPreorder()) {
      if (none_of(loop->blocks(), [&](BasicBlock* block) { return working_.contains(block); }))
        continue;
      working_.insert(loop->getHeader());
      swept_[loop] = {cast<PHINode>(&loop->getHeader()->front()), nullptr};
    }
  }

  /// Before any of the kernel's own code that could end a thread, or wait.
  void clear_shared() {
    BasicBlock& entry = function_->getEntryBlock();
    Instruction* place = &*find_if(entry, [](const Instruction& each) {
      return each.isTerminator() ||
             (!isa<AllocaInst>(each) && callee_name(&each) != "kjit_scratch" &&
              !isa<StoreInst>(each) && each.mayHaveSideEffects());
    });
    Builder builder(place);
    shadows_.clear_shared(builder);
  }

  BasicBlock* new_block() { return BasicBlock::Create(function_->getContext()); }

  /// The block that undoes this one. It is written later.
  BasicBlock* undoing(BasicBlock& block) {
    BasicBlock*& made = undoings_[&block];
    if (made == nullptr) wanted_.push_back(&block);
    return made = made != nullptr ? made : new_block();
  }

  /// Fills `first`, and the blocks into which `body` splits it. `body` gives the condition that
  /// chooses between two next blocks, or null.
  void write_stretch(BasicBlock* first, const Instruction& line,
                     function_ref<Value*(Builder&)> body, ArrayRef<BasicBlock*> next) {
    first->insertInto(function_);
    Builder builder(first);
    builder.SetCurrentDebugLocation(line_of(line));
    Instruction* end = builder.CreateUnreachable();
    builder.SetInsertPoint(end);
    Value* condition = body(builder);
    builder.SetInsertPoint(end);
    if (next.empty()) {
      builder.CreateRetVoid();
    } else {
      condition != nullptr ? builder.CreateCondBr(condition, next[0], next[1])
                           : builder.CreateBr(next[0]);
    }
    end->eraseFromParent();
    append_range(stretches_.emplace_back(),
                 make_pointer_range(make_range(first->getIterator(), function_->end())));
  }

  DebugLoc line_of(const Instruction& each) const {
    DISubprogram* scope = function_->getSubprogram();
    if (each.getDebugLoc() || scope == nullptr) return each.getDebugLoc();
    return DILocation::get(each.getContext(), scope->getLine(), 0, scope);
  }

  /// What may have run since the last time in `dominator`.
  static Blocks between(BasicBlock* dominator, BasicBlock& block) {
    Blocks found;
    for (SmallVector<BasicBlock*> rest(predecessors(&block)); !rest.empty();) {
      BasicBlock* each = rest.pop_back_val();
      if (each != dominator && found.insert(each).second) append_range(rest, predecessors(each));
    }
    return found;
  }

  BasicBlock* undoing_edge(BasicBlock& from, BasicBlock& to) {
    BasicBlock* made = new_block();
    write_stretch(
        made, *from.getTerminator(),
        [&](Builder& builder) -> Value* {
          rules_.reverse_edge(builder, from, to);
          return nullptr;
        },
        undoing(from));
    return made;
  }

  /// Finds the way into a join by asking the branches that led to it again, so that nothing need be
  /// saved for it.
  class Retrace {
   public:
    Retrace(Sweep& sweep, BasicBlock& join, BasicBlock& dominator)
        : sweep_(&sweep), join_(&join), dominator_(&dominator) {
      for (BasicBlock* last : predecessors(&join)) {
        for (BasicBlock* each : last == &dominator ? Blocks() : between(&dominator, *last))
          ends_[each].insert(last);
        ends_[last].insert(last);
      }
    }

    /// Not if the answer lies beyond the header of a loop.
    bool is_possible() const {
      return none_of(ends_, [&](const auto& each) {
        return each.first != dominator_ && each.second.size() > 1 &&
               sweep_->loops_.isLoopHeader(each.first);
      });
    }

    BasicBlock* from(BasicBlock& block) {
      if (BasicBlock* known = asked_.lookup(&block)) return known;
      if (&block != dominator_ && ends_[&block].size() == 1)
        return by_way_of(**ends_[&block].begin());
      SmallVector<BasicBlock*> ways;
      for (BasicBlock* next : successors(&block)) {
        if (next == join_) {
          ways.push_back(by_way_of(block));
        } else if (next != dominator_ && ends_.contains(next)) {
          ways.push_back(from(*next));
        }
      }
      if (ways.size() == 1) return asked_[&block] = ways.front();
      BasicBlock* made = sweep_->new_block();
      sweep_->write_stretch(
          made, *block.getTerminator(),
          [&](Builder&) { return cast<BranchInst>(block.getTerminator())->getCondition(); }, ways);
      return asked_[&block] = made;
    }

   private:
    BasicBlock* by_way_of(BasicBlock& last) {
      if (!edges_.contains(&last)) edges_[&last] = sweep_->undoing_edge(last, *join_);
      return edges_[&last];
    }

    Sweep* sweep_;
    BasicBlock* join_;
    BasicBlock* dominator_;
    /// For each block, the join's predecessors that it may lead to.
    DenseMap<BasicBlock*, Blocks> ends_;
    DenseMap<BasicBlock*, BasicBlock*> asked_;
    DenseMap<BasicBlock*, BasicBlock*> edges_;
  };

  /// Has the forward run note the way that it came.
  BasicBlock* undoing_noted_way(BasicBlock& join) {
    const SmallVector<BasicBlock*> lasts(predecessors(&join));
    Builder at_join(&join.front());
    PHINode* way = at_join.CreatePHI(at_join.getInt32Ty(), static_cast<unsigned>(lasts.size()));
    BasicBlock* rest = nullptr;
    for (unsigned i = 0; i < lasts.size(); ++i) {
      way->addIncoming(at_join.getInt32(i), lasts[i]);
      BasicBlock* edge = undoing_edge(*lasts[i], join);
      BasicBlock* made = i == 0 ? edge : new_block();
      if (i > 0)
        write_stretch(
            made, *way,
            [&](Builder& builder) { return builder.CreateICmpEQ(way, builder.getInt32(i)); },
            {edge, rest});
      rest = made;
    }
    return rest;
  }

  /// Where to go once all but the block's phis are undone.
  SmallVector<BasicBlock*> ways_back(BasicBlock& block, const Loop* swept) {
    if (block.isEntryBlock()) return {};
    if (swept != nullptr)
      return {undoing_edge(*swept->getLoopPreheader(), block),
              undoing_edge(*swept->getLoopLatch(), block)};
    BasicBlock* dominator = dominators_[&block]->getIDom()->getBlock();
    if (none_of(block.phis(), [&](PHINode& phi) { return rules_.has_work(phi); }) &&
        none_of(between(dominator, block),
                [&](BasicBlock* each) { return working_.contains(each); }))
      return {undoing(*dominator)};
    Retrace retrace(*this, block, *dominator);
    return {retrace.is_possible() ? retrace.from(*dominator) : undoing_noted_way(block)};
  }

  void write(BasicBlock& block) {
    const Loop* loop = loops_.getLoopFor(&block);
    if (!loops_.isLoopHeader(&block) || !swept_.contains(loop)) loop = nullptr;
    if (loop != nullptr) swept_[loop].undoing = undoing(block);
    write_stretch(
        undoing(block), *block.getTerminator(),
        [&](Builder& builder) -> Value* {
          Instruction* end = &*builder.GetInsertPoint();
          shadows_.hold_from(*end->getParent());
          for (Instruction* each : to_vector(make_pointer_range(reverse(block)))) {
            if (isa<PHINode>(each)) break;
            end->setDebugLoc(line_of(*each));
            builder.SetInsertPoint(end);
            rules_.reverse(builder, *each);
          }
          builder.SetInsertPoint(end);
          shadows_.write_back(builder);
          return loop != nullptr ? builder.CreateIsNull(swept_[loop].turn) : nullptr;
        },
        ways_back(block, loop));
  }

  const Subject* subject_;
  Function* function_;
  Objects objects_;
  Activity activity_;
  Shadows shadows_;
  Rules rules_;
  Replay replay_;
  DominatorTree dominators_;
  LoopInfo loops_;
  Blocks working_;
  SweptLoops swept_;
  DenseMap<BasicBlock*, BasicBlock*> undoings_;
  SmallVector<BasicBlock*> wanted_;
  std::vector<std::vector<BasicBlock*>> stretches_;
};

}  // namespace

void add_sweep(const Subject& subject) {
  const std::vector<ReturnInst*> returns = all_in<ReturnInst>(*subject.function);
  if (!returns.empty()) Sweep(subject).add(*returns.front());
}

}  // namespace kjit::adjoint
