#include "tuning_output.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tools {
namespace {

Json values_json(const kjit::Choice& choice) {
  Json values = Json::object();
  for (const auto& [name, value] : choice.values)
    values[name] = value.number ? Json::parse(value.text) : Json(value.text);
  return values;
}

}  // namespace

Json json_of(const kjit::TuningResult& result) {
  Json candidates = Json::array();
  for (const auto& [choice, milliseconds, dropped] : result.candidates) {
    candidates.push_back({{"choice", values_json(choice)},
                          {"milliseconds", dropped.empty() ? Json(milliseconds) : Json()},
                          {"dropped", dropped.empty() ? Json() : Json(dropped)}});
  }
  return {{"kernel", result.kernel},
          {"choice", values_json(result.choice)},
          {"was_stored", result.was_stored},
          {"seconds", result.seconds},
          {"candidates", candidates}};
}

void print_candidates(const kjit::TuningResult& result) {
  const auto winner =
      std::ranges::find(result.candidates, result.choice, &kjit::TuningCandidate::choice);
  if (winner == result.candidates.end()) return;
  std::vector<std::vector<std::string>> rows(1);
  for (const auto& [name, value] : result.choice.values) rows[0].push_back(name);
  rows[0].insert(rows[0].end(), {"TIME", "RESULT"});
  for (const kjit::TuningCandidate& each : result.candidates) {
    std::vector<std::string>& row = rows.emplace_back();
    for (const auto& [name, value] : each.choice.values) row.push_back(value.text);
    if (!each.dropped.empty()) {
      row.insert(row.end(), {"-", "dropped: " + each.dropped.substr(0, each.dropped.find('\n'))});
    } else {
      row.insert(row.end(), {fmt::format("{:.4f} ms", each.milliseconds),
                             &each == &*winner ? "chosen"
                                               : fmt::format("{:.2f}x", each.milliseconds /
                                                                            winner->milliseconds)});
    }
  }
  print_table(rows);
}

}  // namespace tools
