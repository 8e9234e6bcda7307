#pragma once

#include <cstdint>
#include <string_view>

namespace kjit::detail {

/// What a kernel's shared object asks of the runtime.
struct CodeNeeds {
  /// No call of it goes deeper, with the C library's functions that it calls.
  std::uint64_t stack_bytes = 0;
  /// Then a debugger will want to read the file.
  bool has_lines = false;
};

/// Throws DecodeError.
CodeNeeds read_code_needs(std::string_view shared_object);

}  // namespace kjit::detail
