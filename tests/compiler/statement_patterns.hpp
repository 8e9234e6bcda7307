#pragma once

// What random programs are made of, to try control flow, memory and integers. Nothing here has
// undefined behaviour: arithmetic that can overflow is unsigned, divisors, shifts and indices are
// kept in range, every loop is bounded, and only a statement or a $b changes a variable.
//
// The notation is that of declaration_patterns.hpp, and also:
//   $s  a statement     $v  an integer, of any type     $p  an integer that can be assigned to
//   $b  a condition     $w  an integer type, of any width

#include <array>
#include <string_view>

namespace testing_kjit {

/// Begins every program.
inline constexpr std::string_view program_prelude = R"(using U = unsigned;
using L = unsigned long;
using i8 = signed char;
using u8 = unsigned char;
using u16 = unsigned short;
template <class T> bool divides(T b) { return b != 0 && (T(-1) > 0 || b != T(-1)); }
template <class T> T quotient(T a, T b) { return divides(b) ? a / b : a; }
template <class T> T rest(T a, T b) { return divides(b) ? a % b : b; }
template <class T> T least(T a, T b) { return b < a ? b : a; }
template <class T> T rotated(T a, U n) { return L(a) << n % (8 * sizeof a) | a >> -n % (8 * sizeof a); }
template <class T> bool advance(T& a) { a = T(L(a) * 5 + 1); return a & 4; }
template <class A, class B> void trade(A& a, B& b) { A old = a; a = A(b); b = B(old); }
template <class T, U N> L digest(const T (&all)[N]) { L h = 0; for (T v : all) h = h * 33 + L(v); return h; }
)";

/// Defines `U f@(U x)`, whose result depends on all of its variables.
inline constexpr std::string_view statement_function = R"(
  struct Odd@ { `u8|i8|short` v[`3|5|7|11|37`]; };
  struct Mixed@ { $w a; $w b[`1|2|3`]; Odd@ odd; $w c; };
  struct Bits@ { int a : `1|3|13|31`; U b : `1|7|17|32`; long c : `5|33|47`; u8 d : `2|8`; bool e : 1; };
  struct Either@ { bool is_odd; union { $w number; Odd@ odd; }; };
  struct Halves@ { u16 low; short high; };
  L value@(Either@ e) { return e.is_odd ? digest(e.odd.v) : L(e.number); }
  L value@(Bits@ f) { return L(f.a) + L(f.b) * 3 + L(f.c) * 5 + f.d * 7 + f.e; }
  L value@(const Mixed@& s) { return L(s.a) + digest(s.b) * 3 + digest(s.odd.v) * 5 + L(s.c) * 7; }
  Either@ either@(Odd@ odd) { Either@ e; e.is_odd = true; e.odd = odd; return e; }
  Either@ either@(L number) { Either@ e; e.is_odd = false; e.number = number; return e; }
  template <class T, U N> T& at@(T (&all)[N], L i) { return all[i % N]; }
  Odd@ changed@(Odd@ odd, L v) { at@(odd.v, v) = v >> 3; return odd; }
  Mixed@ changed@(Mixed@ s, L v) { if (v % 3 == 0) return {s.a, {}, changed@(s.odd, v)}; trade(s.a, s.c); at@(s.b, v) = v; return s; }
  Bits@ changed@(Bits@ f, L v) { f.a = f.c; f.c = v; f.e = !f.e; return f; }
  U f@(U x) {
    int i = $k;
    $w a = x; $w b = x * $n; $w c = L(x) * $n * $n; $w d = $n;
    $w t[`2|3|8|13`] = {`|1|1, 2`}, grid[`2|3`][`2|5`] = {};
    Mixed@ s = changed@(Mixed@{1, {2}, {{3, 4, 5}}, 6}, x), pair[2] = {s};
    Bits@ f = changed@(Bits@{}, c);
    Either@ e = either@(`s.odd|L(b)`);
    const auto all = [&] { L h[] = {L(a), L(b), L(c), L(d), digest(t), digest(grid[0]), digest(grid[1]), value@(s), value@(pair[0]), value@(pair[1]), value@(f), value@(e)}; return U(digest(h) ^ digest(h) >> 32); };
    const auto step = [&](U x) -> U { $s return x; };
    const auto work = [&]() -> U {
      $s
      $s
      x += step($v);
      $s
      $s
      return x;
    };
    const U result = work();
    return result + all();
  })";

