#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "compiler/artifact/bundle/bundle.hpp"

// The body of a bundle of format 2: a list of named sections. A released section is frozen. What
// the live types gain goes in a new one, and keeps its default when a file lacks that.
namespace kjit::format2 {

inline constexpr std::uint32_t version = 2;

/// How a section is stored.
struct Section {
  std::string name;
  /// Whether a reader that does not know it must refuse the bundle.
  bool is_required = false;
  std::string contents;

  static auto fields(auto& self) { return std::tie(self.name, self.is_required, self.contents); }
};

/// Throws DecodeError, ArgumentError for a type that cannot exist, or LoadError for a required
/// section of a later release.
Bundle read(std::string_view body);

std::string write(const Bundle& bundle);

}  // namespace kjit::format2
