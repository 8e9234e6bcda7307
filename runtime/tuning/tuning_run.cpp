#include "runtime/tuning/tuning_run.hpp"

#include <algorithm>
#include <chrono>

#include "compiler/artifact/protocol/diagnostic.hpp"
#include "compiler/client/workers/limits.hpp"
#include "runtime/tuning/comparison.hpp"
#include "runtime/tuning/search.hpp"
#include "runtime/tuning/timing.hpp"
#include "runtime/tuning/trial_memory.hpp"
#include "runtime/tuning/unused_names.hpp"
#include "support/log.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace kjit::detail {
namespace {

/// A candidate on its way through one tuning.
struct Entrant {
  Choice choice;
  Macros macros;
  /// Null once it cannot win.
  std::unique_ptr<Contender> built{};
  std::unique_ptr<RelocatedArguments> arguments{};
  Samples samples{};
  double milliseconds = 0;
  std::string dropped{};
  /// Where it did not compile.
  std::optional<SourceLocation> compile_error{};

  void release() {
    arguments = nullptr;
    built = nullptr;
  }
};

std::string reason_of(const CompileError& error, const Macros& macros) {
  const auto* failure = dynamic_cast<const CompileFailure*>(&error);
  const Diagnostic* first = failure != nullptr ? failure->diagnostics().first_error() : nullptr;
  return fmt::format("it does not compile{}: {}",
                     macros.empty() ? "" : " with the macros " + macros_text(macros),
                     line_of(first != nullptr ? first->text() : error.what(), 1));
}

/// Drops the entrant if `step` throws for a reason that may be its own.
void attempt(Entrant& entrant, FunctionRef<void()> step) try {
  step();
} catch (const CompileError& error) {
  entrant.dropped = reason_of(error, entrant.macros);
  entrant.compile_error = error.location();
} catch (const DeviceError& error) {
  if (error.is_context_lost()) {
    throw DeviceError(fmt::format("while tuning {}: {}", entrant.choice.to_string(), error.what()),
                      error.code(), true);
  }
  entrant.dropped = error.what();
} catch (const Error& error) {
  entrant.dropped = error.what();
}

std::vector<bool> writes_of(const Signature& signature) {
  std::vector<bool> writes;
  for (const Parameter& leaf : leaves_of(signature.parameters)) writes.push_back(leaf.writable);
  return writes;
}

class TuningRun {
 public:
  TuningRun(ContenderMaker& maker, const TuningOptions& options, const TunedLaunch& launch,
            const Stream& callers)
      : maker_(&maker),
        options_(&options),
        launch_(launch),
        device_(&state_of(callers).device()),
        stream_(callers.device()),
        scope_(stream_),
        // Where a CPU's code lies in memory alone moves its time by a few percent.
        floor_(device_->is_cuda() ? NoiseFloor{0.015, 0.0005} : NoiseFloor{0.05, 0.0005}) {
    stream_.wait(callers);
  }

  TuningRecord run(Winner question) {
    Search search(maker_->space());
    const std::size_t width = worker_count();
    // Until there is a reference, the budget does not count.
    while (!reference_ || (seconds() < 0.8 * options_->budget.count())) {
      const std::vector<Space::Index> batch =
          search.next(reference_ ? std::max<std::size_t>(2 * width, 8) : width);
      if (batch.empty() ||
          (!reference_ && entrants_.size() > maker_->space().opening().size() + 256))
        break;
      try_batch(batch, search);
    }
    if (!reference_) refuse();
    const Contender& best = *final_round().built;
    question.choice = values_of(best.choice);
    question.instance = best.kernel->name();
    question.macros = best.macros;
    TuningRecord record{std::move(question)};
    for (const TuningAxis& axis : maker_->space().axes()) record.names.push_back(axis.name);
    for (const auto& [index, each] : entrants_) {
      Trial& trial = record.trials.emplace_back(Trial{{}, each.milliseconds, each.dropped});
      for (const auto& [name, value] : each.choice.values) trial.values.push_back(value.text);
    }
    record.seconds = seconds();
    return record;
  }

