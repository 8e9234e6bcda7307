#include "benchmarks/runner/json.hpp"

#include <cmath>
#include <sstream>

namespace bench {

Json json_of(const Result& row) {
  return {{"name", row.name},
          {"unit", row.is_count ? "count" : "us"},
          {"kjit", row.kjit},
          {"baseline_name", row.baseline_name},
          {"baseline", row.baseline},
          {"bytes", row.bytes},
          {"baseline_bytes", row.baseline_bytes},
          {"ratio_of", row.target.is_speed ? "speed" : "time"},
          {"ratio", row.ratio()},
          {"target", row.target.factor},
          {"slack", row.target.slack},
          {"met", std::isnan(row.baseline) ? Json() : Json(row.is_met())},
          {"against_fastest", row.is_against_fastest},
          {"peers", row.peers}};
}

Result result_of(const Json& object) {
  const auto number = [&](const char* key) {
    return object.at(key).is_null() ? std::nan("") : object.at(key).get<double>();
  };
  return {.name = object.at("name"),
          .baseline_name = object.at("baseline_name"),
          .kjit = number("kjit"),
          .baseline = number("baseline"),
          .target = {number("target"), number("slack"), object.at("ratio_of") == "speed"},
          .bytes = number("bytes"),
          .baseline_bytes = number("baseline_bytes"),
          .is_count = object.at("unit") == "count",
          .is_against_fastest = object.at("against_fastest")};
}

std::string json_text(const Report& report) {
  Json rows = Json::array();
  for (const auto& [suite, results] : report.suites) {
    for (const Result& row : results) {
      rows.push_back({{"suite", suite}});
      rows.back().update(json_of(row));
    }
  }
  const Json whole = {{"devices", report.devices},
                      {"peers", report.peers},
                      {"failures", report.failures},
                      {"rows", rows}};
  // A failed process may have printed bytes that are not UTF-8.
  return whole.dump(1, ' ', true, Json::error_handler_t::replace) + '\n';
}

std::vector<Json> json_lines(const std::string& output) {
  std::vector<Json> objects;
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    Json parsed = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (parsed.is_object()) objects.push_back(std::move(parsed));
  }
  return objects;
}

}  // namespace bench