inline constexpr auto integer_types =
    std::to_array<std::string_view>({"i8", "u8", "short", "u16", "int", "U", "long", "L"});

inline constexpr auto places = std::to_array<std::string_view>({
    "`a|b|c|d`",
    "`a|b|c|d`",
    "s.`a|c`",
    "at@(`t|s.b|s.odd.v`, `a|b|i|x`)",
    "at@(at@(grid, `c|i|x`), `d|i|x`)",
    "pair[`a|i|x` & 1].`a|c|b[0]|odd.v[2]`",
});

inline constexpr auto simple_values = std::to_array<std::string_view>(
    {"$p", "$p", "$p", "`x|i`", "L(f.`a|b|c|d|e`)", "$w(`$n|-$k`)"});

inline constexpr auto compound_values = std::to_array<std::string_view>({
    "$w(U($v) `+|-|*` U($v))",
    "$w(L($v) `+|-|*` L($v))",
    "(`i8|u8|short`($v) `+|-|*` `i8|u8|short|u16`($v))",
    "(long(int($v)) `+|-|*` `int|u16`($v))",
    "($v `&|^` $v)",
    "($v | ~$v)",
    "($w($v) `<<|>>` ($v & `7|31`))",
    "(`long|L`($v) `<<|>>` ($v & 63))",
    "($v `/|%` `3|7|-5|16|1000`)",
    "`quotient|rest|least`<$w>($v, $v)",
    "rotated<`u8|u16|U|L`>($v, $v)",
    "($v `<|<=|>|>=|==|!=` $v)",
    "($v `<|>` $v ? $v : $v)",
    "__builtin_`popcount|popcountl|bswap32`($v)",
    "__builtin_bit_cast(Halves@, U($v)).`low|high`",
    "value@(`e|f|changed@(f, $v)`)",
});

inline constexpr auto conditions = std::to_array<std::string_view>({
    "($v & `1|2|6`)",
    "$w($v) `<|>=` $w($v)",
    "(($v & 2) && advance($p))",
    "(advance($p) || $v % 3 == 0)",
    "(advance($p) ? $v > $v : !(advance($p) && ($v & 1)))",
});

inline constexpr auto simple_statements = std::to_array<std::string_view>({
    "$p = $v;",
    "$p ^= $v;",
    "$p `+=|-=|*=` L($v);",
    "x = x * 31 + U($v);",
    "trade($p, $p);",
    "f.`a|b|c|d|e` `=|^=` $v;",
    "f = changed@(f, $v);",
    "`s|pair[x & 1]` = changed@(`s|pair[i & 1]`, $v);",
    "`trade(s, pair[b & 1])|pair[a & 1] = pair[x & 1]|s.odd = changed@(pair[0].odd, $v)`;",
    "e = either@(`s.odd|L($v)`);",
    "{ const Either@ copy = e; e = either@(L($v)); if (copy.is_odd) s.odd = copy.odd; }",
    "if ($b && ($v & 3) == 1) return $v;",
});

/// `$l` is a statement in a loop, which may leave the loop or skip to its next round.
inline constexpr auto compound_statements = std::to_array<std::string_view>({
    "if ($b) { $s }",
    "if ($b) { $s $s } else { $s }",
    "for (int i = 0; i < `3|int(x % 6)|int(U($v) % 5)`; ++i) { $l $l }",
    "for (`i8|short|long` i = x % 7; i > 0; i -= $k) { $l $l }",
    "{ U n = 0; while (n++ < 5 && $b) { $l $l } x += n; }",
    "{ u8 n = 0; do { $l $l } while (++n < 4 && $b); x += n; }",
    "for (auto& each : `t|s.b|grid[1]`) { each ^= $v; $l }",
    "{ $w p = $v, q = $v; for (U n = x % 5; n != 0; --n) { trade(p, q); $l } x += U(p) - 3 * U(q); "
    "}",
    "{ L p = $v, q = 1, r = 2; for (U n = 0; n < x % 7; ++n) { L old = p; p = q; q = r; r = old "
    "`|+ p`; } $p = p * 3 + q; }",
    "switch (`U|int|i8|long`($v) % 5) { case 0: $s `|break;` case `1|4`: case 2: $s `|break;` "
    "default: $s `|break;` case 3: $s }",
});

}  // namespace testing_kjit
