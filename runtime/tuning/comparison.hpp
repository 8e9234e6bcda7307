#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "compiler/artifact/member_map.hpp"
#include "kjit/tuner.hpp"

namespace kjit::detail {

/// How elements of `type` differ from the reference's, such as `element 3 is 2.5, not 4`; empty if
/// they agree. Integers must be equal, and a NaN agrees with a NaN.
///
/// With no tolerance, floating-point numbers must agree in half their digits. Those of a number
/// near zero are counted from its neighbours' size, since its terms may have cancelled.
///
/// A struct is compared by its `members`. If those are not known its bytes must be equal; but with
/// a tolerance, they may also agree as normal floats or doubles.
std::string difference_of(std::string_view result, std::string_view reference, DType type,
                          const MemberMap& members,
                          const std::optional<TuningTolerance>& tolerance);

}  // namespace kjit::detail
