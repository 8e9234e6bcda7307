#include "tune.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "run_geometry.hpp"
#include "run_kernel.hpp"
#include "terminal.hpp"
#include "tuning_output.hpp"

namespace tools {
namespace {

/// A comma between angle brackets or parentheses is part of a value, as in `Vec<float, 3>`.
kjit::TuningAxis axis_of(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos)
    throw UsageError(fmt::format("--space needs NAME=VALUE,VALUE..., got '{}'", escaped(text)));
  std::vector<std::string> values;
  std::ptrdiff_t depth = 0;
  for (const std::string_view item : items_in(std::string_view(text).substr(equals + 1))) {
    if (depth > 0) {
      values.back().append(",").append(item);
    } else if (!item.empty()) {
      values.emplace_back(item);
    }
    const auto count = [&](char bracket) { return std::ranges::count(item, bracket); };
    depth += count('<') + count('(') - count('>') - count(')');
  }
  return {text.substr(0, equals), values};
}

kjit::TuningOptions options_of(const TuneArguments& arguments, const ProgressBar& bar) {
  kjit::TuningOptions options{.budget = std::chrono::duration<double>(arguments.budget_seconds),
                              .compares_results = !arguments.ignores_results,
                              .progress = [&bar](const kjit::TuningProgress& now) {
                                bar.draw("tuning", now.done, now.total, now.budget_used);
                              }};
  options.replaces_stored = arguments.replaces_stored;
  if (arguments.relative_tolerance || arguments.absolute_tolerance)
    options.tolerance = {arguments.relative_tolerance.value_or(0),
                         arguments.absolute_tolerance.value_or(0)};
  return options;
}

template <class Shape>
void launch_as(const kjit::Tuner& tuner, const RunArguments& arguments,
               const std::vector<kjit::Argument>& values) {
  tuner.launch_with(
      [&](const kjit::Choice& choice) { return std::get<Shape>(geometry_of(arguments, choice)); },
      values);
}

kjit::TuningResult tune_module(const kjit::Module& module, const TuneArguments& arguments) {
  const RunArguments& launch = arguments.launch;
  kjit::TuningSpace space;
  for (const std::string& axis : arguments.axes) space.push_back(axis_of(axis));
  const ProgressBar bar;
  const kjit::Tuner tuner = module.tune(launch.kernel, space, options_of(arguments, bar));
  bar.draw("tuning", 0, 0);
  const BoundKernel bound = bind_words(tuner.first_candidate(), launch.words);
  const DivertedOutput diverted;
  launch.extent ? launch_as<kjit::Extent>(tuner, launch, bound.values)
                : launch_as<kjit::Grid>(tuner, launch, bound.values);
  kjit::current_device().synchronize();
  return tuner.last();
}

}  // namespace

void tune(const TuneArguments& arguments) {
  const kjit::DeviceScope scope(device_of(arguments.launch));
  kjit::set_tuning(true);
  const kjit::Module module = open_module(arguments.launch.source);
  const kjit::TuningResult result = tune_module(module, arguments);
  if (!arguments.output.empty())
    module.save(arguments.output, targets_of({.targets = arguments.targets}, module));

  if (arguments.launch.json) {
    Json all = json_of(result);
    all["device"] = kjit::current_device().id();
    return print_json(all);
  }
  print_candidates(result);
  fmt::print("{} on {}: {}, {}\n", escaped(arguments.launch.kernel), kjit::current_device().id(),
             escaped(result.choice.to_string()),
             result.was_stored ? "from a stored result; --again replaces it"
                               : fmt::format("tuned in {:.1f} s", result.seconds));
}

}  // namespace tools
