#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace kjit::ptx {

/// The type in an instruction's name.
struct DataType {
  enum Kind : std::uint8_t { predicate, untyped, natural, integer, real, brain, tensor_float };

  Kind kind;
  /// Of one lane.
  unsigned width;
  unsigned lanes = 1;

  unsigned bits() const { return width * lanes; }
  bool is_signed() const { return kind == integer; }
  bool is_real() const { return kind >= real; }
  DataType lane() const { return {kind, width}; }
  DataType wide() const { return {kind, 2 * width}; }
  friend bool operator==(const DataType&, const DataType&) = default;

  /// From a modifier such as `f16x2`.
  static std::optional<DataType> named(std::string_view word);
};

inline constexpr DataType pred{DataType::predicate, 1};
inline constexpr DataType u32{DataType::natural, 32};
inline constexpr DataType u64{DataType::natural, 64};
inline constexpr DataType f32{DataType::real, 32};
inline constexpr DataType f64{DataType::real, 64};

}  // namespace kjit::ptx
