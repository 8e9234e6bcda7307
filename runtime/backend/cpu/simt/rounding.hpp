#pragma once

#include "compiler/artifact/convention/simt.hpp"

namespace kjit::detail {

/// One operation on doubles, rounded as asked.
double compute_rounded(simt::Arithmetic arithmetic, simt::Rounding rounding, double a, double b,
                       double c);

}  // namespace kjit::detail
