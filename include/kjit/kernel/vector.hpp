#pragma once

// Small vectors, for kernels and for the host.

#include <cmath>
#include <limits>

#include "kjit/kernel/maths.hpp"

namespace kjit {

namespace native {
extern "C" void kjit_element(long index, long size);
}  // namespace native

template <class Type, int Size>
struct Vec;

namespace detail {

/// In a kernel with bounds checks, it becomes one.
constexpr long element_index(long index, [[maybe_unused]] long size) {
#ifdef __KJIT__
  if (!__builtin_is_constant_evaluated()) native::kjit_element(index, size);
#endif
  return index;
}

/// A class is an integer only if its numeric_limits say so, as a fixed-point type may have `%` too.
template <class Type>
concept IntegerElement = requires(Type value) { value % 2; } &&
                         (!__is_class(Type) || std::numeric_limits<Type>::is_integer);

/// A number that may stand for an element. A fraction may not stand for an integer.
template <class Other, class Type>
concept ScalarFor = requires(Type element, Other scalar) { element = scalar; } &&
                    (!IntegerElement<Type> || requires(Other scalar) { scalar % 2; });

// What is done to one element, asking as little of its type as can be. Argument-dependent lookup
// searches `detail` for a Vec, but not this namespace.
namespace element {

template <class Type>
constexpr Type negated(Type value) {
  if constexpr (requires { -value; }) {
    return static_cast<Type>(-value);
  } else {
    return static_cast<Type>(static_cast<Type>(0) - value);
  }
}

/// The type's own `sqrt`, or the standard one.
template <class Type>
auto square_root(Type value) {
  using std::sqrt;
  return sqrt(value);
}

// These prefer the type's own function in the same way.
#define KJIT_OWN_OR_STANDARD(name)           \
  template <class Type>                      \
  constexpr Type name##_of(Type value) {     \
    using std::name;                         \
    if constexpr (IntegerElement<Type>) {    \
      return value;                          \
    } else {                                 \
      return static_cast<Type>(name(value)); \
    }                                        \
  }
KJIT_OWN_OR_STANDARD(floor)
KJIT_OWN_OR_STANDARD(ceil)
#undef KJIT_OWN_OR_STANDARD

template <class Type>
constexpr Type magnitude(Type value) {
  using std::abs;
  if constexpr (!IntegerElement<Type> && requires { abs(value); }) {
    return static_cast<Type>(abs(value));
  } else {
    return value < static_cast<Type>(0) ? element::negated(value) : value;
  }
}

}  // namespace element

template <class Type, int Size>
struct Components {
  Type elements[static_cast<unsigned>(Size)];
};
template <class Type>
struct Components<Type, 2> {
  Type x, y;
};
template <class Type>
struct Components<Type, 3> {
  Type x, y, z;
};
template <class Type>
struct Components<Type, 4> {
  Type x, y, z, w;
};

/// How many elements of a Vec of Type it can stand for.
template <class Part, class Type>
inline constexpr int length_as_part = ScalarFor<Part, Type> ? 1 : 0;
template <class Other, int Size, class Type>
  requires(!ScalarFor<Vec<Other, Size>, Type> && ScalarFor<Other, Type>)
inline constexpr int length_as_part<Vec<Other, Size>, Type> = Size;

template <class T>
inline constexpr bool is_vec = false;
template <class Type, int Size>
inline constexpr bool is_vec<Vec<Type, Size>> = true;

/// A Vec, or a number for all its elements. Like a RealOperand, it always takes a conversion.
template <class Type, int Size>
struct VecOperandOf {
  struct Converted {
    constexpr Converted(Vec<Type, Size> vector) : value(vector) {}
    template <ScalarFor<Type>... Numbers>
      requires(sizeof...(Numbers) == 1 || sizeof...(Numbers) == Size)
    constexpr Converted(Numbers... numbers) : value(numbers...) {}

    Vec<Type, Size> value;
  };
};
template <class Type, int Size>
using VecOperand = typename VecOperandOf<Type, Size>::Converted;

}  // namespace detail

/// Laid out as an array. Like a number, it is uninitialised by default and zero after `{}`.
template <class Type, int Size>
struct Vec : detail::Components<Type, Size> {
  static_assert(Size >= 1, "a Vec has at least one element");
  using value_type = Type;

  Vec() = default;

  template <detail::ScalarFor<Type> First, detail::ScalarFor<Type>... Rest>
    requires(Size > 1 && sizeof...(Rest) == Size - 1)
  constexpr Vec(First first, Rest... rest) : detail::Components<Type, Size>() {
    (*this)[0] = static_cast<Type>(first);
    int i = 0;
    (((*this)[++i] = static_cast<Type>(rest)), ...);
  }

