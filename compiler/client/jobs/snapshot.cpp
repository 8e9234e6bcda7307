#include "compiler/client/jobs/snapshot.hpp"

#include <algorithm>

#include "compiler/client/workers/limits.hpp"
#include "support/file.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

std::optional<Digest> digest_of(const std::optional<std::string>& bytes) {
  return bytes ? std::optional(hash_bytes(*bytes)) : std::nullopt;
}

}  // namespace

Digest Snapshot::layout() const {
  std::vector<RootedPath> nesting;
  for (const std::string& inner : roots_) {
    for (const std::string& outer : roots_) {
      const RootedPath relative = to_rooted({outer}, inner + '/');
      nesting.push_back(relative.root == RootedPath::no_root ? RootedPath() : relative);
    }
  }
  return hash_fields(nesting);
}

std::optional<Candidate> Snapshot::observe(const Candidate& candidate, FileSet& fresh) const try {
  Candidate now = candidate;
  if (now.roots) now.roots = hash_fields(roots_);
  const std::uint64_t limit = compile_limits().source_bytes;
  for (Dependency& dependency : now.dependencies) {
    const std::string path = from_rooted(roots_, dependency.path);
    if (!files_.contains(path) && !fresh.contains(path)) {
      const std::optional<InputFile> file = open_if_present(path);
      if (file && file->size() > limit) return std::nullopt;
      fresh[path] = file ? std::optional(file->read_all()) : std::nullopt;
    }
    dependency.content = digest_of((files_.contains(path) ? files_ : fresh).at(path));
  }
  return now;
} catch (const FileError&) {
  return std::nullopt;  // The compiler will meet the same fault, and name it.
}

void Snapshot::adopt(const Candidate& candidate, FileSet& fresh) {
  for (const Dependency& dependency : candidate.dependencies)
    files_.insert(fresh.extract(from_rooted(roots_, dependency.path)));
}

bool Snapshot::merge(Snapshot copy) {
  const bool agrees = std::ranges::all_of(copy.files_, [&](const auto& file) {
    const auto known = files_.find(file.first);
    return known == files_.end() || known->second == file.second;
  });
  if (agrees) files_.merge(copy.files_);
  return agrees;
}

std::string Snapshot::explain_miss(const Manifest& recorded) const {
  std::optional<std::vector<std::string>> fewest;
  FileSet fresh;
  for (const Candidate& before : recorded) {
    const std::optional<Candidate> now = observe(before, fresh);
    if (!now) continue;
    std::vector<std::string> changes;
    for (std::size_t i = 0; i < before.dependencies.size(); ++i) {
      const auto& [path, old] = before.dependencies[i];
      const std::optional<Digest>& content = now->dependencies[i].content;
      if (content == old) continue;
      const char* change = old && content ? "changed" : (old ? "is gone" : "now exists");
      changes.push_back(fmt::format("the header {} {}", from_rooted(roots_, path), change));
    }
    if (changes.empty() && before.roots != now->roots)
      changes.emplace_back("it was compiled in other folders, and the result holds their paths");
    if (!fewest || changes.size() < fewest->size()) fewest = std::move(changes);
  }
  return fewest ? join(*fewest, "; ") : "";
}

void Snapshot::add(const std::string& path) {
  if (!files_.contains(path)) files_.emplace(path, read_if_present(path));
}

bool Snapshot::is_outdated() const {
  const Candidate seen = as_candidate();
  FileSet now;
  return Snapshot(roots_).observe(seen, now) != seen;
}

Candidate Snapshot::as_candidate() const {
  Candidate candidate;
  for (const auto& [path, bytes] : files_)
    candidate.dependencies.push_back({to_rooted(roots_, path), digest_of(bytes)});
  return candidate;
}

std::vector<std::string> Snapshot::headers() const {
  std::vector<std::string> found;
  for (const auto& [path, bytes] : files_) {
    if (bytes) found.push_back(path);
  }
  return found;
}

/// A result that holds a folder's path (through `__FILE__`, `assert` or line information) is wrong
/// for another checkout. So is one that may have reached a file by its absolute path.
bool Snapshot::is_tied_to_roots(const Job& job, const Response& response) const {
  const auto names_a_root = [&](std::string_view text) {
    return std::ranges::any_of(roots_, [&](const std::string& root) {
      return !root.empty() && text.find(root) != std::string_view::npos;
    });
  };
  return !roots_.empty() && (names_a_root(response.payload) || names_a_root(encode(job.source)) ||
                             std::ranges::any_of(response.files, [&](const auto& file) {
                               return to_rooted(roots_, file.first).root == RootedPath::no_root ||
                                      (file.second && names_a_root(*file.second));
                             }));
}

Candidate Snapshot::absorb(const Job& job, const Response& response) {
  Candidate candidate;
  for (const auto& [path, bytes] : response.files) {
    candidate.dependencies.push_back({to_rooted(roots_, path), digest_of(bytes)});
    files_.emplace(path, bytes);
  }
  if (is_tied_to_roots(job, response)) candidate.roots = hash_fields(roots_);
  return candidate;
}

}  // namespace kjit
