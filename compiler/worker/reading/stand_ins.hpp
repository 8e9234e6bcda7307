#pragma once

// What kjit's own headers for plain CUDA, in cuda/headers, hold.

#include <map>
#include <string>
#include <string_view>

#include "compiler/worker/reading/tokens.hpp"
#include "compiler/worker/source_files.hpp"

namespace kjit::reading {

/// Includes what nvcc includes unasked.
inline constexpr std::string_view implied_header = "kjit_implied.h";

/// Where NVRTC finds them.
std::string stand_in_folder();

/// Whether the header at `path` is one of them that holds nothing for a device, such as <vector>.
bool is_host_header(std::string_view path);

/// The names in a header, but for those in comments, and those that it takes from a namespace only
/// to use them.
Names names_in_stand_in(std::string_view header);

/// The standard header that has this name; empty if none has.
std::string_view supplier_of(std::string_view name);

/// Whether that is one of the C library's, whose names are in the global namespace too.
bool is_c_header(std::string_view header);

/// Whether kjit_thrust.h has this name.
bool is_thrust_algorithm(std::string_view name);

/// Names that a source declares, and that a C header may have too.
struct OwnNames {
  /// They must be no macros.
  Names declared;
  /// They must be no global types either.
  Names global;
  /// What it adds to `std`.
  Names in_std;
  /// Global typedefs of built-in types, with which ours must agree.
  std::map<std::string_view, std::string> typedefs;
};

/// Makes the C headers, as `files` serves them from now on, yield to those names.
void yield_to(const OwnNames& names, SourceFiles& files);

}  // namespace kjit::reading
