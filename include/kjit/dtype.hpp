#pragma once

#include <bit>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "kjit/export.hpp"
#include "kjit/fp8.hpp"
#include "kjit/half.hpp"

namespace kjit {
namespace detail {

// Vec and Mat are recognised by their members. To declare their names here would make a program's
// own `Vec`, or OpenCV's `Mat`, ambiguous after `using namespace kjit`.

template <class Type, int Size>
struct Components;

template <class T, class Type, int Size>
concept VecOf = std::is_base_of_v<Components<Type, Size>, T> && requires(const T vector) {
  { vector.operator+() } -> std::same_as<T>;
};

template <class T, class Type, int Rows, int Columns>
concept MatOf = VecOf<typename T::Row, Type, Columns> &&
                std::is_same_v<decltype(&T::rows), typename T::Row (T::*)[std::size_t{Rows}]>;

}  // namespace detail

/// An element type as a value. Integers of one size and sign are one type, and an enum is its
/// underlying type. A `Vec` or a `Mat` of numbers is a struct whose components are known. Any other
/// struct is known by its size and alignment alone.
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
    opaque,  ///< Any struct, `Vec` and `Mat` included.
    fp8_e4m3,
    fp8_e5m2
  };

  /// No type.
  constexpr DType() = default;

  /// A trivially copyable struct. Throws ArgumentError unless `alignment` is a power of two, at
  /// most 256, that divides `size`.
  static DType opaque(std::size_t size, std::size_t alignment);

  /// The number type of that kind and size in bytes. Throws ArgumentError if there is none.
  static DType number(Kind kind, std::size_t size);

  /// `Vec<component, size>`. Throws ArgumentError unless `component` is a number type, `size` is
  /// positive, and the whole is smaller than 2 GiB.
  static DType vector(DType component, int size);

  /// `Mat<component, rows, columns>`. Throws ArgumentError as `vector` does. With more than
  /// `max_rows` it is an ordinary struct.
  static DType matrix(DType component, int rows, int columns);

  /// The DType of T, which must be trivially copyable.
  template <class T>
  static constexpr DType of() {
    using U = std::remove_cv_t<T>;
    static_assert(std::is_trivially_copyable_v<U>, "elements must be trivially copyable");
    static_assert(alignof(U) <= max_alignment, "elements may be aligned to at most 256 bytes");
    if constexpr (std::is_enum_v<U>) {
      return of<std::underlying_type_t<U>>();
    } else {
      return refine({kind_of<U>(), sizeof(U), alignof(U)}, std::type_identity<U>());
    }
  }

  /// The type's family.
  constexpr Kind kind() const { return static_cast<Kind>(field(kind_at, 4)); }
  /// The size of one element, in bytes.
  constexpr std::size_t size() const { return field(0, 32); }
  /// The alignment of an element, in bytes.
  constexpr std::size_t alignment() const { return std::size_t{1} << field(alignment_at, 4) >> 1; }

  /// Whether it is a `Vec` or a `Mat` of numbers.
  constexpr bool has_components() const { return bits_ >> component_at != 0; }

  /// The number type in a `Vec` or a `Mat`; `DType()` for any other type.
  constexpr DType component() const {
    if (!has_components()) return {};
    const auto number = static_cast<Kind>(field(component_at, 4));
    return {number, alignment() * (number == Kind::complex ? 2 : 1), alignment()};
  }

  /// The rows of a `Mat`; 0 for any other type.
  constexpr int rows() const { return static_cast<int>(field(rows_at, 16)); }

  /// The columns of a `Mat`, or the size of a `Vec`; 0 for any other type.
  constexpr int columns() const {
    if (!has_components()) return 0;
    return static_cast<int>(size() / component().size()) / (rows() > 0 ? rows() : 1);
  }

  /// For a `Vec` or a `Mat`, the ordinary struct of its size and alignment; else the type itself.
  constexpr DType without_components() const {
    DType plain;
    plain.bits_ = field(0, component_at);
    return plain;
  }

  /// The type as spelled in a kernel, such as `unsigned char` or `kjit::Vec<float, 3>`. An ordinary
  /// struct has no such spelling, and gives a description.
  std::string name() const;

  /// Whether elements of one type may be used as the other. An ordinary struct equals every struct
  /// of its size and alignment, so `opaque(12, 4)` equals both `vec3` and `vec3i`, which differ
  /// from each other. To tell all three apart, compare `id()`.
  friend constexpr bool operator==(const DType& a, const DType& b) {
    return a.bits_ == b.bits_ || a.bits_ == b.without_components().bits_ ||
           b.bits_ == a.without_components().bits_;
  }

  /// A number from 1 to 2^60 that no other type has. It may change between releases.
  constexpr std::uint64_t id() const { return bits_; }

  /// The greatest alignment that an element may have.
  static constexpr std::size_t max_alignment = 256;
  /// The most rows that a known `Mat` has.
  static constexpr int max_rows = 65535;

 private:
  // All lies in one word, so that a launch checks an argument's type with one comparison. The size
  // takes the lowest bits, and the alignment is held as its number of binary digits.
  static constexpr int alignment_at = 32;
  static constexpr int kind_at = 36;
  static constexpr int component_at = 40;
  static constexpr int rows_at = 44;

  constexpr DType(Kind kind, std::size_t size, std::size_t alignment)
      : bits_(static_cast<std::uint32_t>(size) |
              (static_cast<std::uint64_t>(std::bit_width(alignment)) << alignment_at) |
              (static_cast<std::uint64_t>(kind) << kind_at)) {}

  constexpr std::uint64_t field(int at, int width) const {
    return (bits_ >> at) & ((std::uint64_t{1} << width) - 1);
  }

  /// This struct as a Vec, for which `rows` is 0, or as a Mat. It stays an ordinary one unless it
  /// is laid out as an array of numbers, which `#pragma pack` can prevent.
  constexpr DType with_components(DType number, int rows, int columns) const {
    const std::size_t count =
        static_cast<std::size_t>(rows > 0 ? rows : 1) * static_cast<std::size_t>(columns);
    DType known = *this;
    if (number.kind() != Kind::opaque && rows <= max_rows && size() == count * number.size() &&
        alignment() == number.alignment()) {
      known.bits_ |= (static_cast<std::uint64_t>(number.kind()) << component_at) |
                     (static_cast<std::uint64_t>(rows) << rows_at);
    }
    return known;
  }

  template <class U>
  static constexpr DType refine(DType plain, std::type_identity<U>) {
    return plain;
  }
  template <template <class, int> class V, class U, int Size>
    requires detail::VecOf<V<U, Size>, U, Size>
  static constexpr DType refine(DType plain, std::type_identity<V<U, Size>>) {
    return plain.with_components(of<U>(), 0, Size);
  }
  template <template <class, int, int> class M, class U, int Rows, int Columns>
    requires detail::MatOf<M<U, Rows, Columns>, U, Rows, Columns>
  static constexpr DType refine(DType plain, std::type_identity<M<U, Rows, Columns>>) {
    return plain.with_components(of<U>(), Rows, Columns);
  }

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
    if (std::is_same_v<U, fp8_e4m3>) return Kind::fp8_e4m3;
    if (std::is_same_v<U, fp8_e5m2>) return Kind::fp8_e5m2;
    if (std::is_same_v<U, std::complex<float>> || std::is_same_v<U, std::complex<double>>) {
      return Kind::complex;
    }
    return Kind::opaque;
  }

  std::uint64_t bits_ = std::uint64_t{1} << alignment_at;
};

/// The DType of T, which must be trivially copyable.
template <class T>
constexpr DType dtype_of() {
  return DType::of<T>();
}

}  // namespace kjit
