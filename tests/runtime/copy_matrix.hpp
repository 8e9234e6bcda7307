#pragma once

#include <kjit/kjit.hpp>

namespace testing_kjit {

/// Copies from `from` to `to` with every combination of layouts, kinds of memory, pool access,
/// stream and gradient, and expects the right data or the predicted error. `bystander` is a third
/// GPU device, whose stream is tried too.
void check_copy_matrix(kjit::Device to, kjit::Device from, kjit::Device bystander, bool captured);

}  // namespace testing_kjit
