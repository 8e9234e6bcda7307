#pragma once

namespace kjit::detail {

/// CUDA's `vprintf`: each argument lies at its own alignment, and the result is their number. It
/// writes to standard output, in one piece.
int print_formatted(const char* format, const char* arguments);

}  // namespace kjit::detail
