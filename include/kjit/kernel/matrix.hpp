#pragma once

// Small matrices, for kernels and for the host.

#include "kjit/kernel/vector.hpp"

namespace kjit {
namespace detail {
template <long Rows, long Columns, long... Lengths>
inline constexpr bool has_shape =
    static_cast<long>(sizeof...(Lengths)) == Rows && (... && (Lengths - Columns == 0));
}  // namespace detail

/// Laid out row after row. Like a number, it is uninitialised by default and zero after `{}`.
template <class Type, int Rows, int Columns>
struct Mat {
  static_assert(Rows >= 1, "a Mat has at least one row");
  using value_type = Type;
  using Row = Vec<Type, Columns>;

  Mat() = default;

  /// From a braced list for each row.
  template <unsigned long First, unsigned long... Rest>
    requires(detail::has_shape<Rows, Columns, First, Rest...>)
  constexpr Mat(const Type (&first)[First], const Type (&... rest)[Rest]) : rows() {
    const Type* const given[] = {first, rest...};
    for (int r = 0; r < Rows; ++r) {
      for (int c = 0; c < Columns; ++c) rows[r][c] = given[r][c];
    }
  }

  template <int... Rest>
    requires(detail::has_shape<Rows, Columns, Columns, Rest...>)
  constexpr Mat(Row first, Vec<Type, Rest>... rest) : rows{first, rest...} {}

  /// Drops the elements that do not fit, and takes those that are missing from the identity.
  template <class Other, int Height, int Width>
  constexpr explicit Mat(const Mat<Other, Height, Width>& other) : Mat(identity()) {
    for (int r = 0; r < Rows && r < Height; ++r) {
      for (int c = 0; c < Columns && c < Width; ++c) rows[r][c] = static_cast<Type>(other(r, c));
    }
  }

  static constexpr Mat identity() {
    Mat result{};
    for (int r = 0; r < Rows; ++r) {
      for (int c = 0; c < Columns; ++c) result(r, c) = static_cast<Type>(r == c ? 1 : 0);
    }
    return result;
  }

  constexpr Type& operator()(long r, long c) { return (*this)[r][c]; }
  constexpr const Type& operator()(long r, long c) const { return (*this)[r][c]; }
  constexpr Row& operator[](long r) { return rows[detail::element_index(r, Rows)]; }
  constexpr const Row& operator[](long r) const { return rows[detail::element_index(r, Rows)]; }

  constexpr Vec<Type, Rows> column(long c) const {
    Vec<Type, Rows> result{};
    for (int r = 0; r < Rows; ++r) result[r] = rows[r][c];
    return result;
  }

  constexpr Mat& operator+=(Mat other) {
    for (int r = 0; r < Rows; ++r) rows[r] += other[r];
    return *this;
  }
  constexpr Mat& operator-=(Mat other) {
    for (int r = 0; r < Rows; ++r) rows[r] -= other[r];
    return *this;
  }
  constexpr Mat& operator*=(Mat<Type, Columns, Columns> other) { return *this = *this * other; }
  template <detail::ScalarFor<Type> Other>
  constexpr Mat& operator*=(Other scalar) {
    for (Row& row : rows) row *= scalar;
    return *this;
  }
  template <detail::ScalarFor<Type> Other>
  constexpr Mat& operator/=(Other scalar) {
    for (Row& row : rows) row /= scalar;
    return *this;
  }

  constexpr Mat operator-() const {
    Mat negated = *this;
    for (Row& row : negated.rows) row = -row;
    return negated;
  }
  friend constexpr Mat operator+(Mat a, Mat b) { return a += b; }
  friend constexpr Mat operator-(Mat a, Mat b) { return a -= b; }
  template <detail::ScalarFor<Type> Other>
  friend constexpr Mat operator*(Mat a, Other b) {
    return a *= b;
  }
  template <detail::ScalarFor<Type> Other>
  friend constexpr Mat operator*(Other a, Mat b) {
    return b *= a;
  }
  template <detail::ScalarFor<Type> Other>
  friend constexpr Mat operator/(Mat a, Other b) {
    return a /= b;
  }

  friend constexpr Vec<Type, Rows> operator*(Mat a, Row b) {
    Vec<Type, Rows> product{};
    for (int r = 0; r < Rows; ++r) product[r] = kjit::dot(a[r], b);
    return product;
  }

