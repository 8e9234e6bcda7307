#include "kjit/tape.hpp"

#include "compiler/artifact/names/adjoint_name.hpp"
#include "compiler/artifact/names/name_expression.hpp"
#include "runtime/tape/accumulate.hpp"
#include "runtime/tape/backward_pass.hpp"

namespace kjit {
namespace {

void run_backward(const Tape& handle, const detail::Elements* loss) {
  detail::TapeState& tape = detail::Access::state(handle, "Tape");
  const LongLock lock(tape.mutex());
  detail::BackwardPass(tape, detail::find_wanted(tape.steps()), loss).run();
}

}  // namespace

Tape record(const std::function<void()>& work, const TapeOptions& options) {
  auto state = std::make_shared<detail::TapeState>(options);
  state->record(work);
  return detail::Access::make<Tape>(std::move(state));
}

void Tape::backward(const AnyArray& loss) const { run_backward(*this, &detail::state_of(loss)); }
void Tape::backward() const { run_backward(*this, nullptr); }

std::size_t Tape::size() const { return detail::Access::state(*this, "Tape").steps().size(); }

std::size_t Tape::saved_bytes() const {
  const detail::TapeState& tape = detail::Access::state(*this, "Tape");
  std::size_t bytes = 0;
  for (const detail::Step& step : tape.steps()) bytes += bytes_in(step.saved);
  for (const detail::Checkpoint& checkpoint : tape.checkpoints()) bytes += checkpoint.undo.bytes();
  return bytes;
}

void with_backward(const std::function<void()>& forward,
                   std::function<void(const Gradients&)> backward) {
  if (!forward || !backward)
    fail<ArgumentError>("with_backward needs two functions, and one is empty");
  auto* tape = static_cast<detail::TapeState*>(detail::RecorderScope::current());
  tape != nullptr ? tape->record_custom(forward, std::move(backward)) : forward();
}

AnyArray Gradients::operator[](const AnyArray& array) const {
  return make_array(pass_->gradient_of(detail::state_of(array)));
}

AnyArray Gradients::take(const AnyArray& array) const {
  const detail::Elements gradient = pass_->gradient_of(detail::state_of(array));
  const detail::Elements taken = zeros_like(gradient);
  move_gradient(taken, gradient, pass_->regions().members_of(detail::state_of(array)));
  return make_array(taken);
}

AnyArray Gradients::before(const AnyArray& array) const {
  return make_array(pass_->earlier_values_of(detail::state_of(array)), true);
}

std::string adjoint_of(std::string_view kernel) {
  return AdjointName{normalise_name_expression(kernel)}.text();
}

}  // namespace kjit
