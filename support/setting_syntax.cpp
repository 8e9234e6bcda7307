#include "support/setting_syntax.hpp"

#include "support/file.hpp"
#include "support/log.hpp"
#include "support/text.hpp"

namespace kjit::syntax {

std::optional<std::string> parse_text(std::string_view text) { return std::string(text); }

std::optional<std::filesystem::path> parse_path(std::string_view text) { return anchored(text); }

std::optional<std::vector<std::filesystem::path>> parse_paths(std::string_view text) {
  std::vector<std::filesystem::path> all;
  for (const std::string_view each : split(text, ':')) {
    if (!each.empty()) all.push_back(anchored(each));
  }
  return all;
}

std::optional<CacheMode> parse_cache_mode(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  if (word == "on") return CacheMode::on;
  if (word == "readonly") return CacheMode::readonly;
  return word == "memory" ? std::optional(CacheMode::memory) : std::nullopt;
}

std::optional<LogLevel> parse_log_level(std::string_view text) {
  for (std::size_t i = 0; i < log_level_names.size(); ++i) {
    if (lower_case(trimmed(text)) == log_level_names[i]) return static_cast<LogLevel>(i);
  }
  return std::nullopt;
}

std::optional<Checks> parse_checks(std::string_view text) {
  Checks checks;
  for (const std::string_view each : split(text, ',')) {
    const std::string word = lower_case(trimmed(each));
    if (word != "all" && word != "none" && word != "bounds" && word != "races" && word != "nan")
      return std::nullopt;
    checks.bounds |= word == "bounds" || word == "all";
    checks.races |= word == "races" || word == "all";
    checks.nan |= word == "nan" || word == "all";
  }
  return checks;
}

}  // namespace kjit::syntax
