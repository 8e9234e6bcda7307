#include "runtime/tape/backward_pass.hpp"

#include "kjit/algorithm.hpp"
#include "runtime/stream/registry.hpp"
#include "runtime/tape/accumulate.hpp"
#include "support/numbers.hpp"

namespace kjit::detail {
namespace {

void set_first_to_one(const Elements& gradient) {
  AnyArray first = make_array(gradient);
  for (int d = 0; d < first.rank(); ++d) first = first.slice_along(d, {0, 1});
  with_number_type(gradient.dtype, [&]<class T>(NumberType<T>) {
    const T one = *number_as<T>(1);
    first.fill_bytes(std::as_bytes(std::span(&one, 1)), tape_stream(*gradient.device));
  });
}

/// Each element gets the sum from itself, or the next, to the end.
void scan_backwards(const Elements& contiguous, bool is_inclusive) {
  const std::size_t size = contiguous.dtype.size();
  Elements reversed = contiguous;
  reversed.arrange(make_walk(static_cast<std::byte*>(contiguous.data()) + contiguous.bytes() - size,
                             size, contiguous.size, {-1}));
  const AnyArray array = make_array(reversed);
  is_inclusive ? kjit::inclusive_scan(array, array) : kjit::exclusive_scan(array, array);
}

}  // namespace

BackwardPass::BackwardPass(TapeState& tape, std::vector<Wanted> wanted, const Elements* loss)
    : tape_(&tape), loss_(loss), regions_(tape.steps(), std::move(wanted)) {
  if (RecorderScope::current() != nullptr)
    fail<UnsupportedError>("backward cannot be called while recording");
  if (loss != nullptr &&
      (loss->size == 0 ||
       starts_in(members_in(loss->dtype)).find_first_not_of(member::padding) != 0 ||
       real_type_of(members_in(loss->dtype)[0]) != loss->dtype))
    fail<ArgumentError>(
        "backward needs a loss with at least one real floating-point number, got an {}",
        loss->describe());
  tape.outside_writes().check();
  if (std::ranges::all_of(regions_.all(), [](const Region& each) { return each.wanted.empty(); }))
    fail<ArgumentError>(
        "backward: none of the tape's arrays has a gradient; call enable_grad on the inputs");
  activity_ = find_activity(tape.steps(), regions_, loss);
  if (loss != nullptr && std::ranges::none_of(regions_.of(*loss), &Region::is_written))
    fail<ArgumentError>("backward: the recorded work does not write this loss, an {}",
                        loss->describe());
  first_needed_ = static_cast<std::size_t>(
      std::ranges::find_if(activity_, &StepActivity::is_needed) - activity_.begin());
  for (std::size_t i = 0; i < activity_.size(); ++i) {
    if (activity_[i].is_needed && tape.steps()[i].kind == Step::Kind::launch)
      adjoints_.try_emplace(i, tape.steps()[i], activity_[i], regions_);
  }
}

/// If a loop's storage runs out, the gradients go back to what they were, and all is done again.
void BackwardPass::run() {
  std::size_t bytes = tape_->options().loop_bytes;
  std::vector<KernelState*> with_loops;
  bool is_captured = false;
  for (const auto& [index, adjoint] : adjoints_) {
    const RecordedLaunch& launch = *tape_->steps()[index].launch;
    if (!adjoint.needs_storage()) continue;
    with_loops.push_back(launch.kernel);
    bytes = std::max(bytes, launch.kernel->loop_bytes.load());
    is_captured |= this_stream(*launch.device).is_capturing();
  }
  if (with_loops.empty() || is_captured) {
    attempt(bytes, false);
    return;
  }
  Undo gradients;
  for (const Region& region : regions_.all()) {
    for (const Wanted& each : region.wanted)
      gradients.keep(Touch{std::make_shared<ArrayState>(each.gradient), {}});
  }
  while (const DeviceState* device = attempt(bytes, true)) {
    gradients.undo();
    const std::size_t limit = device->properties().total_memory / 2;
    if (bytes >= limit) {
      fail<OutOfMemoryError>(
          "backward: the kernels' loops need more than {} bytes of storage, which is half the "
          "memory of {}; split the work into shorter launches",
          limit, device->id());
    }
    bytes = std::min(std::max(4 * bytes, std::size_t{1} << 20), limit);
    for (KernelState* kernel : with_loops) kernel->loop_bytes = bytes;
  }
}

DeviceState* BackwardPass::attempt(std::size_t loop_bytes, bool can_grow) {
  storage_.emplace(loop_bytes, can_grow);
  mirrors_.emplace(regions_, loss_ == nullptr);
  const auto leave = [&] {
    std::exchange(finals_, {}).undo();
    tape_->outside_writes().accept();
  };
  try {
    if (loss_ != nullptr) set_first_to_one(mirrors_->of(*loss_));
    sweep();
  } catch (...) {
    leave();
    throw;
  }
  leave();
  mirrors_->deliver();
  return can_grow ? storage_->find_exhausted() : nullptr;
}

void BackwardPass::sweep() {
  const std::deque<Step>& steps = tape_->steps();
  const std::vector<Checkpoint>& checkpoints = tape_->checkpoints();
  std::size_t end = steps.size();
  for (auto each = checkpoints.rbegin(); each != checkpoints.rend() && end > first_needed_;
       end = each++->first)
    sweep_checkpoint(*each, end);
  while (checkpoints.empty() && end-- > first_needed_) undo(end, steps[end].saved);
}

void BackwardPass::sweep_checkpoint(const Checkpoint& checkpoint, std::size_t end) {
  const std::deque<Step>& steps = tape_->steps();
  for (std::size_t i = checkpoint.first; i < end; ++i) finals_.keep(steps[i]);
  checkpoint.undo.undo();
  NeededValues needed;
  std::vector<std::vector<Saved>> saved;
  for (std::size_t i = checkpoint.first; i < end; ++i) {
    saved.push_back(needed.before(steps[i], steps[i].kind == Step::Kind::custom));
    steps[i].run_again();
    needed.after(steps[i]);
  }
  for (; !saved.empty(); saved.pop_back()) undo(checkpoint.first + saved.size() - 1, saved.back());
  checkpoint.undo.undo();
}

void BackwardPass::put_back(std::span<const Saved> saved) {
  for (const Saved& each : saved) finals_.keep(each.original);
  restore(saved);
}

void BackwardPass::undo(std::size_t index, std::span<const Saved> saved) {
  const Step& step = tape_->steps()[index];
  const StepActivity& activity = activity_[index];
  if (activity.is_needed && step.kind == Step::Kind::custom) undo_custom(step, activity, saved);
  put_back(saved);
  if (!activity.is_needed || step.kind == Step::Kind::custom) return;
  if (step.kind != Step::Kind::launch) return undo_operation(step, activity);
  const AdjointLaunch& adjoint = adjoints_.at(index);
  const std::vector<const Touch*> rewritten = adjoint.rewritten();
  for (const Touch* touch : rewritten) finals_.keep(*touch);
  adjoint.run(*mirrors_, *storage_);
  if (!rewritten.empty()) restore(saved);
}

void BackwardPass::undo_operation(const Step& step, const StepActivity& activity) {
  using Kind = Step::Kind;
  const Elements result = mirrors_->of(*step.touches.back().array);
  for (std::size_t i = 0; i + 1 < step.touches.size(); ++i) {
    if (!activity.is_active[i]) continue;
    const Elements& input = *step.touches[i].array;
    const Elements gradient = mirrors_->of(input);
    if (step.kind == Kind::copy) return move_gradient(gradient, result, regions_.members_of(input));
    if (step.kind == Kind::sum || step.kind == Kind::dot) {
      spread_gradient(gradient, result,
                      step.kind == Kind::dot ? step.touches[1 - i].array.get() : nullptr);
      continue;
    }
    const Elements sums = zeros_like(result);
    move_gradient(sums, result, members_in(input.dtype));
    scan_backwards(sums, step.kind == Kind::inclusive_scan);
    return move_gradient(gradient, sums, members_in(input.dtype));
  }
  zero_on_tape(result);
}

void BackwardPass::undo_custom(const Step& step, const StepActivity& activity,
                               std::span<const Saved> saved) {
  saved_ = saved;
  asked_.clear();
  step.backward(Access::make<Gradients>(*this));
  for (std::size_t i = 0; i < step.touches.size(); ++i) {
    const Elements& array = *step.touches[i].array;
    if (activity.is_result[i] && std::ranges::none_of(regions_.of(array), [&](const Region* each) {
          return asked_.contains(each);
        })) {
      fail<ArgumentError>(
          "with_backward: the forward work may write an {} that has a gradient, but the backward "
          "function neither takes that gradient nor adds to it",
          array.describe());
    }
  }
}

Elements BackwardPass::gradient_of(const Elements& array) {
  const std::vector<Region*> found = regions_.of(array);
  if (found.empty() && array.size > 0)
    fail<ArgumentError>("with_backward: the recorded work does not use this {}", array.describe());
  asked_.insert(found.begin(), found.end());
  return mirrors_->of(array);
}

Elements BackwardPass::earlier_values_of(const Elements& array) const {
  std::vector<Move> moves;
  for (const Saved& each : saved_) moves.push_back({each.original.extent_in_memory(), each.copy});
  return relocated(array, moves);
}

}  // namespace kjit::detail
