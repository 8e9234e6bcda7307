#include "compiler/client/jobs/cached_job.hpp"

#include <chrono>

#include "compiler/client/jobs/supported_targets.hpp"
#include "compiler/client/workers/worker_pool.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace kjit {

CachedJob::CachedJob(const Job& job, Snapshot& snapshot, const Origin& origin, CacheSettings cache)
    : job_(&job), snapshot_(&snapshot), origin_(&origin), store_(std::move(cache)) {
  check_source_size(job.source.name, job.source.size(), limits_.source_bytes);
  around_.layout = snapshot.layout();
  around_.worker = find_worker();
  if (job.needs_toolkit()) around_.toolkit = find_toolkit();
  if (job.kind == Job::Kind::build_cpu) around_.processor = processor_fingerprint();
  key_ = key_of(job, around_);
}

SharedEntry CachedJob::find() {
  FileSet fresh;
  const auto hit = store_.find(
      key_, [&](const Candidate& candidate) { return snapshot_->observe(candidate, fresh); });
  if (!hit) return nullptr;
  snapshot_->adopt(hit->candidate, fresh);
  return hit->entry;
}

SharedEntry CachedJob::fetch(const RemoteJob& remote) {
  FileSet fresh;
  const auto hit =
      remote.find([&](const Candidate& candidate) { return snapshot_->observe(candidate, fresh); });
  if (!hit) return nullptr;
  log(LogLevel::info, "took {} from the remote cache", printable(origin_->name));
  store_.add(key_, hit->candidate, *hit->entry);
  snapshot_->adopt(hit->candidate, fresh);
  return hit->entry;
}

Outcome CachedJob::use(const Entry& hit) const {
  if (counts_hits_) {
    store_.count(
        {.hits = job_->is_build() ? 1U : 0U, .microseconds_saved = hit.label.microseconds});
  }
  return {std::string(hit.section(section::result))};
}

Outcome CachedJob::produce() {
  const Deadline deadline = store_.end_of_patience();
  Store::Turn turn;
  RemoteJob remote(key_);
  SharedEntry hit;
  const auto is_made = [&] {
    if (!hit) hit = find();
    if (!hit) hit = fetch(remote);
    return hit != nullptr;
  };
  turn = store_.take_turn(key_, is_made);
  remote.take_turn(deadline, is_made);
  if (hit) return use(*hit);
  const auto start = std::chrono::steady_clock::now();
  std::string result = compile(remote);
  return {std::move(result), true,
          std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count()};
}

bool CachedJob::mark_as_guessed() const {
  const Digest mark = hash_fields(std::string("guessed"), key_);
  if (store_.load_latest(mark)) return false;
  store_.save(mark, {.label = {Label::Kind::intermediate, origin_->name}});
  return true;
}

std::string CachedJob::why_it_misses() const {
  return explain(load_history(store_, *job_, origin_->name));
}

std::string CachedJob::explain(const History& history) const {
  const std::string of_headers = snapshot_->explain_miss(store_.candidates(key_));
  return of_headers.empty() ? explain_miss(history, recipe_of(*job_, around_)) : of_headers;
}

Response CachedJob::ask_worker() const {
  Response response = run_on_worker(
      around_.worker,
      {*job_, snapshot_->roots(), snapshot_->files(), around_.toolkit.paths, limits_.source_bytes},
      limits_);
  if (response.failure) throw CompileFailure(std::move(*response.failure));
  return response;
}

std::string CachedJob::compile(RemoteJob& remote) {
  const std::string& name = origin_->name;
  History history = load_history(store_, *job_, name);
  const std::string reason = explain(history);
  const std::string title = printable(job_->target.empty() ? name : name + " for " + job_->target);
  log(LogLevel::info, "compiling {}: {}", title, printable(reason));

  const auto start = std::chrono::steady_clock::now();
  Response response = ask_worker();
  const auto taken = static_cast<std::uint64_t>((std::chrono::steady_clock::now() - start) /
                                                std::chrono::microseconds(1));
  log(LogLevel::info, "compiled {} in {} ms", title, taken / 1000);
  const Candidate candidate = snapshot_->absorb(*job_, response);
  if (response.worker_id != around_.worker.id ||
      (job_->needs_nvrtc() && response.nvrtc_id != around_.toolkit.nvrtc_id)) {
    // One was replaced while we ran, so the key does not describe the result.
    forget_compilers();
    return std::move(response.payload);
  }

  if (job_->kind == Job::Kind::build_cuda && job_->kernels.empty() &&
      !describe_nvrtc().is_watched) {
    response.obstacle = "this NVRTC reads some files in a way that kjit cannot see";
    warn_once("unwatched NVRTC", fmt::format("plain CUDA is not cached: {} ({})", response.obstacle,
                                             around_.toolkit.paths.nvrtc));
  }
  if (response.obstacle.empty()) {
    const auto kind = job_->is_build() ? Label::Kind::binary : Label::Kind::intermediate;
    Entry entry{.label = {kind, name, job_->target, taken}};
    entry.sections = {{section::result, response.payload}, {section::reason, reason}};
    if (job_->is_build()) {
      entry.sections[section::source] =
          response.generated.empty() ? job_->source.text : response.generated;
      describe_build(entry, *job_, *origin_, *snapshot_);
    }
    remote.add(candidate, entry);
    store_.add(key_, candidate, std::move(entry));
  }
  add_attempt(history, {recipe_of(*job_, around_), response.obstacle});
  save_history(store_, *job_, name, history);
  if (job_->is_build()) store_.count({.misses = 1});
  return std::move(response.payload);
}

}  // namespace kjit
