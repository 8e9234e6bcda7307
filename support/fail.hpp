#pragma once

#include <fmt/core.h>

#include "kjit/error.hpp"

namespace kjit {

/// Throws an E with a formatted message, and keeps the formatting off the caller's fast path.
template <class E, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> format,
                                                 Args&&... args) {
  throw E(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace kjit