  friend constexpr Row operator*(Vec<Type, Rows> a, Mat b) {
    Row product = a[0] * b[0];
    for (int r = 1; r < Rows; ++r) product += a[r] * b[r];
    return product;
  }

  template <int Width>
  friend constexpr Mat<Type, Rows, Width> operator*(Mat a, Mat<Type, Columns, Width> b) {
    Mat<Type, Rows, Width> product{};
    for (int r = 0; r < Rows; ++r) product[r] = a[r] * b;
    return product;
  }

  friend constexpr bool operator==(Mat a, Mat b) {
    for (int r = 0; r < Rows; ++r) {
      if (a[r] != b[r]) return false;
    }
    return true;
  }

  Row rows[static_cast<unsigned>(Rows)];
};

template <class Type, int Rows, int Columns>
constexpr Mat<Type, Columns, Rows> transpose(Mat<Type, Rows, Columns> matrix) {
  Mat<Type, Columns, Rows> result{};
  for (int c = 0; c < Columns; ++c) result[c] = matrix.column(c);
  return result;
}

template <class Type, int Rows, int Columns>
constexpr Mat<Type, Rows, Columns> outer(Vec<Type, Rows> a, Vec<Type, Columns> b) {
  Mat<Type, Rows, Columns> result{};
  for (int r = 0; r < Rows; ++r) result[r] = a[r] * b;
  return result;
}

template <class Type, int Size>
constexpr Type trace(Mat<Type, Size, Size> matrix) {
  Type sum = matrix(0, 0);
  for (int i = 1; i < Size; ++i) sum = static_cast<Type>(sum + matrix(i, i));
  return sum;
}

namespace detail {

/// The vector whose dot product with a first row is the determinant of that row and these three.
template <class Type>
constexpr Vec<Type, 4> cofactors(Vec<Type, 4> a, Vec<Type, 4> b, Vec<Type, 4> c) {
  const auto xy = b.x * c.y - b.y * c.x, xz = b.x * c.z - b.z * c.x, xw = b.x * c.w - b.w * c.x;
  const auto yz = b.y * c.z - b.z * c.y, yw = b.y * c.w - b.w * c.y, zw = b.z * c.w - b.w * c.z;
  return {a.y * zw - a.z * yw + a.w * yz, a.z * xw - a.x * zw - a.w * xz,
          a.x * yw - a.y * xw + a.w * xy, a.y * xz - a.x * yz - a.z * xy};
}

namespace element {

template <class Type>
concept Ordered = requires(Type value) { value < value; };

template <class Type>
constexpr bool is_at_most(Type a, Type b) {
  if constexpr (requires { a <= b; }) {
    return a <= b;
  } else {
    return !(b < a);
  }
}

/// How good a pivot the value is: its size, or for a type that has none, whether it is not zero.
template <class Type>
constexpr auto merit(Type value) {
  using std::abs;
  if constexpr (Ordered<Type>) {
    return value < static_cast<Type>(0) ? element::negated(value) : value;
  } else if constexpr (requires { abs(value) < abs(value); }) {
    return abs(value);
  } else {
    static_assert(
        requires { value == value; },
        "a determinant or an inverse beyond 4 by 4 needs <, abs or == for its elements, to choose "
        "pivots, and so does solve");
    return !(value == static_cast<Type>(0));
  }
}

}  // namespace element

/// Gauss-Jordan elimination with partial pivoting. Returns the determinant, and if `Inverts`, does
/// to `other` what turns `matrix` into the identity.
template <bool Inverts, class Type, int Size, int Width>
constexpr Type eliminate(Mat<Type, Size, Size> matrix, Mat<Type, Size, Width>& other) {
  static_assert(!IntegerElement<Type>, "a determinant beyond 4 by 4 needs floating-point elements");
  const auto is_no_better = [](Type a, Type b) {
    return element::is_at_most(element::merit(a), element::merit(b));
  };
  const auto swap_rows = [](auto& in, int a, int b) {
    const auto old = in[a];
    in[a] = in[b];
    in[b] = old;
  };
  const auto zero = static_cast<Type>(0);
  auto product = static_cast<Type>(1);
  for (int c = 0; c < Size; ++c) {
    for (int r = c + 1; r < Size; ++r) {
      if (is_no_better(matrix(r, c), matrix(c, c))) continue;
      swap_rows(matrix, r, c);
      if (Inverts) swap_rows(other, r, c);
      product = element::negated(product);
    }
    const Type pivot = matrix(c, c);
    if (Inverts) other[c] /= pivot;
    if (is_no_better(pivot, zero)) return zero;
    matrix[c] /= pivot;
    product = static_cast<Type>(product * pivot);
    for (int r = 0; r < Size; ++r) {
      if (r == c) continue;
      if (Inverts) other[r] -= matrix(r, c) * other[c];
      matrix[r] -= matrix(r, c) * matrix[c];
    }
  }
  return product;
}

}  // namespace detail

/// By cofactors up to 4 by 4, which needs no branch and is exact for integers.
template <class Type, int Size>
constexpr Type determinant(Mat<Type, Size, Size> matrix) {
  if constexpr (Size == 1) {
    return matrix(0, 0);
  } else if constexpr (Size == 2) {
    return static_cast<Type>(matrix(0, 0) * matrix(1, 1) - matrix(0, 1) * matrix(1, 0));
  } else if constexpr (Size == 3) {
    return kjit::dot(matrix[0], kjit::cross(matrix[1], matrix[2]));
  } else if constexpr (Size == 4) {
    return kjit::dot(matrix[0], detail::cofactors(matrix[1], matrix[2], matrix[3]));
  } else {
    Mat<Type, Size, Size> unused{};
    return detail::eliminate<false>(matrix, unused);
  }
}

/// A matrix whose determinant is 0 gives some elements that are not finite.
template <class Type, int Size>
constexpr Mat<Type, Size, Size> inverse(Mat<Type, Size, Size> matrix) {
  static_assert(!detail::IntegerElement<Type>, "inverse needs floating-point elements");
  auto result = Mat<Type, Size, Size>::identity();
  if constexpr (Size == 1) {
    result /= matrix(0, 0);
  } else if constexpr (Size == 2) {
    const Mat<Type, 2, 2> negated = -matrix;
    result = {{matrix(1, 1), negated(0, 1)}, {negated(1, 0), matrix(0, 0)}};
    result /= kjit::determinant(matrix);
  } else if constexpr (Size == 3) {
    const Mat<Type, 3, 3> cofactors(kjit::cross(matrix[1], matrix[2]),
                                    kjit::cross(matrix[2], matrix[0]),
                                    kjit::cross(matrix[0], matrix[1]));
    result = kjit::transpose(cofactors) / kjit::dot(matrix[0], cofactors[0]);
  } else if constexpr (Size == 4) {
    const Vec<Type, 4> a = matrix[0], b = matrix[1], c = matrix[2], d = matrix[3];
    const Mat<Type, 4, 4> cofactors(detail::cofactors(b, c, d), -detail::cofactors(a, c, d),
                                    detail::cofactors(d, a, b), -detail::cofactors(c, a, b));
    result = kjit::transpose(cofactors) / kjit::dot(a, cofactors[0]);
  } else {
    detail::eliminate<true>(matrix, result);
  }
  return result;
}

namespace detail {

template <class Type, int Size, int Width>
constexpr Mat<Type, Size, Width> solved(Mat<Type, Size, Size> matrix,
                                        Mat<Type, Size, Width> right) {
  static_assert(!IntegerElement<Type>, "solve needs floating-point elements");
  detail::eliminate<true>(matrix, right);
  return right;
}

template <class Type, int Size>
constexpr Vec<Type, Size> solved(Mat<Type, Size, Size> matrix, Vec<Type, Size> right) {
  Mat<Type, 1, Size> row(right);
  return detail::solved(matrix, kjit::transpose(row)).column(0);
}

}  // namespace detail

/// `solve(a, b)` is the x for which `a * x` is b, a Vec or a Mat. It pivots, so it is more accurate
/// than `inverse(a) * b`. A matrix whose determinant is 0 gives some elements that are not finite.
/// With a parameter pack, it loses to a program's own `solve`.
template <class... Operands>
  requires detail::Offered<Operands...>
constexpr auto solve(Operands... operands) -> decltype(detail::solved(operands...)) {
  return detail::solved(operands...);
}

using mat2 = Mat<float, 2, 2>;
using mat3 = Mat<float, 3, 3>;
using mat4 = Mat<float, 4, 4>;
using mat2d = Mat<double, 2, 2>;
using mat3d = Mat<double, 3, 3>;
using mat4d = Mat<double, 4, 4>;

}  // namespace kjit
