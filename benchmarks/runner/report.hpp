#pragma once

#include <fmt/format.h>

#include "benchmarks/measure.hpp"
#include "tests/harness/process.hpp"

namespace bench {

/// All that one run has found so far.
struct Report {
  std::vector<std::string> devices;
  /// Each peer's version, or why it has no figures.
  std::map<std::string, std::string> peers;
  std::vector<std::pair<std::string, Results>> suites;
  std::vector<std::string> failures;

  /// Keeps and prints the error output of a process, if it failed.
  void note_failure(const std::string& name, const testing_kjit::Finished& finished) {
    if (finished.status == 0) return;
    failures.push_back(
        fmt::format("{} failed, with status {}:\n{}", name, finished.status, finished.err));
    fmt::print("{}\n", failures.back());
  }
};

}  // namespace bench
