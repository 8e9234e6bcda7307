#include "compiler/artifact/names/adjoint_name.hpp"

#include <fmt/core.h>

namespace kjit {
namespace {

constexpr std::string_view adjoint_prefix = "kjit::adjoint";

}  // namespace

std::optional<AdjointName> AdjointName::of(std::string_view name) {
  const std::size_t open = name.find('<');
  if (!name.starts_with(adjoint_prefix) || open == std::string_view::npos || !name.ends_with('>'))
    return std::nullopt;
  AdjointName parts{std::string(name.substr(open + 1, name.size() - open - 2))};
  for (const char c : name.substr(adjoint_prefix.size(), open - adjoint_prefix.size())) {
    if (c == '0' || c == '1') parts.active += c;
    parts.is_exclusive |= c == 'x';
  }
  return parts.text() == name ? std::optional(parts) : std::nullopt;
}

std::string AdjointName::text() const {
  return fmt::format("{}{}{}{}<{}>", adjoint_prefix, active.empty() ? "" : "_", active,
                     is_exclusive ? "x" : "", kernel);
}

}  // namespace kjit
