#pragma once

#include <string>
#include <string_view>

#include "kjit/error.hpp"

namespace kjit {

/// One diagnostic in the form that editors parse:
///
///   k.kj:3:10: error: use of undeclared identifier 'z'
///       3 |   y[i] = z;
///         |          ^
std::string format_diagnostic(const SourceLocation& where, std::string_view severity,
                              std::string_view message);

}  // namespace kjit
