#pragma once

// The phrases that reports of failed checks share, whichever device made them.

#include <span>
#include <string>

namespace kjit::detail {

/// `, at file:line` and that line's text, from a site; empty for an empty one.
std::string at_site(std::string_view site);

/// With a float's digits, if a float holds it.
std::string describe_real(double value);

std::string describe_nan(std::string_view operation, std::span<const double> operands);

}  // namespace kjit::detail
