#pragma once

#include "cache/manifest.hpp"
#include "compiler/artifact/protocol/request.hpp"

namespace kjit {

/// A module's view of the disk: its search folders, and each file as its first compile saw it, so
/// that all it compiles later comes from the same program.
///
/// Files are compared by content, never by time stamp, and the content is what the compiler read.
class Snapshot {
 public:
  explicit Snapshot(Roots roots = {}) : roots_(std::move(roots)) {}

  const Roots& roots() const { return roots_; }
  const FileSet& files() const { return files_; }

  /// All about the folders that a result may depend on wherever they are: how many there are, and
  /// which lie inside which.
  Digest layout() const;

  /// The candidate's files as this module sees them; nothing if one cannot be read. Those that it
  /// has not seen are read into `fresh`, unless they are there already.
  std::optional<Candidate> observe(const Candidate& candidate, FileSet& fresh) const;

  /// Takes in the files of a hit.
  void adopt(const Candidate& candidate, FileSet& fresh);

  /// Takes in the files that a copy has come to know. False, with nothing taken, if it saw one
  /// differently.
  bool merge(Snapshot copy);

  /// What has changed since the most similar of `recorded`; empty if nothing has.
  std::string explain_miss(const Manifest& recorded) const;

  /// Reads a file that a compiler has seen without telling its bytes, unless it is known.
  void add(const std::string& path);

  /// Whether any file is no longer as it was seen.
  bool is_outdated() const;

  /// The condition that all the files are as they were seen.
  Candidate as_candidate() const;

  /// The files that were found.
  std::vector<std::string> headers() const;

  /// Takes in the files that a job read, and returns the conditions under which its result holds.
  Candidate absorb(const Job& job, const Response& response);

 private:
  bool is_tied_to_roots(const Job& job, const Response& response) const;

  Roots roots_;
  FileSet files_;
};

}  // namespace kjit
