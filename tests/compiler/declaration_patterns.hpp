#pragma once

// What random programs are made of, to try name lookup, templates and the preprocessor.

#include <array>
#include <string_view>

namespace testing_kjit {

// Each pattern defines `U f@(U x)`, where U is unsigned, so that nothing overflows.
//   @       the number of this use of the pattern     `a|b`   one of the choices
//   $e      an expression of x; may call earlier uses  $c      a constexpr expression of x
//   $n      a number                                   $k      a number from 1 to 4
//   $t      an integer type                            ? ...   a line that may be left out
inline constexpr auto declaration_patterns = std::to_array<std::string_view>({
    R"(U g@(double) { return $n; }
       U g@(unsigned long) { return $n; }
       U g@(int) { return $n; }
       U g@(U x) { return $e; }
     ? U g@(unsigned char x) { return x + $n; }
     ? template <class T> U g@(T) { return sizeof(T) * $n; }
     ? U g@(char*) = delete;
       U f@(U x) { return g@($t(x)) + g@(`1.5f|'a'|true|x`); }
     ? U g@(float) { return $n; })",
    R"(template <class T, class V = int> struct S@ { static U get(U x) { return $e; } };
     ? template <class T> struct S@<T*> { static U get(U x) { return $e; } };
     ? template <class T> struct S@<T, T> { static U get(U x) { return x + $n; } };
     ? template <> struct S@<char> { static U get(U x) { return $e; } };
     ? template <> U S@<long>::get(U x) { return $e; }
       U f@(U x) { return S@<`int|char|long|U*`>::get(x) ^ S@<$t, $t>::get($e); })",
    R"(template <class T> U g@(T, U x = $n);
     ? template <> U g@<U>(U, U x) { return $e; }
     ? template <> U g@(int, U x) { return $e; }
       template <class T> U g@(T, U x) { return $e; }
     ? template <class T> U g@(T*) { return $n; }
     ? template U g@<long>(long, U);
       U f@(U x) { return g@($t(x)) + g@(`&x|x|1L`); })",
    R"(template <class T> constexpr U v@ = sizeof(T) + $n;
     ? template <class T> constexpr U v@<T*> = $n;
     ? template <> constexpr U v@<int> = $n;
       template <class T> using A@ = `T|T*`;
       template <class T> U g@(T) { return v@<A@<T>>; }
       U f@(U x) { return x * v@<`int|U*|char`> + g@($t(x)); })",
    R"(template <class T> U weigh@(T t, long) { return t.v; }
       template <class T> U use@(T t) { return weigh@(t, 0); }
       namespace a@ {
       struct S@ { U v;
     ? friend U weigh@(const S@& s, short) { return s.v + $n; }
       };
       U weigh@(S@ s, int) { U x = s.v; return $e; }
       }
       U f@(U x) { return use@(a@::S@{$e}); })",
    R"(namespace a@ { template <class T> U g@(T t) { return t.v + $n; } }
       namespace b@ { struct S@ { U v; }; `using a@::g@;|U g@(S@ s) { return s.v * $n; }` }
       struct Any@ { Any@(b@::S@) {} };
     ? U g@(Any@) { return $n; }
       U f@(U x) { return g@(b@::S@{x}); })",
    // These names have no number, so that uses in one scope make one overload set.
    R"(struct S@ { U v; };
       U common(S@ s) { U x = s.v; return $e; }
     ? U common(S@, S@) { return $n; }
       template <class T> U through(S@, T t) { return common(t); }
       U f@(U x) { return `common(S@{x})|through(S@{}, S@{x})`; })",
    R"(struct S@ { template <class T> static U g() { return $n; } template <class T> struct I { U v = $n; }; };
     ? template <> U S@::g<int>() { return $n; }
     ? template <class T> struct S@::I<T*> { U v = $n; };
       U f@(U x) { return x * S@::g<$t>() + S@::I<`int|int*`>().v; })",
    R"(U f@(U x) {
         U y = $e;
         auto plain = [`=|&|x, y|&x, y|x, y = y + 1`](U z) { return z * y + $e; };
         auto generic = [&](auto z) `|mutable|-> U|noexcept` { return plain(U(z)) + U(sizeof z); };
         auto nested = []<class T>(T x) `|constexpr` { return [x](U y = $n) { return y ^ U(x); }; };
         return generic($t(x)) + nested($t(y))() + [] { return $n; }();
       })",
    R"(`constexpr|inline constexpr|static constexpr` auto g@ = [](U x) { return $c; };
       template <class... F> struct S@ : F... { using F::operator()...; };
       template <class... F> S@(F...) -> S@<F...>;
       U f@(U x) { return S@{g@, [](int) { return $n; }, [=](auto) { return $e; }}($t(x)); })",
    R"(#define JOIN(a, b) a##b
       #define DEFINE(name, ...) U JOIN(name, @)(U x) { return __VA_ARGS__; }
       #define BOTH(a, ...) DEFINE(g, a) __VA_OPT__(DEFINE(h, __VA_ARGS__))
       BOTH($e, $e)
       #if $k > 2
       DEFINE(f, JOIN(g, @)(x) + $n)
       #else
       DEFINE(f, h@(x) - -$n)
       #endif
       #undef JOIN
       #undef DEFINE
       #undef BOTH)",
    R"(namespace a@ { U g@(long) { return $n; } U h@(U x) { return $e; } }
       namespace b@ { `using a@::g@, a@::h@;|using namespace a@;` }
       namespace a@ {
     ? U g@(int) { return $n; }
       }
       namespace c@ = `a@|b@`;
       U f@(U x) { `using namespace c@;|using c@::g@, c@::h@;` return g@(1) + h@(x); })",
    R"(U g@(U x, U y, U z = $n);
       U g@(U x, U y = `$n|sizeof(long)`, U z);
       U h@() { U x = $n; return $e; }
       struct S@ { U v = h@(); U get(U y = h@()) const { return v * y; } };
       template <U N = $n, class T = S@> U use@() { return T().get() + N; }
       U f@(U x) { return g@(x`|, 1|, 1, 2`) + use@<`|7`>(); }
       U g@(U x, U y, U z) { return y * z + $e; })",
    R"(struct S@ { U v;
         S@& operator+=(S@ b) { v += b.v * $n; return *this; }
         U operator[](U x) const { return v + $e; }
         `bool operator==(const S@&) const = default;|friend bool operator==(S@, S@) { return true; }`
       };
       S@ operator+(S@ a, S@ b) { return a += b; }
       template <class T> S@ operator*(T a, S@ b) { return {U(a) * b.v}; }
     ? S@ operator*(int, S@ b) { return {b.v + $n}; }
       template <class T> U g@(T a) { return (a + $t(3) * a)[$n] + (a != T{1}); }
       U f@(U x) { return g@(S@{$e}); })",
    R"(struct A@ { U v; A@(U x) : v($e) {} };
       struct B@ { U v; operator A@() const { return v + $n; } explicit operator bool() const { return v & 1; } };
       struct C@ { U v; template <class T> operator T() const { return T(v + sizeof(T)); } };
       namespace a@ { U operator-(A@ a, A@ b) { return a.v - 3 * b.v; } }
       `using a@::operator-;|using namespace a@;`
       U f@(U x) { $t y = C@{x}; return (`B@{x}|A@(x)` - `B@{U(y)}|A@(1)`) + (B@{x} ? $n : $n); })",
    R"(constexpr U g@(U x) { return $c; }
       struct S@ { U v[4]; constexpr S@() : v() { for (U i = 0; i < 4; ++i) v[i] = g@(i); } };
       `constexpr|inline constexpr|static constexpr` S@ made@;
       `constexpr|const` U table@[][2] = {{g@(1), $n}, {$n, made@.v[1]}};
       struct A@ { static constexpr U table[] = {$n, g@(2)}; static constexpr U one = $n; };
       U h@(const U& a) { return a; }
       U f@(U x) {
         `|static` constexpr U local[] = {$n, g@($n)};
         return made@.v[x % 4] + table@[x & 1][x >> 1 & 1] + local[x & 1] + h@(`A@::one|A@::table[x & 1]`);
       })",
    R"(enum `|class` E@ : U;
       constexpr U first@ = $n;
       enum { lone@ = $k };
       enum class C@ : unsigned char { a = $k, b, c = 100 };
       enum D@ { d@ = lone@, e@ };
       U operator+(C@ c, D@ d) { return U(c) * $n + U(d); }
     ? U operator*(D@, D@) { return first@; }
       U f@(U x) {
         using enum C@;
         switch (x % 3) { case 0: return a + e@; case 1: x = $e; [[fallthrough]]; default: return x + (b + d@) + U(d@ * e@); }
       })",
    R"(template <class T> concept Wide@ = sizeof(T) >= `2|4|8`;
       template <class T> concept Probed@ = Wide@<T> && requires(T t) { probe@(t); };
       struct S@ { long v; };
     ? void probe@(S@);
       U g@(auto, U x) { return $e; }
     ? U g@(Wide@ auto, U x) { return $e; }
     ? template <class T> requires Probed@<T> U g@(T, U x) { return x + $n; }
       U f@(U x) { return g@($t(x), x) + 3 * g@(S@{}, x); })",
    R"(template <class T> auto g@(T t, int) -> decltype(~t) { return ~t; }
       template <class T> U g@(T, long) { return $n; }
       struct S@ { U v; };
       struct D@ : S@ {};
     ? U operator~(`S@|const S@&` s) { return s.v * $n; }
       U f@(U x) { return g@(`S@{x}|D@{{x}}`, 0); })",
    R"(template <class D> struct B@ { U v; B@(U x) : v(x) {} U run() { return static_cast<D*>(this)->step(v); }
         U step(U x) { return $e; } struct Inner; template <class T> static U size(); };
       template <class D> struct B@<D>::Inner { U v = $n; };
       template <class D> template <class T> U B@<D>::size() { return sizeof(T) + Inner().v; }
       struct D@ : B@<D@> { using B@::B@;
     ? U step(U x) { return $e; }
       };
       U f@(U x) { return D@(x).run() + D@::size<$t>(); })",
    R"(template <U N> U g@(U x) { if constexpr (N == 0) return $e; else return g@<N - 1>(x * 3 + N); }
     ? template <> U g@<1>(U x) { return x + $n; }
       template <class... T> U h@(T... v) { return (U(sizeof...(T)) `+ ... +|^ ... ^` U(v)); }
       constexpr U depth@(U n) { return n == 0 ? 1 : 2 * depth@(n - 1); }
       U f@(U x) { return g@<depth@(`0|1|2`)>(x) + h@(x, $t(x), $n); })",
    R"(struct S@ { U& to; explicit S@(U& to) : to(to) {} ~S@(); S@(const S@& o) : to(o.to) { to += $n; } };
       S@::~S@() { U x = to; to = $e; }
       struct P@ { U a : 5; U b = $n; };
       U f@(U x) {
         { S@ guard(x); `S@ copy = guard;|` }
         struct Local { U get(U x) { return $e; } };
         auto [a, b] = P@{.a = x & 31};
         return a + b + Local().get(x);
       })",
    R"(namespace a@ {
       struct I@ { U at; U operator*() const { return at * $n; } };
       void operator++(I@& i) { ++i.at; }
       `bool operator==(I@ i, U n) { return i.at == n; }|bool operator!=(I@ i, U n) { return i.at < n; }`
       struct R@ { U n; };
       I@ begin(R@) { return {0}; }
       U end(R@ r) { return r.n; }
       }
       U g@(auto range) { U x = 1; for (U v : range) x = v + $c; return x; }
       U f@(U x) { return g@(a@::R@{1 + x % 4}); })",
    R"(template <class T> struct S@ { T v; friend U g@(S@ s) { return U(s.v) + $n; }
         template <class V> friend U h@(S@<V>); };
       template <class V> U h@(S@<V> s) { U x = U(s.v); return $e; }
       template <class T> S@(T) -> S@<`T|unsigned char`>;
       template <template <class> class W> U use@(U x) { return g@(W<U>{x}); }
       constexpr U operator""_u@(unsigned long long n) { return U(n) * $n; }
       U f@(U x) { return h@(S@{(unsigned char)x}) + use@<S@>(x) + 7_u@; })",
    R"(constexpr U a@ = $n, b@ = a@ + $n;
       typedef struct S@ { U v; } T@, *P@;
       `static|inline|extern "C++"|[[nodiscard]]` U g@(U), h@(U);
       auto g@(U x) -> U { return $e; }
       U h@(U x) { return x + b@; }
       U f@(U x) { `U h@(U);|` T@ t{x}; P@ p = &t; U a@ = `g@|h@`(p->v); return a@ + h@(1); })",
    R"(struct S@ { U a, b; U get(U x) const& { return a + $e; } U get(U x) && { return b * x; }
         static const U late; };
       `const|constexpr` U S@::late = $n;
       template <U S@::* M> U g@(S@ s) { return s.*M; }
       template <S@ V> U h@() { return V.a; }
       consteval U made@(U x) { return $c; }
       U f@(U x) { S@ s{x, $n}; return `s|S@(s)`.get(S@::late) + g@<&S@::`a|b`>(s) + h@<S@{made@($n), 0}>(); })",
});

}  // namespace testing_kjit
