#include "support/quantity.hpp"

#include <charconv>
#include <cmath>

#include "support/text.hpp"

namespace kjit {
namespace {

/// Takes a number that is not negative off the front, and leaves the unit in lower case.
std::optional<double> take_number(std::string& text) {
  text = lower_case(trimmed(text));
  double number = 0;
  const auto [rest, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  text = std::string(trimmed(rest));
  return number;
}

}  // namespace

std::optional<unsigned> parse_count(std::string_view text) {
  text = trimmed(text);
  unsigned count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return count;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  std::string unit(text);
  std::optional<double> bytes = take_number(unit);
  if (!bytes) return std::nullopt;
  const std::size_t power = unit.empty() ? unit.npos : std::string_view("kmgt").find(unit[0]);
  if (power != unit.npos) {
    *bytes = std::ldexp(*bytes, 10 * static_cast<int>(power + 1));
    unit.erase(0, unit.substr(1) == "ib" ? 2 : 1);
  }
  if ((!unit.empty() && unit != "b") || *bytes >= 0x1p63) return std::nullopt;
  return static_cast<std::uint64_t>(*bytes);
}

std::optional<std::chrono::milliseconds> parse_seconds(std::string_view text) {
  std::string unit(text);
  const std::optional<double> seconds = take_number(unit);
  if (!seconds || (!unit.empty() && unit != "s") || *seconds > 1e9) return std::nullopt;
  return std::chrono::milliseconds(std::llround(*seconds * 1000));
}

std::optional<bool> parse_switch(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  if (word == "1" || word == "on" || word == "true" || word == "yes") return true;
  if (word == "0" || word == "off" || word == "false" || word == "no") return false;
  return std::nullopt;
}

std::string format_size(std::uint64_t bytes) {
  std::string unit;
  for (const char* larger : {"K", "M", "G", "T"}) {
    if (bytes == 0 || bytes % 1024 != 0) break;
    bytes /= 1024;
    unit = larger;
  }
  return std::to_string(bytes) + unit;
}

}  // namespace kjit
