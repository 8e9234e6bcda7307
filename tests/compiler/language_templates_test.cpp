// Templates, lambdas and constant evaluation.

#include "tests/compiler/language_case.hpp"

namespace testing_kjit {
namespace {

const std::vector<LanguageCase> templates_cases = {
    {"AStructMayBeATemplateArgument",
     R"(
       struct Cfg { int r; float w[2]; };
       template <Cfg C> float f(int i) { return C.r * C.w[i]; }
       template <int N> struct Str {
         char s[N];
         constexpr Str(const char (&a)[N]) {
           for (int i = 0; i < N; ++i) s[i] = a[i];
         }
       };
       template <Str S> int at(int i) { return S.s[i]; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = f<Cfg{2, {3, 4}}>(in[1]);
         out[1] = at<"abc">(in[2]);
       })",
     {8, 99}},
    {"AConstantMayTakeManySteps",
     R"(
       constexpr int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         constexpr int f = fib(24);
         out[0] = f;
       })",
     {46368}},
    {"ConstraintsChooseSpecialMembers",
     R"(
       template <class T> struct O {
         T v;
         O() = default;
         O(const O&) requires(sizeof(T) < 8) = default;
         O(const O& o) requires(sizeof(T) >= 8) : v(o.v + 1) {}
         ~O() requires(sizeof(T) < 8) = default;
         ~O() {}
       };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         O<int> a;
         a.v = 1;
         O<long> b;
         b.v = 1;
         auto c = a;
         auto d = b;
         out[0] = c.v + 10 * d.v;
       })",
     {21}},
    {"ArgumentsAreDeducedForAggregatesAndAliases",
     R"(
       template <class A, class B> struct P { A a; B b; };
       template <class T> using I = P<int, T>;
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         P p{1, 2.5};
         I q{1, 2.5f};
         out[0] = p.b * 2 + q.b * 2;
       })",
     {10}},
    {"DeductionGuidesApply",
     R"(
       template <class T> struct Box {
         T v;
         Box(T v) : v(v) {}
       };
       Box(float) -> Box<int>;
       template <class T> auto wrap(T t) { return Box(t); }
       template <class T> struct Agg { T v; };
       Agg(char) -> Agg<long>;
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = wrap(2.5f).v * 2;
         out[1] = sizeof(Agg{'a'});
       })",
     {4, 8}},
    {"ALambdaCapturesBindings",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         struct P { int a, b; };
         auto [a, b] = P{in[1], 2};
         out[0] = [&] { return a + b; }();
         out[1] = [=] { return a; }();
       })",
     {3, 1}},
    {"CapturesAreCopies",
     R"(
       template <class F> int twice(F f) {
         f();
         return f();
       }
       struct S {
         int v;
         auto by_copy() {
           return [*this]() mutable { return ++v; };
         }
       };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         int n = in[1];
         auto f = [n]() mutable { return ++n; };
         out[0] = twice(f);
         out[1] = f();
         S s{5};
         auto g = s.by_copy();
         g();
         out[2] = g();
         out[3] = s.v;
         int a[3] = {1, 2, in[3]};
         auto h = [a](int i) { return a[i]; };
         a[2] = 9;
         out[4] = h(in[2]);
         auto [x, y, z] = a;
         a[0] = 7;
         out[5] = x + z;
         int& r = n;
         auto c = [=] { return r; };
         n = 50;
         out[6] = c();
       })",
     {3, 2, 7, 5, 3, 10, 1}},
    {"ALambdaFillsAConstantTable",
     R"(
       #include <array>
       constexpr auto table = [] {
         std::array<unsigned, 256> t{};
         for (unsigned i = 0; i < 256; ++i) {
           unsigned c = i;
           for (int j = 0; j < 8; ++j) c = c & 1 ? 0x12345679u ^ c >> 1 : c >> 1;
           t[i] = c;
         }
         return t;
       }();
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = table[in[9]];
       })",
     {335729262}},
    {"LambdasMayBeTypesArgumentsAndBases",
     R"(
       #include <type_traits>
       using F = decltype([](int a) { return a + 1; });
       template <auto L> int ap(int v) { return L(v); }
       template <class... T> struct Ov : T... { using T::operator()...; };
       template <class... A> auto bind(A... a) {
         return [... a = a] { return (a + ...); };
       }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = F{}(in[1]);
         out[1] = ap<[](int v) { return v * 2; }>(in[2]);
         Ov o{[](int) { return 1; }, [](float) { return 2; }};
         out[2] = o(1.f);
         out[3] = bind(1, in[2])();
         out[4] = []<int N>(std::integral_constant<int, N>) {
           return N;
         }(std::integral_constant<int, 4>());
       })",
     {2, 4, 2, 3, 4}},
    {"ATemplateMayHaveALocalClass",
     R"(
       template <class T> T f(T x) {
         struct L {
           T v;
           T twice() const { return 2 * v; }
           static int one() { return 1; }
         };
         return L{x}.twice() + L::one();
       }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = f(in[2]);
       })",
     {5}},
    {"ADiscardedBranchIsNotInstantiated",
     R"(
       template <class T> int f() {
         if constexpr (sizeof(T) == 4)
           return 1;
         else
           static_assert(sizeof(T) == 0, "no");
       }
       static_assert(sizeof(int) == 4);
       ;
       namespace e {}
       namespace a::inline b { constexpr int v = 1; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = f<int>() + a::v;
       })",
     {2}},
    {"SpecialisationsAreChosen",
     R"(
       template <class T> struct Reg { static constexpr int id = 0; };
       struct Foo;
       template <> struct Reg<Foo> { static constexpr int id = 1; };
       template <class T> requires(sizeof(T) == 4) struct Reg<T*> {
         static constexpr int id = 2;
       };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = Reg<Foo>::id;
         out[1] = Reg<int*>::id;
         out[2] = Reg<long*>::id;
       })",
     {1, 2}},
    {"AViewOfAnyRankDeclaresEveryCall",
     R"(
       template <class V> long at(V v) {
         if constexpr (requires { v(0, 0); })
           return 2;
         else
           return 1;
       }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = at(in);
       })",
     {2}},
    {"AConstantCallIsNoRecursion",
     R"(
       constexpr int log2i(int n) { return n < 2 ? 0 : 1 + log2i(n / 2); }
       [[kjit::kernel]] void k(kjit::View<const int>, kjit::View<long> out) {
         out[0] = log2i(256);
       })",
     {8}},
};

LANGUAGE_CASES(Templates, templates_cases);

}  // namespace
}  // namespace testing_kjit
