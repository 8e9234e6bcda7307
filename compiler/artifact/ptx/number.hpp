#pragma once

#include <cstdint>

#include "compiler/artifact/ptx/scanner.hpp"

namespace kjit::ptx {

/// A constant.
struct Number {
  enum class Kind : std::uint8_t { integer, f32, f64 };

  Kind kind = Kind::integer;
  std::uint64_t bits = 0;

  /// Its bits as a float or a double, for 32 or 64 bits. An integer is converted.
  std::uint64_t as_real(unsigned width) const;
};

/// Whether a constant expression starts here.
bool starts_number(Scanner in);

/// A constant expression, with C's operators on integers. Throws LoadError.
Number read_number(Scanner& in);

/// The same, for a size, which may not be above `most`.
std::uint64_t read_size(Scanner& in, std::uint64_t most = std::uint64_t{1} << 40);

}  // namespace kjit::ptx
