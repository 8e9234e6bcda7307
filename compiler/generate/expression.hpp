#pragma once

#include <fmt/core.h>

#include <string>

namespace kjit {

/// CUDA source that computes a `long` that is not negative.
struct Expression {
  std::string text;
  /// Dividing by a constant is cheap at any width.
  bool is_constant = false;

  static Expression constant(int value) { return {std::to_string(value), true}; }

  friend Expression operator+(const Expression& a, const Expression& b) { return join(a, '+', b); }
  friend Expression operator-(const Expression& a, const Expression& b) { return join(a, '-', b); }
  friend Expression operator*(const Expression& a, const Expression& b) { return join(a, '*', b); }
  friend Expression operator/(const Expression& a, const Expression& b) {
    return divide(a, '/', "kjit_quotient", b);
  }
  friend Expression operator%(const Expression& a, const Expression& b) {
    return divide(a, '%', "kjit_remainder", b);
  }

 private:
  static Expression join(const Expression& a, char sign, const Expression& b) {
    return {fmt::format("({} {} {})", a.text, sign, b.text)};
  }
  static Expression divide(const Expression& a, char sign, const char* function,
                           const Expression& b) {
    return {b.is_constant ? fmt::format("long((unsigned long){} {} {})", a.text, sign, b.text)
                          : fmt::format("{}({}, {})", function, a.text, b.text)};
  }
};

}  // namespace kjit
