#include "runtime/plan/report_words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/text.hpp"

namespace kjit::detail {

std::string at_site(std::string_view site) {
  if (site.empty()) return "";
  const std::vector<std::string_view> lines = split(site, '\n');
  std::string code(lines.size() > 1 ? lines[1] : "");
  std::ranges::replace(code, '\t', ' ');
  return fmt::format(", at {}{}{}", printable(lines[0]), code.empty() ? "" : "\n    ",
                     printable(code));
}

std::string describe_real(double value) {
  const bool is_float =
      std::abs(value) <= std::numeric_limits<float>::max() && static_cast<float>(value) == value;
  return is_float ? fmt::format("{}", static_cast<float>(value)) : fmt::format("{}", value);
}

std::string describe_nan(std::string_view operation, std::span<const double> operands) {
  std::string text = fmt::format("{} makes a NaN out of", operation);
  for (std::size_t i = 0; i < operands.size(); ++i)
    text += (i == 0 ? " " : i + 1 == operands.size() ? " and " : ", ") + describe_real(operands[i]);
  return text;
}

}  // namespace kjit::detail
