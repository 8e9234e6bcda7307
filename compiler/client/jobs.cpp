#include "compiler/client/jobs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "cache/store.hpp"
#include "compiler/artifact/target.hpp"
#include "compiler/client/compilers.hpp"
#include "compiler/client/worker_pool.hpp"
#include "support/fail.hpp"
#include "support/log.hpp"
#include "support/shared_setting.hpp"

namespace kjit {
namespace {

constexpr const char* result_section = "result";

Digest key_of(const Job& job) {
  if (job.kind != Job::Kind::build_nvcc) return hash_fields(job);
  return hash_fields(job.kind, job.preprocessed, job.source.name, job.source.flags,
                     job.source.name_expressions, job.target);
}

[[noreturn]] void refuse_architecture(const std::string& wanted, const NvrtcDescription& nvrtc) {
  fail<CompileError>("NVRTC {} ({}) cannot compile for {}; it knows the architectures {}",
                     nvrtc.version, find_toolkit().paths.nvrtc, wanted,
                     fmt::join(nvrtc.architectures, ", "));
}

}  // namespace

Outcome run_job(const Job& job, Snapshot& snapshot, const std::string& name) {
  const WorkerFile worker = find_worker();
  const Toolkit toolkit = job.needs_toolkit() ? find_toolkit() : Toolkit();
  const Digest processor = job.kind == Job::Kind::build_host ? processor_fingerprint() : Digest();
  const Digest key =
      hash_fields(key_of(job), snapshot.layout(), worker.id, toolkit.fingerprint, processor);

  const Store store;
  Snapshot seen = snapshot;
  std::optional<Entry> hit =
      store.find(key, [&](const Candidate& candidate) { return seen.matches(candidate); });
  if (hit && hit->sections.contains(result_section)) {
    snapshot = std::move(seen);
    return {std::move(hit->sections[result_section]), false};
  }

  const auto start = std::chrono::steady_clock::now();
  Response response =
      run_on_worker(worker, {job, snapshot.roots(), snapshot.files(), toolkit.paths});
  if (response.failed) throw CompileError(response.payload, response.error_location);
  const auto taken = std::chrono::duration_cast<std::chrono::microseconds>(
                         std::chrono::steady_clock::now() - start)
                         .count();
  log(LogLevel::info, "compiled {} in {} ms", name, taken / 1000);

  const Candidate candidate = snapshot.absorb(job, response);
  if (response.worker_id != worker.id ||
      (job.needs_nvrtc() && response.nvrtc_id != toolkit.nvrtc_id)) {
    forget_compilers();  // One was replaced while we ran, so the key does not describe the result.
  } else if (response.repeatable) {
    const Label label{job.is_build() ? Label::Kind::binary : Label::Kind::intermediate, name,
                      job.target, static_cast<std::uint64_t>(taken)};
    store.add(key, candidate, {label, {{result_section, response.payload}}});
  }
  return {std::move(response.payload), true};
}

Outcome run_job(const Job& job, const std::string& name) {
  Snapshot nothing;
  return run_job(job, nothing, name);
}

NvrtcDescription describe_nvrtc() {
  using Memo = SharedSetting<std::pair<Digest, NvrtcDescription>>;
  const Digest id = find_toolkit().nvrtc_id;
  if (auto [known, description] = Memo::get(); known == id) return description;
  auto description = decode<NvrtcDescription>(
      run_job({.kind = Job::Kind::describe_nvrtc}, "NVRTC's description").result);
  Memo::set({id, description});
  return description;
}

Target target_for_capability(int capability) {
  const NvrtcDescription nvrtc = describe_nvrtc();
  if (const auto target = best_target(capability, nvrtc.architectures)) return *target;
  refuse_architecture(
      fmt::format("a GPU of compute capability {}.{}", capability / 10, capability % 10), nvrtc);
}

void check_supported(const Target& target) {
  if (!target.is_cuda()) return;
  const NvrtcDescription nvrtc = describe_nvrtc();
  if (std::ranges::count(nvrtc.architectures, target.architecture()) == 0)
    refuse_architecture(target.name(), nvrtc);
}

}  // namespace kjit
