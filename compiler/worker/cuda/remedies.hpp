#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kjit {

/// Adds to `options` what nvcc would have supplied unasked and the failed compile lacked, going by
/// its log. False if there is nothing more to try.
///
///   error: identifier "M_PI" is undefined     --pre-include=cmath
///
/// Supplying it all up front would slow every compile, and clash with sources written for bare
/// NVRTC, which often define these names themselves.
bool add_remedies(std::string_view log, std::string_view source, std::vector<std::string>& options);

/// What to do about a failure that no option mends; empty if there is nothing to say.
std::string advice_for(std::string_view log, std::string_view source);

}  // namespace kjit
