#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "compiler/artifact/bundle/bundle.hpp"

// The body of a bundle of format 1. The format is frozen: a field that the live types gain keeps
// its default when read from here.
namespace kjit::format1 {

inline constexpr std::uint32_t version = 1;

/// Throws DecodeError, or ArgumentError for a type that cannot exist.
Bundle read(std::string_view body);

std::string write(const Bundle& bundle);

}  // namespace kjit::format1
