#include "runtime/tuning/decision.hpp"

#include <algorithm>

#include "runtime/tuning/tuning_run.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace kjit::detail {
namespace {

Winner question_for(const Space& space, const TuningOptions& options, const TunedLaunch& launch,
                    const DeviceState& device) {
  const TuningTolerance tolerance = options.tolerance.value_or(TuningTolerance{-1, -1});
  const Properties& model = device.properties();
  return {.kernel = space.expression(),
          .space = hash_fields(space.digest(), tolerance.relative, tolerance.absolute,
                               options.compares_results)
                       .hex(),
          .device = fmt::format("{} with {} {}", model.name, model.multiprocessors,
                                device.is_cuda() ? "multiprocessors" : "cores"),
          .is_gpu = device.is_cuda(),
          .launch = launch.with(space.choice(space.opening().front()), class_of)};
}

void add_to_ranking(Decision& decision, const Space& space, const Macros& values) {
  const std::optional<Space::Index> index = space.find(values);
  if (index && std::ranges::count(decision.ranking, *index) == 0)
    decision.ranking.push_back(*index);
}

/// With an empty ranking if the bundle has no winner for that expression.
Decision from_bundle(const Bundle& bundle, const Space& space, const Winner& question,
                     const std::string& name) {
  std::vector<Winner> winners = bundle.winners;
  std::erase_if(winners, [&](const Winner& each) { return each.kernel != question.kernel; });
  Decision decision{Decision::Source::stored, {}};
  for (const Winner& winner : nearest_first(winners, question))
    add_to_ranking(decision, space, winner.choice);
  if (!winners.empty() && decision.ranking.empty()) {
    fail<ArgumentError>("{} holds winners for {}, such as {}, but none is in this space", name,
                        question.kernel, printable(macros_text(winners.front().choice)));
  }
  return decision;
}

Decision from_record(const TuningRecord& record, const Space& space, Decision::Source source) {
  Decision decision{source, {}, result_in(record)};
  add_to_ranking(decision, space, record.winner.choice);
  std::vector<TuningCandidate> others = decision.result.candidates;
  std::ranges::sort(others, {}, &TuningCandidate::milliseconds);
  for (const TuningCandidate& other : others) {
    if (other.dropped.empty()) add_to_ranking(decision, space, values_of(other.choice));
  }
  return decision;
}

}  // namespace

TuningResult result_in(const TuningRecord& record) {
  TuningResult result{
      .was_stored = true, .kernel = record.winner.instance, .seconds = record.seconds};
  for (const Trial& trial : record.trials) {
    Choice choice;
    for (std::size_t i = 0; i < record.names.size(); ++i)
      choice.values.emplace_back(record.names[i], trial.values[i]);
    if (values_of(choice) == record.winner.choice) result.choice = choice;
    result.candidates.push_back({std::move(choice), trial.milliseconds, trial.dropped});
  }
  return result;
}

Decision decide(ContenderMaker& maker, const TuningOptions& options, const TunedLaunch& launch,
                DeviceState& device, const Stream* stream) {
  const Space& space = maker.space();
  ModuleState& module = *maker.version();
  Program& program = module.program();
  const Winner question = question_for(space, options, launch, device);
  if (const Bundle* bundle = program.bundle_held()) {
    Decision held = from_bundle(*bundle, space, question, program.name());
    if (!held.ranking.empty()) return held;
  }

  const auto is_usable = [&](const TuningRecord& record) {
    return space.find(record.winner.choice).has_value();
  };
  const StoredTuning stored(program, question, module.target_for(device), is_usable);
  bool has_tuned = false;
  const auto tune_now = [&] {
    log(LogLevel::info, "tuning {} for {}", question.kernel, question.launch.types);
    TuningRecord made = tune(maker, options, launch, *stream, question);
    log(LogLevel::info, "tuned {} in {:.0f} ms: {}", question.kernel, made.seconds * 1000,
        printable(macros_text(made.winner.choice)));
    has_tuned = true;
    return made;
  };
  const std::chrono::duration<double> budget =
      std::min<std::chrono::duration<double>>(options.budget, std::chrono::days(1));
  std::optional<TuningRecord> record;
  if (stream == nullptr) {
    record = stored.find();
  } else if (options.replaces_stored) {
    stored.replace(record.emplace(tune_now()));
  } else {
    record = stored.find_or_make(std::chrono::ceil<std::chrono::milliseconds>(budget), tune_now);
  }
  if (!record) return {Decision::Source::none, space.opening()};
  module.add_winner(record->winner);
  return from_record(*record, space,
                     has_tuned ? Decision::Source::tuned : Decision::Source::stored);
}

}  // namespace kjit::detail
