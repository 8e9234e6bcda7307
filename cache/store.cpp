#include "cache/store.hpp"

#include <mutex>
#include <set>

#include "cache/folder.hpp"
#include "support/config.hpp"
#include "support/log.hpp"
#include "support/process_local.hpp"

namespace kjit {
namespace {

constexpr const char* candidates_section = "candidates";

Manifest manifest_in(const std::optional<Entry>& entry) try {
  if (!entry || !entry->sections.contains(candidates_section)) return {};
  return decode<Manifest>(entry->sections.at(candidates_section));
} catch (const DecodeError&) {
  return {};
}

void warn_once(const std::filesystem::path& folder, std::string_view reason) {
  struct Warned {
    std::mutex mutex;
    std::set<std::filesystem::path> folders;
  };
  Warned& warned = ProcessLocal<Warned>::get();
  if (const std::lock_guard lock(warned.mutex); !warned.folders.insert(folder).second) return;
  log(LogLevel::warning, "kernels will not be cached on disk: {}", reason);
}

}  // namespace

Store::Store() : folder_(cache_folder()) {}

std::optional<Entry> Store::load(const Digest& key) const {
  return folder_.empty() ? std::nullopt : Folder(folder_).load(key);
}

void Store::save(const Digest& key, const Entry& entry) const try {
  if (folder_.empty()) {
    warn_once(folder_, "none of KJIT_CACHE_DIR, XDG_CACHE_HOME and HOME is set");
  } else {
    Folder(folder_).save(key, entry);
  }
} catch (const FileError& error) {
  warn_once(folder_, error.what());
}

std::optional<Entry> Store::find(const Digest& job_key,
                                 const std::function<bool(const Candidate&)>& is_current) const {
  std::optional<Entry> entry = load(job_key);
  if (!entry || entry->label.kind != Label::Kind::manifest) return entry;
  for (const Candidate& candidate : manifest_in(entry)) {
    if (!is_current(candidate)) continue;
    if (auto result = load(result_key(job_key, candidate))) return result;
  }
  return std::nullopt;
}

void Store::add(const Digest& job_key, const Candidate& candidate, const Entry& result) const {
  save(result_key(job_key, candidate), result);
  if (candidate.is_unconditional()) return;
  Manifest manifest = manifest_in(load(job_key));
  add_candidate(manifest, candidate);
  save(job_key, {{Label::Kind::manifest, result.label.name, result.label.target},
                 {{candidates_section, encode(manifest)}}});
}

}  // namespace kjit
