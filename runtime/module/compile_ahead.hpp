#pragma once

namespace kjit::detail {

/// From now on, while a GPU's context is being made, which takes longer than a small compile, the
/// modules that exist are put into the cache for that GPU. That changes no module, and reports no
/// error.
void start_compiling_ahead();

}  // namespace kjit::detail
