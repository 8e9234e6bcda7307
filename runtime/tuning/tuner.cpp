#include "kjit/tuner.hpp"

#include "runtime/tuning/tuner_state.hpp"

namespace kjit {

Tuner Module::tune(std::string_view expression, TuningSpace space, TuningOptions options) const {
  detail::LiveModule& module = detail::state_of(*this);
  const TuningTolerance tolerance = options.tolerance.value_or(TuningTolerance());
  for (const double number : {options.budget.count(), tolerance.relative, tolerance.absolute}) {
    if (!(number >= 0)) fail<ArgumentError>("a budget or a tolerance is 0 or more, got {}", number);
  }
  detail::Space checked(expression, std::move(space), options.filter);
  auto state = std::make_shared<detail::TunerState>(state_, std::move(checked), std::move(options));
  module.add_follower(state);
  return detail::Access::make<Tuner>(std::move(state));
}

[[gnu::hot]] void Tuner::run(const Stream* stream, const detail::ShapeRef& shape,
                             std::span<const detail::ArgumentRef> arguments) const {
  detail::Access::state(*this, "Tuner").launch({stream, &shape, arguments});
}

void Tuner::run_with(const Stream* stream, const detail::ShapeRef& shape,
                     std::span<const Argument> arguments) const {
  run(stream, shape, detail::references_to(arguments).items());
}

TuningResult Tuner::last() const { return detail::Access::state(*this, "Tuner").last(); }

Kernel Tuner::first_candidate() const {
  return detail::Access::state(*this, "Tuner").first_candidate();
}

}  // namespace kjit
