#include "compiler/client/snapshot.hpp"

#include <algorithm>

#include "support/file.hpp"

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

bool Snapshot::matches(const Candidate& candidate) try {
  if (candidate.roots && *candidate.roots != hash_fields(roots_)) return false;
  return std::ranges::all_of(candidate.dependencies, [&](const Dependency& dependency) {
    const std::string path = from_rooted(roots_, dependency.path);
    auto file = files_.find(path);
    if (file == files_.end()) file = files_.emplace(path, read_if_present(path)).first;
    return digest_of(file->second) == dependency.content;
  });
} catch (const FileError&) {
  return false;  // The compiler will meet the same fault, and name it.
}

/// A result that holds a folder's path (through `__FILE__`, a warning or line information) is wrong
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
