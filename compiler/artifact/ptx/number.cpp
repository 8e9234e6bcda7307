#include "compiler/artifact/ptx/number.hpp"

#include <array>
#include <bit>
#include <charconv>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

[[noreturn]] void refuse_number(std::string_view text) {
  fail<LoadError>("the PTX has '{}' where a number should be", printable(text));
}

std::uint64_t digits_in(std::string_view text, std::size_t prefix, int base) {
  std::uint64_t value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + prefix, end, value, base);
  if (stop != end || error != std::errc()) refuse_number(text);
  return value;
}

Number read_literal(Scanner& in) {
  const std::string_view rest = in.rest();
  const std::size_t whole = std::min(rest.find_first_not_of("0123456789"), rest.size());
  if (whole < rest.size() && std::string_view(".eE").find(rest[whole]) != std::string_view::npos) {
    double value = 0;
    const auto [stop, error] = std::from_chars(rest.data(), rest.data() + rest.size(), value);
    if (error != std::errc()) refuse_number(in.next());
    in.skip(static_cast<std::size_t>(stop - rest.data()));
    return {Number::Kind::f64, std::bit_cast<std::uint64_t>(value)};
  }
  std::string_view text = in.expect();
  if (text == "WARP_SZ") return {.bits = 32};
  if (text.ends_with('U')) text.remove_suffix(1);
  const std::string prefix = lower_case(text.substr(0, 2));
  if (prefix == "0f") return {Number::Kind::f32, digits_in(text, 2, 16)};
  if (prefix == "0d") return {Number::Kind::f64, digits_in(text, 2, 16)};
  if (prefix == "0x" || prefix == "0b")
    return {.bits = digits_in(text, 2, prefix == "0x" ? 16 : 2)};
  return {.bits = digits_in(text, 0, text.starts_with('0') ? 8 : 10)};
}

std::uint64_t apply(std::string_view sign, std::uint64_t a, std::uint64_t b) {
  const auto as_signed = [](std::uint64_t bits) { return static_cast<std::int64_t>(bits); };
  switch (sign[0]) {
    case '|':
      return a | b;
    case '^':
      return a ^ b;
    case '&':
      return a & b;
    case '<':
      return a << (b % 64);
    case '>':
      return static_cast<std::uint64_t>(as_signed(a) >> (b % 64));
    case '+':
      return a + b;
    case '-':
      return a - b;
    case '*':
      return a * b;
    default:
      if (b == 0) fail<LoadError>("the PTX divides a constant by zero");
      return as_signed(b) == -1 ? -a : static_cast<std::uint64_t>(as_signed(a) / as_signed(b));
  }
}

Number read_expression(Scanner& in, int least_strength, int depth);

Number read_unary(Scanner& in, int depth) {
  if (depth > 200) fail<LoadError>("the PTX has a constant that is nested too deeply");
  if (in.take("(")) {
    const Number inner = read_expression(in, 0, depth + 1);
    in.expect(")");
    return inner;
  }
  if (in.take("+")) return read_unary(in, depth + 1);
  if (in.take("~")) return {.bits = ~read_unary(in, depth + 1).bits};
  if (in.take("!")) return {.bits = read_unary(in, depth + 1).bits == 0 ? 1U : 0U};
  if (!in.take("-")) return read_literal(in);
  const Number inner = read_unary(in, depth + 1);
  if (inner.kind == Number::Kind::integer) return {.bits = -inner.bits};
  return {inner.kind,
          inner.bits ^ (std::uint64_t{1} << (inner.kind == Number::Kind::f32 ? 31 : 63))};
}

Number read_expression(Scanner& in, int least_strength, int depth) {
  constexpr auto operators = std::to_array<std::pair<std::string_view, int>>(
      {{"|", 0}, {"^", 1}, {"&", 2}, {"<<", 3}, {">>", 3}, {"+", 4}, {"-", 4}, {"*", 5}, {"/", 5}});
  Number left = read_unary(in, depth);
  for (bool has_read = true; std::exchange(has_read, false);) {
    for (const auto& [sign, strength] : operators) {
      if (strength < least_strength || !in.rest().starts_with(sign)) continue;
      in.skip(sign.size());
      const Number right = read_expression(in, strength + 1, depth + 1);
      if (left.kind != Number::Kind::integer || right.kind != Number::Kind::integer)
        fail<LoadError>("the PTX has arithmetic on floating-point constants");
      left.bits = apply(sign, left.bits, right.bits);
      has_read = true;
    }
  }
  return left;
}

}  // namespace

std::uint64_t Number::as_real(unsigned width) const {
  if (kind == (width == 32 ? Kind::f32 : Kind::f64)) return bits;
  const double value = kind == Kind::f64   ? std::bit_cast<double>(bits)
                       : kind == Kind::f32 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                           : static_cast<double>(static_cast<std::int64_t>(bits));
  return width == 32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                     : std::bit_cast<std::uint64_t>(value);
}

bool starts_number(Scanner in) {
  std::string_view token = in.next();
  while (token == "(" || token == "-" || token == "+" || token == "~" || token == "!")
    token = in.next();
  return token == "WARP_SZ" || (!token.empty() && is_digit(token[0]));
}

Number read_number(Scanner& in) { return read_expression(in, 0, 0); }

std::uint64_t read_size(Scanner& in, std::uint64_t most) {
  const Number number = read_literal(in);
  if (number.kind != Number::Kind::integer || number.bits > most)
    fail<LoadError>("the PTX has a size that is not from 0 to {}", most);
  return number.bits;
}

}  // namespace kjit::ptx