  /// Every element is `value`.
  template <detail::ScalarFor<Type> Other>
  constexpr explicit Vec(Other value) : detail::Components<Type, Size>() {
    for (int i = 0; i < Size; ++i) (*this)[i] = static_cast<Type>(value);
  }

  /// Drops the elements that do not fit, and makes zeros of those that are missing.
  template <class Other, int Count>
    requires(Count == Size || !detail::ScalarFor<Vec<Other, Count>, Type>)
  constexpr explicit Vec(const Vec<Other, Count>& other) : detail::Components<Type, Size>() {
    for (int i = 0; i < Size; ++i)
      (*this)[i] = i < Count ? static_cast<Type>(other[i]) : static_cast<Type>(0);
  }

  /// From shorter Vecs and numbers, in order: `vec4(position, 1)`.
  template <class First, class... Rest>
    requires(sizeof...(Rest) > 0 && sizeof...(Rest) < Size - 1 &&
             (detail::length_as_part<First, Type> + ... + detail::length_as_part<Rest, Type>) ==
                 Size &&
             ((detail::length_as_part<First, Type> > 0) && ... &&
              (detail::length_as_part<Rest, Type> > 0)))
  constexpr Vec(First first, Rest... rest) : detail::Components<Type, Size>() {
    int next = 0;
    append(next, first);
    (append(next, rest), ...);
  }

  static constexpr int size() { return Size; }
  constexpr Type& operator[](long i) { return element(*this, detail::element_index(i, Size)); }
  constexpr const Type& operator[](long i) const {
    return element(*this, detail::element_index(i, Size));
  }

  constexpr Vec operator+() const { return *this; }
  constexpr Vec operator-() const {
    Vec negated = *this;
    for (int i = 0; i < Size; ++i) negated[i] = detail::element::negated(negated[i]);
    return negated;
  }

// NOLINTBEGIN(bugprone-macro-parentheses): they are operators
#define KJIT_ELEMENTWISE(op, assign)                                           \
  friend constexpr Vec operator op(Vec a, Vec b) {                             \
    for (int i = 0; i < Size; ++i) a[i] = static_cast<Type>(a[i] op b[i]);     \
    return a;                                                                  \
  }                                                                            \
  template <detail::ScalarFor<Type> Other>                                     \
  friend constexpr Vec operator op(Vec a, Other b) {                           \
    return a op Vec(b);                                                        \
  }                                                                            \
  template <detail::ScalarFor<Type> Other>                                     \
  friend constexpr Vec operator op(Other a, Vec b) {                           \
    return Vec(a) op b;                                                        \
  }                                                                            \
  constexpr Vec& operator assign(Vec other) { return *this = *this op other; } \
  template <detail::ScalarFor<Type> Other>                                     \
  constexpr Vec& operator assign(Other other) {                                \
    return *this = *this op Vec(other);                                        \
  }
  // NOLINTEND(bugprone-macro-parentheses)

  KJIT_ELEMENTWISE(+, +=)
  KJIT_ELEMENTWISE(-, -=)
  KJIT_ELEMENTWISE(*, *=)
  KJIT_ELEMENTWISE(/, /=)
#undef KJIT_ELEMENTWISE

