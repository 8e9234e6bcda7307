// Which declaration a name means.

#include "tests/compiler/language_case.hpp"

namespace testing_kjit {
namespace {

const std::vector<LanguageCase> lookup_cases = {
    {"ArgumentDependentLookupFindsLaterDeclarations",
     R"(
       namespace a { struct X {}; }
       template <class T> int tag(T) { return 0; }
       template <class T> int call(T t) { return tag(t); }
       namespace a {
       int tag(X) { return 1; }
       namespace in {
       struct Y {};
       int tag(Y) { return 2; }
       }
       inline namespace v2 { struct Z {}; }
       int tag(Z) { return 3; }
       }
       namespace impl {
       struct W;
       int tag(const struct W&);
       }
       namespace b { struct V {}; }
       namespace c { int tag(b::V) { return 4; } }
       namespace b { using c::tag; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = call(a::X{});
         out[1] = call(a::in::Y{});
         out[2] = call(a::Z{});
         out[3] = call(b::V{});
         out[4] = tag(b::V{});
       })",
     {1, 2, 3, 4, 4}},
    {"ADependentBaseIsNotSearched",
     R"(
       constexpr int scale = 1;
       int get() { return 1; }
       template <class T> struct B {
         static constexpr int scale = 2;
         int get() { return 2; }
       };
       template <class T> struct D : B<T> {
         int a() { return scale; }
         int b() { return get(); }
       };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         D<int> d;
         out[0] = d.a();
         out[1] = d.b();
       })",
     {1, 1}},
    {"AFriendMayBeDefinedInAnotherClass",
     R"(
       struct A {};
       int probe(A);
       struct Owner { friend int probe(A) { return 3; } };
       namespace n {
       struct B {};
       template <class T> int pick(T) { return 0; }
       struct O2 { friend int pick(B) { return 4; } };
       int pick(B);
       }
       template <class T> int via(T t) { return pick(t); }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = probe(A{});
         out[1] = via(n::B{});
       })",
     {3, 4}},
    {"AnInstantiationDefinesAFriend",
     R"(
       template <int N> struct Key { friend constexpr int value(Key); };
       template <int N, int V> struct Set {
         friend constexpr int value(Key<N>) { return V; }
       };
       template struct Set<1, 42>;
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = value(Key<1>{});
       })",
     {42}},
    {"FriendTemplatesSeePrivateMembers",
     R"(
       template <class T> struct V;
       template <class T> T sum(V<T>);
       template <class T> struct V {
         V(T a) : v(a) {}
         friend T sum<>(V<T>);
         template <class U> friend U get(V<U>);
        private:
         T v;
       };
       template <class T> T sum(V<T> a) { return a.v; }
       template <class U> U get(V<U> a) { return a.v; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = sum(V(in[2])) + get(V(3));
       })",
     {5}},
    {"AFunctionMayBeDefinedAfterTheKernel",
     R"(
       int later(int);
       template <class T> int t(T);
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         int later(int);
         out[0] = later(1) + t(2);
       }
       int later(int a) { return a; }
       template <class T> int t(T a) { return a; })",
     {3}},
    {"GlobalNamesMayBeQualified",
     R"(
       struct B { int v; };
       B operator+(B a, B b) { return {a.v + b.v}; }
       template <class T> struct Box { Box(T) {} };
       template <> struct std::numeric_limits<B> { static constexpr int digits = 3; };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = ::operator+(B{1}, B{2}).v + std::numeric_limits<::B>::digits;
         ::Box b(1);
       })",
     {6}},
    {"ComparisonsMayBeReversed",
     R"(
       struct A {
         int v;
         operator int() const { return v; }
       };
       struct B { int v; };
       template <class T> bool operator==(const A& a, const T& b) { return true; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = A{1} == B{2};
         out[1] = B{2} != A{1};
         out[2] = 3 == A{1};
       })",
     {1, 0, 1}},
    {"VariablesMayHaveTheNamesOfMathsFunctions",
     R"(
       constexpr float gamma_ = 1;
       struct half2 { float a; };
       namespace my { constexpr float y1 = 1, exp = 2; }
       enum class Op { exp, log, abs };
       int remainder_of(int);
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         float round = 1, pow = 2;
         out[0] = round + pow + my::exp + int(Op::log);
       })",
     {6}},
    {"TheMostSpecialisedOverloadWins",
     R"(
       template <class T> int f(T) { return 1; }
       template <class T> int f(T*) { return 2; }
       template <class... T> int f(T*...) { return 3; }
       template <class T> int g(T&) { return 1; }
       template <class T> int g(T&&) { return 2; }
       template <class T> int g(const T&) { return 3; }
       template <class T> concept A = sizeof(T) > 1;
       template <class T> concept B = A<T> && sizeof(T) > 2;
       template <A T> int h(T) { return 1; }
       template <B T> int h(T) { return 2; }
       int h(auto) { return 0; }
       struct S {
         int m() & { return 1; }
         int m() && { return 2; }
         int m() const& { return 3; }
       };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         int x = 0;
         const int c = 0;
         out[0] = f(&x);
         out[1] = g(x);
         out[2] = g(1);
         out[3] = g(c);
         out[4] = h('a');
         out[5] = h(short());
         out[6] = h(1);
         S s;
         out[7] = s.m();
         out[8] = S().m();
         out[9] = (in[1] ? s : S()).m();
       })",
     {2, 1, 2, 3, 0, 1, 2, 1, 2, 2}},
    {"RangeForFindsBeginAndEnd",
     R"(
       namespace r {
       struct R { int a[3]; };
       const int* begin(const R& r) { return r.a; }
       const int* end(const R& r) { return r.a + 2; }
       }
       template <class T> int sum(T t) {
         int s = 0;
         for (int x : t) s += x;
         return s;
       }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = sum(r::R{{1, 2, 4}});
         for (int x : {5, 6}) out[1] += x;
       })",
     {3, 11}},
    {"TheSourceMayDefineCudasNames",
     R"(
       struct float3 { float x, y, z; };
       struct uint2 { unsigned x, y; };
       struct uint4 { unsigned char x, y, z, w; };
       float3 make_float3(float a, float b, float c) { return {c, b, a}; }
       int min(int a, int b) { return 77; }
       int atomicAdd(int*, int) { return 5; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = make_float3(1, 2, 3).x;
         out[1] = min(1, 2);
         int z = 0;
         out[2] = atomicAdd(&z, 1);
       })",
     {3, 77, 5}},
    {"TheSourceMayDefineTheCLibrarysNames",
     R"(
       namespace my {
       float sin(float) { return 5; }
       void* memcpy(void* d, const void*, unsigned long) { return d; }
       }
       extern "C" int twice(int a) { return 2 * a; }
       struct Big { long a[40]; };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         Big b{}, c;
         b.a[in[3]] = 4;
         c = b;
         out[0] = my::sin(1);
         out[1] = c.a[in[3]];
         out[2] = twice(2);
         my::memcpy(&b, &c, 1);
       })",
     {5, 4, 4}},
    {"UsingKjitDoesNotClashWithStandardHeaders",
     R"(
       #include <type_traits>
       #include <bit>
       using namespace kjit;
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = extent() + popcount(3u);
       })",
     {3}},
    {"ConversionOperatorsApply",
     R"(
       struct Any { template <class T> operator T() const { return T(3); } };
       struct R {
         int v;
         operator int&() { return v; }
       };
       struct Ptr {
         R r;
         R* operator->() { return &r; }
       };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         int a = Any();
         R r{1};
         int& b = r;
         b = 4;
         Ptr p{{5}};
         out[0] = a + r.v + p->v;
       })",
     {12}},
    {"AReturnMovesWhereItMay",
     R"(
       struct M {
         int how;
         M() : how(0) {}
         M(const M&) : how(1) {}
         M(M&&) : how(2) {}
       };
       struct W {
         int how;
         W(const M&) : how(1) {}
         W(M&&) : how(2) {}
       };
       M a(M&& m) { return m; }
       W b(M m) { return m; }
       M c(M m, bool t) { return t ? m : M(); }
       M d(M m) { return (m); }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = a(M()).how;
         out[1] = b(M()).how;
         out[2] = c(M(), in[1]).how;
         out[3] = d(M()).how;
       })",
     {2, 2, 1, 2}},
    {"CudasNamesAreNotDeclared",
     R"(
       template <class T> constexpr bool has_max = requires(T a) { max(a, a); };
       namespace geo {
       enum Level { low, high };
       long min(long a, long b) { return 100 + a + b; }
       }
       [[kjit::kernel]] void k(kjit::View<const int>, kjit::View<long> out) {
         out[0] = has_max<float>;
         out[1] = min(geo::low, geo::high);
       })",
     {0, 101}},
    {"AnUnusedDeclarationStillHides",
     R"(
       namespace lib {
       struct Id {};
       template <class T> int hash(T) { return 1; }
       }
       int hash(lib::Id) { return 2; }
       namespace app {
       int hash(const char*) { return 3; }
       int run() { return hash(lib::Id{}); }
       }
       [[kjit::kernel]] void k(kjit::View<const int>, kjit::View<long> out) {
         out[0] = app::run();
         out[1] = hash(lib::Id{});
       })",
     {1, 2}},
    {"AnUnusedOperatorStillSatisfiesARequirement",
     R"(
       struct Feet { float v; };
       struct Metres {
         float v;
         Metres(Feet f) : v(f.v * 0.3f) {}
       };
       bool operator<(Metres a, Metres b) { return a.v < b.v; }
       template <class T> constexpr bool is_ordered = requires(T a) { a < a; };
       [[kjit::kernel]] void k(kjit::View<const int>, kjit::View<long> out) {
         out[0] = is_ordered<Feet>;
       })",
     {1}},
    {"ARewrittenComparisonConvertsItsOperands",
     R"(
       struct Feet { float v; };
       struct Metres {
         float v;
         Metres(Feet f) : v(f.v * 0.3f) {}
       };
       bool operator==(Metres a, Metres b) { return a.v == b.v; }
       [[kjit::kernel]] void k(kjit::View<const int>, kjit::View<long> out) {
         out[0] = Feet{3} != Feet{2};
       })",
     {1}},
    {"NotEqualIsRewrittenBeforeAnyConversion",
     R"(
       struct Id {
         int v;
         operator bool() const { return v != 0; }
         bool operator==(int o) const { return v == o; }
       };
       [[kjit::kernel]] void k(kjit::View<const int>, kjit::View<long> out) {
         Id id{3};
         out[0] = id == 3;
         out[1] = id != 3;
       })",
     {1, 0}},
};

LANGUAGE_CASES(Lookup, lookup_cases);

}  // namespace
}  // namespace testing_kjit
