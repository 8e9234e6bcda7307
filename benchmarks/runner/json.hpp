#pragma once

// Results as JSON: in the file that --json names, and on their way from a suite's process.

#include <nlohmann/json.hpp>

#include "benchmarks/runner/report.hpp"

namespace bench {

using Json = nlohmann::ordered_json;

/// A figure that is missing is written as null.
Json json_of(const Result& row);

/// Reads what `json_of` wrote, but for the peers, which a suite does not know.
Result result_of(const Json& object);

std::string json_text(const Report& report);

/// The lines of a process's output that are JSON objects. Libraries may print others.
std::vector<Json> json_lines(const std::string& output);

}  // namespace bench
