#include "compiler/client/programs/tuning_store.hpp"

#include <algorithm>

#include "compiler/client/programs/derived.hpp"
#include "compiler/client/toolkit/compilers.hpp"
#include "compiler/client/workers/limits.hpp"

namespace kjit {
namespace {

constexpr const char* tuning_section = "tuning";
constexpr const char* code_section = "code";
constexpr const char* files_section = "files";

/// One job's result, in one tier.
struct Kept {
  TuningRecord record;
  Store::Hit hit;
};

/// Looks with `find`, and makes the program see the files of a hit.
template <class Find>
std::optional<Kept> look(Program& program, FunctionRef<bool(const TuningRecord&)> is_usable,
                         Find find) {
  Snapshot seen = program.snapshot();
  FileSet fresh;
  std::optional<Store::Hit> hit =
      find([&](const Candidate& candidate) { return seen.observe(candidate, fresh); });
  std::optional<TuningRecord> record = hit ? tuning_in(*hit->entry) : std::nullopt;
  if (!record || !is_usable(*record)) return std::nullopt;
  seen.adopt(hit->candidate, fresh);
  program.adopt(seen);
  return Kept{std::move(*record), std::move(*hit)};
}

}  // namespace

std::optional<TuningRecord> tuning_in(const Entry& entry) {
  auto record = entry.decoded<TuningRecord>(tuning_section);
  const auto is_whole = [&](const Trial& each) {
    return each.values.size() == record.names.size();
  };
  if (record.trials.empty() || !std::ranges::all_of(record.trials, is_whole)) return std::nullopt;
  return record;
}

StoredTuning::StoredTuning(Program& program, const Winner& question, const Target& target,
                           FunctionRef<bool(const TuningRecord&)> is_usable)
    : program_(&program),
      target_(target.name()),
      code_(identity_of(program)),
      is_usable_(is_usable) {
  const ProgramTraits& traits = program.traits();
  const bool uses_nvrtc =
      !traits.is_prebuilt && (target.is_cuda() || !traits.is_launched_by_extent);
  key_ = hash_fields(std::string(tuning_section), code_, question, target_,
                     uses_nvrtc ? find_toolkit().fingerprint : Digest());
}

std::optional<TuningRecord> StoredTuning::find_here() const {
  const Store store(cache_settings(), Shelf::tuned);
  std::optional<Kept> kept = look(
      *program_, is_usable_, [&](Store::Observe observe) { return store.find(key_, observe); });
  return kept ? std::optional(std::move(kept->record)) : std::nullopt;
}

std::optional<TuningRecord> StoredTuning::fetch(const RemoteJob& remote) const {
  std::optional<Kept> kept =
      look(*program_, is_usable_, [&](Store::Observe observe) { return remote.find(observe); });
  if (!kept) return std::nullopt;
  const std::optional<TuningRecord> own = find_here();
  if (!own || own->winner != kept->record.winner)
    Store(cache_settings(), Shelf::tuned).add(key_, kept->hit.candidate, *kept->hit.entry);
  return std::move(kept->record);
}

std::optional<TuningRecord> StoredTuning::find() const {
  std::optional<TuningRecord> shared = fetch(RemoteJob(key_, Shelf::tuned));
  return shared ? shared : find_here();
}

TuningRecord StoredTuning::find_or_make(std::chrono::milliseconds budget,
                                        FunctionRef<TuningRecord()> tune) const {
  RemoteJob remote(key_, Shelf::tuned);
  std::optional<TuningRecord> record;
  const auto is_made = [&] {
    if (!record) record = fetch(remote);
    // A result that only this machine has must be shared first, or others would choose otherwise.
    if (!record && !remote.is_writable()) record = find_here();
    return record.has_value();
  };
  if (is_made()) return std::move(record.value());

  CacheSettings settings = cache_settings();
  settings.longest_wait += budget + compile_limits().time;
  const Store store(std::move(settings), Shelf::tuned);
  const Deadline deadline = store.end_of_patience();
  const Store::Turn turn = store.take_turn(key_, is_made);
  remote.take_turn(deadline, is_made);
  if (record) return std::move(*record);

  std::optional<TuningRecord> own = find_here();
  if (!own) own = tune();
  if (is_made()) return std::move(record.value());  // Another had stopped waiting, and was faster.
  save(*own, remote);
  return std::move(*own);
}

void StoredTuning::replace(const TuningRecord& record) const {
  RemoteJob remote(key_, Shelf::tuned);
  save(record, remote);
}

void StoredTuning::save(const TuningRecord& record, RemoteJob& remote) const {
  const Candidate files = program_->snapshot().as_candidate();
  const Entry entry{{Label::Kind::tuning, program_->name() + ": " + record.winner.kernel, target_,
                     static_cast<std::uint64_t>(record.seconds * 1e6)},
                    {{tuning_section, encode(record)},
                     {code_section, encode(code_)},
                     {files_section, encode(files)}}};
  Store(cache_settings(), Shelf::tuned).add(key_, files, entry);
  remote.add(files, entry);
}

std::set<Winner> stored_winners(Program& program) {
  std::set<Winner> winners;
  const std::vector<Entry> entries =
      Store(cache_settings(), Shelf::tuned).all_of(Label::Kind::tuning);
  if (entries.empty()) return winners;
  const Digest code = identity_of(program);
  const Snapshot seen = program.snapshot();
  FileSet fresh;
  for (const Entry& entry : entries) {
    if (entry.decoded<Digest>(code_section) != code) continue;
    const auto files = entry.decoded<Candidate>(files_section);
    const std::optional<TuningRecord> record = tuning_in(entry);
    if (record && seen.observe(files, fresh) == files) winners.insert(record->winner);
  }
  return winners;
}

}  // namespace kjit
