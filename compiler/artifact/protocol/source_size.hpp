#pragma once

#include <cstdint>
#include <string>

#include "support/fail.hpp"
#include "support/quantity.hpp"

namespace kjit {

/// Throws CompileError if a source, with the headers met so far, is over the limit.
inline void check_source_size(const std::string& name, std::uint64_t bytes, std::uint64_t limit) {
  if (bytes <= limit) return;
  fail<CompileError>(
      "{}: error: the source and its headers have at least {} bytes, over the source size limit of "
      "{}; KJIT_MAX_SOURCE_SIZE raises it",
      name, bytes, format_size(limit));
}

}  // namespace kjit
