#pragma once

#include <variant>

#include "run.hpp"

namespace tools {

using Geometry = std::variant<kjit::Extent, kjit::Grid>;

/// From --extent, or --grid, --block and --shared. A size may be a product or a quotient of numbers
/// and of the choice's names, such as `1000/TILE*TILE`; a quotient is rounded up. Throws
/// UsageError.
Geometry geometry_of(const RunArguments& arguments, const kjit::Choice& choice = {});

/// From --device. Throws UsageError.
kjit::Device device_of(const RunArguments& arguments);

}  // namespace tools
