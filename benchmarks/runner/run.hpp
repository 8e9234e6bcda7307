#pragma once

#include <string>
#include <vector>

namespace bench {

struct Options {
  std::vector<std::string> suites;
  /// Empty for no file.
  std::string json_path;
  bool skips_peers = false;
};

std::vector<std::string> suite_names();

/// Runs the peers and then the suites, and prints each row. Returns false if one of them failed; a
/// missed target is no failure.
bool run_benchmarks(const Options& options);

}  // namespace bench
