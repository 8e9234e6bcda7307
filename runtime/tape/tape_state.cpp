#include "runtime/tape/tape_state.hpp"

#include "runtime/array/copy.hpp"

namespace kjit::detail {

void TapeState::record(const std::function<void()>& work) {
  if (RecorderScope::current() != nullptr)
    fail<UnsupportedError>("this thread is recording already, and one tape cannot hold another");
  {
    const RecorderScope scope(this);
    work();
  }
  outside_writes_.finish();
}

/// A stretch ends once running it again would save as much as all checkpoints hold. So the nth is
/// about n steps long.
void TapeState::keep_for_checkpoint(const Step& step) {
  const bool may_end = !parts_ || parts_->empty();
  const std::size_t held_bytes =
      bytes_in_earlier_checkpoints_ + (checkpoints_.empty() ? 0 : checkpoints_.back().undo.bytes());
  if (checkpoints_.empty() || (may_end && written_since_checkpoint_ > held_bytes)) {
    checkpoints_.push_back({steps_.size()});
    bytes_in_earlier_checkpoints_ = held_bytes;
    written_since_checkpoint_ = 0;
  }
  checkpoints_.back().undo.keep(step);
  for (const Touch& touch : step.touches) {
    if (touch.usage.writes) written_since_checkpoint_ += touch.array->bytes();
  }
}

void TapeState::append(Step&& step) {
  if (parts_) return parts_->push_back(std::move(step));
  needed_.after(step);
  steps_.push_back(std::move(step));
}

void TapeState::add(Step&& step, FunctionRef<void(Step&)> run) {
  const RecorderScope paused(nullptr);
  outside_writes_.before(step);
  if (undo_ != nullptr) undo_->keep(step);
  if (options_.checkpoints) {
    keep_for_checkpoint(step);
  } else {
    step.saved = needed_.before(step, parts_.has_value());
  }
  try {
    run(step);
  } catch (const Error&) {
    // The program may go on, and earlier steps rely on what was saved.
    append({.saved = std::move(step.saved), .again = [] {}});
    throw;
  }
  outside_writes_.after(step);
  append(std::move(step));
}

AnyArray TapeState::perform(Operation operation) {
  Step step{operation.kind, operation.name};
  const auto touch = [](Step& target, const AnyArray& array, ArrayUse usage) {
    target.touches.push_back({held(array), usage, Touch::no_leaf, may_hold_reals(array.dtype())});
  };
  for (const AnyArray& array : operation.reads) touch(step, array, {.reads = true});
  for (const AnyArray& array : operation.writes) touch(step, array, {.writes = true});
  AnyArray made;
  add(std::move(step), [&](Step& running) {
    made = operation.run();
    if (made) touch(running, made, {.writes = true});
    running.again = [run = std::move(operation.run), made] {
      const AnyArray anew = run();
      if (made)
        copy_elements(state_of(made), state_of(anew),
                      state_of(tape_stream(*state_of(made).device)));
    };
    // Going back must also undo whatever later steps do to it.
    if (made && options_.checkpoints) checkpoints_.back().undo.keep(running.touches.back());
  });
  return made;
}

void TapeState::launch(KernelState& kernel, const LaunchRequest& request) {
  add(describe_launch(kernel, request), [&](Step&) { kernel.launch(request); });
}

void TapeState::record_custom(const std::function<void()>& forward,
                              std::function<void(const Gradients&)> backward) {
  if (parts_) return forward();  // The outer one answers for it.
  parts_.emplace();
  const auto close = [&](Step whole) {
    auto parts = std::make_shared<std::vector<Step>>(*std::exchange(parts_, std::nullopt));
    for (Step& part : *parts) {
      std::ranges::copy(part.touches, std::back_inserter(whole.touches));
      std::ranges::move(std::exchange(part.saved, {}), std::back_inserter(whole.saved));
    }
    whole.again = [parts] { std::ranges::for_each(*parts, &Step::run_again); };
    append(std::move(whole));
  };
  try {
    forward();
  } catch (...) {
    close({Step::Kind::opaque, "work that with_backward did not finish"});
    throw;
  }
  close({.kind = Step::Kind::custom, .name = "with_backward", .backward = std::move(backward)});
}

}  // namespace kjit::detail
