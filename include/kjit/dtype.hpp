#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "kjit/export.hpp"
#include "kjit/half.hpp"

namespace kjit {

/// An element type as a value. Integers of one size and sign are one type, an enum is its
/// underlying type, and a struct is known by its size and alignment alone.
class KJIT_API DType {
 public:
  /// The family of a type. `opaque` is any struct.
  enum class Kind : std::uint8_t {
    none,  ///< No type: `void`, or the element of an array that was never given a value.
    boolean,
    signed_integer,
    unsigned_integer,
    floating,
    bfloat,
    complex,
    opaque
  };

  /// No type.
  constexpr DType() = default;

  /// A trivially copyable struct. Throws ArgumentError unless `alignment` is a power of two, at
  /// most 256, that divides `size`.
  static DType opaque(std::size_t size, std::size_t alignment);

  /// The number type of that kind and size in bytes. Throws ArgumentError if there is none.
  static DType number(Kind kind, std::size_t size);

  /// The DType of T, which must be trivially copyable.
  template <class T>
  static constexpr DType of() {
    using U = std::remove_cv_t<T>;
    static_assert(std::is_trivially_copyable_v<U>, "elements must be trivially copyable");
    static_assert(alignof(U) <= max_alignment, "elements may be aligned to at most 256 bytes");
    if constexpr (std::is_enum_v<U>) {
      return of<std::underlying_type_t<U>>();
    } else {
      return {kind_of<U>(), sizeof(U), alignof(U)};
    }
  }

  /// The type's family.
  constexpr Kind kind() const { return kind_; }
  /// The size of one element, in bytes.
  constexpr std::size_t size() const { return size_; }
  /// The alignment of an element, in bytes.
  constexpr std::size_t alignment() const { return alignment_; }

  /// The type as spelled in a kernel, such as `float` or `unsigned char`. A struct has no such
  /// spelling, and gives a description.
  std::string name() const;

  /// Compares kind, size and alignment.
  friend constexpr bool operator==(const DType&, const DType&) = default;

  /// The greatest alignment that an element may have.
  static constexpr std::size_t max_alignment = 256;

 private:
  constexpr DType(Kind kind, std::size_t size, std::size_t alignment)
      : size_(static_cast<std::uint32_t>(size)),
        alignment_(static_cast<std::uint16_t>(alignment)),
        kind_(kind) {}

  template <class U>
  static constexpr Kind kind_of() {
    if (std::is_same_v<U, bool>) return Kind::boolean;
    if (std::is_integral_v<U> && sizeof(U) <= 8) {
      return std::is_signed_v<U> ? Kind::signed_integer : Kind::unsigned_integer;
    }
    if (std::is_same_v<U, float> || std::is_same_v<U, double> || std::is_same_v<U, Half>) {
      return Kind::floating;
    }
    if (std::is_same_v<U, BFloat16>) return Kind::bfloat;
    if (std::is_same_v<U, std::complex<float>> || std::is_same_v<U, std::complex<double>>) {
      return Kind::complex;
    }
    return Kind::opaque;
  }

  std::uint32_t size_ = 0;
  std::uint16_t alignment_ = 1;
  Kind kind_ = Kind::none;
};

/// The DType of T, which must be trivially copyable.
template <class T>
constexpr DType dtype_of() {
  return DType::of<T>();
}

}  // namespace kjit