  friend constexpr bool operator==(Vec a, Vec b) {
    for (int i = 0; i < Size; ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }

 private:
  template <class Part>
  constexpr void append(int& next, Part part) {
    if constexpr (detail::ScalarFor<Part, Type>) {
      (*this)[next++] = static_cast<Type>(part);
    } else {
      for (int i = 0; i < Part::size(); ++i) append(next, part[i]);
    }
  }

  /// Chooses among named members, since to index past one is undefined.
  template <class Self>
  static constexpr auto& element(Self& self, long i) {
    if constexpr (Size == 2) {
      return i == 0 ? self.x : self.y;
    } else if constexpr (Size == 3) {
      return i == 0 ? self.x : i == 1 ? self.y : self.z;
    } else if constexpr (Size == 4) {
      return i == 0 ? self.x : i == 1 ? self.y : i == 2 ? self.z : self.w;
    } else {
      return self.elements[i];
    }
  }
};

template <class Type, class... Rest>
Vec(Type, Type, Rest...) -> Vec<Type, 2 + static_cast<int>(sizeof...(Rest))>;

template <class Type, int Size>
constexpr Type dot(Vec<Type, Size> a, Vec<Type, Size> b) {
  auto sum = a[0] * b[0];
  for (int i = 1; i < Size; ++i) {
    if constexpr (requires { sum += a[i] * b[i]; }) {
      sum += a[i] * b[i];
    } else {
      sum = sum + a[i] * b[i];
    }
  }
  return static_cast<Type>(sum);
}

template <class Type>
constexpr Vec<Type, 3> cross(Vec<Type, 3> a, Vec<Type, 3> b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <class Type, int Size>
constexpr Type length_squared(Vec<Type, Size> vector) {
  return kjit::dot(vector, vector);
}

/// A double for a vector of integers, and a float for one of short floats.
template <class Type, int Size>
auto length(Vec<Type, Size> vector) {
  using Root = decltype(detail::element::square_root(vector[0]));
  if constexpr (!__is_class(Root) && requires { static_cast<Root>(vector[0]); }) {
    return std::sqrt(kjit::length_squared(Vec<Root, Size>(vector)));
  } else {
    return detail::element::square_root(kjit::length_squared(vector));
  }
}

/// The zero vector gives NaNs.
template <class Type, int Size>
Vec<Type, Size> normalize(Vec<Type, Size> vector) {
  static_assert(!detail::IntegerElement<Type>, "normalize needs floating-point elements");
  return vector / Vec<Type, Size>(static_cast<Type>(kjit::length(vector)));
}

// The rest work element by element. A program's own functions of these names win over them: where
// there are two operands or more, some take a conversion, and a parameter pack is the worst match
// for a single one.

/// As `std::min` and `std::max`: the first operand, unless the second beats it.
template <detail::Offered Type, int Size>
constexpr Vec<Type, Size> min(Vec<Type, Size> a, detail::VecOperand<Type, Size> b) {
  for (int i = 0; i < Size; ++i) a[i] = b.value[i] < a[i] ? b.value[i] : a[i];
  return a;
}
template <detail::Offered Type, int Size>
constexpr Vec<Type, Size> max(Vec<Type, Size> a, detail::VecOperand<Type, Size> b) {
  for (int i = 0; i < Size; ++i) a[i] = a[i] < b.value[i] ? b.value[i] : a[i];
  return a;
}

template <detail::Offered Type, int Size, detail::ScalarFor<Type> Number>
constexpr Vec<Type, Size> min(Number a, Vec<Type, Size> b) {
  return kjit::min(Vec<Type, Size>(a), b);
}
template <detail::Offered Type, int Size, detail::ScalarFor<Type> Number>
constexpr Vec<Type, Size> max(Number a, Vec<Type, Size> b) {
  return kjit::max(Vec<Type, Size>(a), b);
}

template <detail::Offered Type, int Size>
constexpr Vec<Type, Size> clamp(Vec<Type, Size> vector, detail::VecOperand<Type, Size> low,
                                detail::VecOperand<Type, Size> high) {
  return kjit::min(kjit::max(vector, low), high);
}

/// Exactly `from` at a `part` of 0, and `to` at 1.
template <detail::Offered Type, int Size>
constexpr Vec<Type, Size> lerp(Vec<Type, Size> from, detail::VecOperand<Type, Size> to,
                               detail::VecOperand<Type, Size> part) {
  static_assert(!detail::IntegerElement<Type>, "lerp needs floating-point elements");
  for (int i = 0; i < Size; ++i) {
    const Type weight = part.value[i];
    from[i] = static_cast<Type>((static_cast<Type>(1) - weight) * from[i] + weight * to.value[i]);
  }
  return from;
}

#define KJIT_EACH(name, of_element)                                                               \
  template <class... One>                                                                         \
    requires(sizeof...(One) == 1 && (... && detail::is_vec<One>) && detail::Offered<One...>)      \
  constexpr auto name(One... one) {                                                               \
    auto vector = (one, ...);                                                                     \
    using Type = typename decltype(vector)::value_type;                                           \
    for (int i = 0; i < vector.size(); ++i) vector[i] = static_cast<Type>(of_element(vector[i])); \
    return vector;                                                                                \
  }
KJIT_EACH(abs, detail::element::magnitude)
KJIT_EACH(floor, detail::element::floor_of)
KJIT_EACH(ceil, detail::element::ceil_of)
KJIT_EACH(rsqrt, kjit::rsqrt)
#undef KJIT_EACH

using vec2 = Vec<float, 2>;
using vec3 = Vec<float, 3>;
using vec4 = Vec<float, 4>;
using vec2d = Vec<double, 2>;
using vec3d = Vec<double, 3>;
using vec4d = Vec<double, 4>;
using vec2i = Vec<int, 2>;
using vec3i = Vec<int, 3>;
using vec4i = Vec<int, 4>;

}  // namespace kjit