 private:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - started_).count();
  }

  void try_batch(const std::vector<Space::Index>& indices, Search& search) {
    std::vector<Entrant*> batch;
    batch.reserve(indices.size());
    for (const Space::Index index : indices) {
      const Choice choice = maker_->space().choice(index);
      batch.push_back(
          &entrants_.emplace(index, Entrant{choice, maker_->macros_for(choice)}).first->second);
    }
    for_each_index(batch.size(), worker_count(), [&](std::size_t i) {
      attempt(*batch[i], [&] {
        batch[i]->built = std::make_unique<Contender>(maker_->make(
            batch[i]->choice, ContenderMaker::Role::trial, *device_, launch_.arguments));
      });
    });
    std::vector<Entrant*> valid;
    for (Entrant* entrant : batch) {
      if (entrant->built) check(*entrant);
      entrant->dropped.empty() ? valid.push_back(entrant) : entrant->release();
      report_progress();
    }
    screen(valid);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (batch[i]->dropped.empty()) search.note_time(indices[i], batch[i]->milliseconds);
    }
  }

  void report_progress() {
    if (!options_->progress) return;
    const double budget = options_->budget.count();
    options_->progress(
        {++tried_, maker_->space().candidate_count(), seconds() < budget ? seconds() / budget : 1});
  }

  void launch(const Entrant& entrant) const {
    TunedLaunch{&stream_, launch_.shape, entrant.arguments->items()}.with(
        entrant.choice,
        [&](const LaunchRequest& request) { entrant.built->kernel->launch(request); });
  }

  /// Runs it once, and compares its results.
  void check(Entrant& entrant) {
    const Contender& built = *entrant.built;
    const Signature& signature = built.kernel->signature(*device_);
    if (!reference_) {
      if (maker_->checks_names) check_names_are_used(*maker_, built, launch_, *device_);
      memory_.reset();
      memory_.emplace(reach_of(built, launch_.arguments, state_of(stream_)), state_of(stream_));
      writes_ = writes_of(signature);
    }
    if (writes_of(signature) != writes_) {
      entrant.dropped = "it may write other arguments than the first candidate";
      return;
    }
    TrialMemory& memory = memory_.value();
    entrant.arguments =
        std::make_unique<RelocatedArguments>(launch_.arguments, memory.moves(built.variables));
    memory.reset(built.variables);
    memory.mark_margins();
    const auto read = [&] {
      return options_->compares_results ? memory.read(built.variables) : TrialMemory::Outputs();
    };
    const TrialMemory::Outputs before = reference_ ? TrialMemory::Outputs() : read();
    attempt(entrant, [&] {
      launch(entrant);
      stream_.synchronize();
    });
    if (!entrant.dropped.empty()) return;
    if (reference_) return compare(entrant, read(), *reference_);
    reference_ = read();
    if (!before.empty() && before == *reference_) {
      log(LogLevel::warning,
          "tuning {}: the first candidate leaves its arrays as they were, so one that does too "
          "little "
          "cannot be told from it; tune on real inputs",
          signature.name);
    }
  }

  void compare(Entrant& entrant, const TrialMemory::Outputs& outputs,
               const TrialMemory::Outputs& reference) const {
    for (const auto& [key, output] : outputs) {
      const auto wanted = reference.find(key);
      if (wanted == reference.end()) continue;
      const std::string difference = difference_of(output.bytes, wanted->second.bytes, output.type,
                                                   output.members, options_->tolerance);
      if (difference.empty()) continue;
      entrant.dropped = fmt::format("its results differ from the first candidate's: in {}, {}",
                                    key.second, difference);
      return;
    }
  }

  /// One more sample of each. They take turns, so that a change of the clock's speed meets all
  /// alike.
  void time_round(const std::vector<Entrant*>& entrants) {
    StreamState& stream = state_of(stream_);
    while (markers_.size() < 2 * entrants.size())
      markers_.push_back(device_->backend().create_marker(true));
    ++rounds_;
    for (std::size_t turn = 0; turn < entrants.size(); ++turn) {
      const std::size_t i = (turn + rounds_) % entrants.size();
      memory_.value().reset(entrants[i]->built->variables);
      stream.mark(markers_[2 * i]);
      launch(*entrants[i]);
      stream.mark(markers_[(2 * i) + 1]);
    }
    stream_.synchronize();
    for (std::size_t i = 0; i < entrants.size(); ++i)
      entrants[i]->samples.push_back(markers_[(2 * i) + 1]->milliseconds_since(*markers_[2 * i]));
  }

  /// Gives each a rough time: its least, as noise only adds.
  void screen(std::vector<Entrant*> entrants) {
    constexpr int rounds = 5;
    for (int round = 0; round < rounds && !entrants.empty(); ++round) {
      time_round(entrants);
      for (Entrant* each : entrants) {
        each->milliseconds = std::ranges::min(each->samples);
        best_ = std::min(best_, each->milliseconds);
      }
      std::erase_if(entrants,
                    [&](const Entrant* each) { return each->milliseconds > 1 + (3 * best_); });
      if (seconds() > options_->budget.count()) break;
    }
    const std::vector<Entrant*> kept = finalists();
    for (auto& [index, each] : entrants_) {
      if (std::ranges::count(kept, &each) == 0) each.release();
    }
  }

  std::vector<Entrant*> finalists() {
    std::vector<Entrant*> alive;
    std::vector<double> times;
    for (auto& [index, each] : entrants_) {
      if (!each.built) continue;
      alive.push_back(&each);
      times.push_back(each.milliseconds);
    }
    if (alive.empty()) return alive;
    std::vector<Entrant*> chosen;
    for (const std::size_t place : finalists_among(times, floor_)) chosen.push_back(alive[place]);
    return chosen;
  }

  const Entrant& final_round() {
    constexpr int least_rounds = 5;
    constexpr int usual_rounds = 25;
    constexpr int most_rounds = 200;
    constexpr double usual_seconds = 0.1;
    const std::vector<Entrant*> entrants = finalists();
    if (entrants.size() == 1) return *entrants.front();
    for (Entrant* each : entrants) each->samples.clear();
    const double start = seconds();
    for (int round = 0; round < most_rounds; ++round) {
      const double spent = seconds() - start;
      if ((round >= least_rounds && spent > 0.2 * options_->budget.count()) ||
          (round >= usual_rounds && spent > usual_seconds))
        break;
      time_round(entrants);
    }
    std::vector<Samples> samples;
    for (Entrant* each : entrants) {
      each->milliseconds = median_of(each->samples);
      samples.push_back(each->samples);
    }
    return *entrants[earliest_of_the_fastest(samples, floor_)];
  }

  [[noreturn]] void refuse() const {
    constexpr std::size_t most_shown = 8;
    std::string text =
        fmt::format("cannot tune {}: no candidate is valid, of the {} that were tried",
                    maker_->space().expression(), entrants_.size());
    std::size_t shown = 0;
    bool has_any_compiled = false;
    for (const auto& [index, each] : entrants_) {
      has_any_compiled |= !each.compile_error;
      if (shown++ < most_shown)
        text += fmt::format("\n  {}: {}", printable(each.choice.to_string()), each.dropped);
    }
    if (has_any_compiled) throw ArgumentError(text);
    throw CompileError(text, entrants_.begin()->second.compile_error.value_or(SourceLocation()));
  }

  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  ContenderMaker* maker_;
  const TuningOptions* options_;
  TunedLaunch launch_;
  DeviceState* device_;
  /// Its own, so that trials neither throw the caller's errors nor give it theirs.
  Stream stream_;
  StreamScope scope_;
  NoiseFloor floor_;
  std::optional<TrialMemory> memory_;
  std::vector<bool> writes_;
  std::optional<TrialMemory::Outputs> reference_;
  std::map<Space::Index, Entrant> entrants_;
  std::vector<std::shared_ptr<Marker>> markers_;
  std::uint64_t tried_ = 0;
  std::size_t rounds_ = 0;
  double best_ = std::numeric_limits<double>::infinity();
};

}  // namespace

TuningRecord tune(ContenderMaker& maker, const TuningOptions& options, const TunedLaunch& launch,
                  const Stream& stream, Winner question) {
  return TuningRun(maker, options, launch, stream).run(std::move(question));
}

}  // namespace kjit::detail
