#pragma once

#include "run.hpp"

namespace tools {

struct TuneArguments {
  RunArguments launch;
  /// Each is NAME=VALUE,VALUE...
  std::vector<std::string> axes;
  double budget_seconds = kjit::TuningOptions().budget.count();
  std::optional<double> relative_tolerance;
  std::optional<double> absolute_tolerance;
  bool ignores_results = false;
  bool replaces_stored = false;
  std::string output;
  std::vector<std::string> targets;
};

/// `kjit tune`. Throws UsageError for wrong usage.
void tune(const TuneArguments& arguments);

}  // namespace tools
