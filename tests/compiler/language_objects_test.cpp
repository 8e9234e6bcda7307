// The values, layouts and lifetimes of objects.

#include "tests/compiler/language_case.hpp"

namespace testing_kjit {
namespace {

const std::vector<LanguageCase> objects_cases = {
    {"AnonymousMembersOverlap",
     R"(
       struct V {
         union { struct { float x, y; }; float v[2]; };
         V(float a, float b) : x(a), y(b) {}
       };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         V v(in[1], 2);
         out[0] = v.v[in[1]];
       })",
     {2}},
    {"AReturnedStructMayBePartlyConstant",
     R"(
       struct Pair { long a, b; };
       Pair with(Pair x, long b) { x.b = b; return x; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         Pair x{3, 0};
         if (in[1]) x = with(x, in[4]);
         out[0] = x.a + x.b;
       })",
     {7}},
    {"DesignatedInitialisersKeepDefaults",
     R"(
       struct P { int a = 1; struct { int x, y; } q; int c = 3; };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         P p{.q = {.y = in[2]}};
         out[0] = p.a + p.q.y + p.c;
         for (int s = in[2]; int v : {1, 2}) out[1] += s * v;
       })",
     {6, 6}},
    {"DestructorsRunInReverseOrder",
     R"(
       struct T {
         long* log;
         int d;
         ~T() { *log = *log * 10 + d; }
       };
       int use(const T&) { return 0; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         long log = in[0];
         {
           T a{&log, 1};
           T b[2] = {{&log, 2}, {&log, 3}};
           const T& r = T{&log, 4};
           use(T{&log, 5});
           for (int i = 0; i < 3; ++i) {
             T c{&log, 6};
             if (i == in[1]) break;
           }
           in[0] ? use(T{&log, 7}) : use(T{&log, 8});
         }
         out[0] = log;
       })",
     {56684321}},
    {"AssigningAnEmptyBaseWritesNothing",
     R"(
       struct Tag {};
       struct S : Tag { int v; };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         S s[2];
         s[0].v = in[5];
         s[1].v = in[6];
         static_cast<Tag&>(s[in[0]]) = s[in[1]];
         out[0] = s[0].v;
       })",
     {5}},
    {"ABitFieldOfAPlainEnumIsUnsigned",
     R"(
       enum Dir { north, east, south, west };
       struct Cell { Dir d : 2; unsigned rest : 6; };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         Cell c{Dir(in[3]), 1};
         out[0] = c.d;
         out[1] = c.d == west;
       })",
     {3, 1}},
    {"ABitFieldHasTheSignOfItsType",
     R"(
       enum class E : unsigned char { a, b, c, d };
       enum F : int { n = -1, p = 1 };
       enum G { g0, g255 = 255 };
       struct S {
         E e : 2;
         F f : 2;
         G g : 8;
         char ch : 3;
         wchar_t w : 5;
       };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         S s{E(in[3]), F(-in[1]), G(in[1] * 255), char(-in[2]), wchar_t(-in[3])};
         out[0] = int(s.e);
         out[1] = s.f;
         out[2] = s.g;
         out[3] = s.ch;
         out[4] = s.w;
       })",
     {3, -1, 255, -2, -3}},
    {"BitFieldsWrapAndPromote",
     R"(
       struct B {
         int a : 3;
         char c : 4;
         long l : 35;
         short s : 9;
         bool f : 1;
         unsigned long u : 40;
         unsigned w : 31;
         unsigned v : 32;
         unsigned long n : 20;
       };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         B b{};
         b.a = in[7];
         b.c = in[15];
         b.l = -in[5];
         b.s = -in[9];
         b.f = in[2];
         b.u = in[1];
         b.w = in[0];
         b.v = in[0];
         b.n = in[0];
         out[0] = b.a;
         out[1] = b.c;
         out[2] = b.l;
         out[3] = b.s;
         out[4] = b.f;
         out[5] = (b.u - 2) >> 30;
         out[6] = b.w - 1;
         out[7] = b.v - 1;
         out[8] = sizeof(B);
         out[9] = (b.n - 1) / 2;
         out[10] = b.u << 45;
         out[11] = sizeof(b.n + 0);
         out[12] = (b.a = in[12]);
         out[13] = ++b.a;
       })",
     {-1, -1, -5, -9, 1, 17179869183, -1, 4294967295, 32, 0, 35184372088832, 4, -4, -3}},
    {"FloatsAndIntegersConvert",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         float f = in[1] * 3e9f;
         out[0] = unsigned(f);
         out[1] = (unsigned long)(in[1] * 1.5e19);
         out[2] = int(-in[1] * 2.7f);
         out[3] = (unsigned char)(in[1] * 200.9f);
         out[4] = float(in[1] * 0xffffff7fffffffful) == 0x1p60f;
         out[5] = bool(in[1] * 0.1f);
         out[6] = unsigned(-0.5f * in[1]);
         out[7] = (long)float(in[1] * 16777217);
         out[8] = (short)(-in[1] * 300.5);
       })",
     {3000000000, -3446744073709551616, -2, 200, 0, 1, 0, 16777216, -300}},
    {"ShiftsAndDivisionsKeepTheirSigns",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         int m = -in[7];
         out[0] = m >> 1;
         out[1] = m << 3;
         out[2] = in[1] << 31;
         out[3] = (unsigned char)(in[1] * 200) << 20;
         out[4] = m / 2;
         out[5] = m % 4;
         out[6] = long(m) >> in[40];
         out[7] = 1ul << in[63];
         out[8] = (short)(in[1] * 40000);
         out[9] = m / 2u;
       })",
     {-4, -56, -2147483648, 209715200, -3, -3, -1, INT64_MIN, -25536, 2147483644}},
    {"ModuleVariablesStartWithTheirValues",
     R"(
       struct P { char c; double d; int b : 4; short s[3]; };
       union U { char c; int i; };
       [[kjit::global]] P p[3] = {{1, -2.5, -3, {4}}, {.s = {0, 0, 7}}};
       [[kjit::global]] bool flag = true;
       [[kjit::global]] char text[6] = "ab";
       [[kjit::global]] kjit::half h = 1.5f;
       [[kjit::global]] U u{.i = -2};
       [[kjit::global]] std::complex<float> z{1, 2};
       struct F { int v = 5; };
       [[kjit::global]] F filled[4];
       [[kjit::global]] kjit::mat3 m = kjit::mat3::identity();
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = p[0].c;
         out[1] = p[0].d * 2;
         out[2] = p[0].b;
         out[3] = p[1].s[2];
         out[4] = flag;
         out[5] = text[1];
         out[6] = h * 2;
         out[7] = u.i;
         out[8] = z.imag();
         out[9] = filled[3].v;
         out[10] = m(2, 2);
       })",
     {1, -5, -3, 7, 1, 98, 3, -2, 2, 5, 1}},
    {"AModuleVariableMayBeNamedAnywhere",
     R"(
       [[kjit::global]] int g = 4;
       struct R { int v = g; };
       int dflt(int a = g) { return a; }
       template <class T> T viat() { return g; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         g = in[6];
         R r;
         out[0] = r.v;
         out[1] = dflt();
         out[2] = viat<long>();
         out[3] = [] { return g; }();
         out[4] = sizeof g;
         decltype(g) c = g;
         ++c;
         out[5] = g;
       })",
     {6, 6, 6, 6, 4, 6}},
    {"AModuleVariableMayBeAStruct",
     R"(
       struct Stats {
         int n;
         void hit() { kjit::atomic_add(n, 1); }
       };
       [[kjit::global]] Stats stats;
       namespace cfg { [[kjit::global]] std::array<float, 2> w = {1, 2}; }
       [[kjit::global]] int a = 1, b = 2;
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         stats.n = 0;
         stats.hit();
         out[0] = stats.n;
         for (float v : cfg::w) out[1] += v;
         using cfg::w;
         out[2] = w[1] + ::a + b;
         auto& [n] = stats;
         out[3] = n;
       })",
     {1, 3, 5, 1}},
    {"AHalfMayBeChosenAndNegated",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         kjit::half h = in[2];
         kjit::half g = in[0] ? h : kjit::half(0);
         out[0] = -g + (h > 1);
       })",
     {1}},
    {"MemberPointersMayBeChosenAtRunTime",
     R"(
       struct P { int x, y, z; };
       constexpr int P::* axis[] = {&P::x, &P::y, &P::z};
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         P p{4, 5, 6};
         out[0] = p.*axis[in[0]];
         out[1] = p.*axis[in[2]];
         int P::* none = nullptr;
         out[2] = none == axis[in[0]];
         out[3] = sizeof none;
       })",
     {4, 6, 0, 8}},
    {"AMemberPointerIsAnOffset",
     R"(
       struct P { int x, y; };
       struct Pick { int P::* m; };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         P p{4, 5};
         Pick q{in[1] ? &P::y : &P::x};
         out[0] = __builtin_bit_cast(long, q);
       })",
     {4}},
    {"BracesEvaluateFromLeftToRight",
     R"(
       struct P {
         int a, b, c;
         P(int a, int b, int c) : a(a), b(b), c(c) {}
       };
       struct Q { int a, b; };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         int n = in[1];
         P p{n++, n++, n++};
         out[0] = p.a * 100 + p.b * 10 + p.c;
         Q q{n++, n};
         out[1] = q.a * 10 + q.b;
         Q r(n++, n++);
         out[2] = r.a * 10 + r.b;
         n = in[1];
         P s{n, ++n, n};
         out[3] = s.a * 100 + s.b * 10 + s.c;
       })",
     {123, 45, 56, 122}},
    {"OperandsAreEvaluatedInTheStandardsOrder",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         int x = in[1];
         auto bump = [&] {
           x += 10;
           return 1;
         };
         x += bump();
         out[0] = x;
         float f = in[1];
         auto g = [&] {
           f = 100;
           return 1.f;
         };
         f *= g();
         out[1] = f;
         long a[2] = {1, 2}, b[2] = {3, 4};
         long* p = a;
         out[2] = p[(p = b, 1)];
         int s = in[1];
         out[3] = s << (s = 3);
       })",
     {12, 100, 2, 8}},
    {"PairsConvertOnAssignment",
     R"(
       #include <utility>
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         std::pair<long, float> p;
         p = std::pair{in[1], 2};
         p = {3, 4};
         auto [a, b] = p;
         out[0] = a + b;
         std::pair<kjit::vec2, int> q{{1, 2}, 3};
         out[1] = q.first.y;
       })",
     {7, 2}},
    {"BitsMayBeReadAsAnotherType",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         float f = in[1];
         out[0] = *reinterpret_cast<int*>(&f);
         union { double d; unsigned w[2]; } u;
         u.d = in[2];
         out[1] = u.w[1];
       })",
     {1065353216, 1073741824}},
    {"EachConstantHasOneAddressOfItsOwn",
     R"(
       constexpr int table[3] = {1, 2, 3};
       template <class T> struct Id { static constexpr char tag = 0; };
       constexpr int one = 1;
       const int* p1() { return &one; }
       const int* p2() { return &one; }
       template <class T> constexpr int vt = 0;
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = &Id<int>::tag == &Id<long>::tag;
         out[1] = p1() == p2();
         const void* a[2] = {&Id<int>::tag, &Id<long>::tag};
         out[2] = a[in[0]] == a[in[1]];
         const void* b[2] = {&vt<int>, &vt<long>};
         out[3] = b[in[0]] == b[in[1]];
       })",
     {0, 1}},
    {"ALocalMayBeVolatile",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         volatile float a = in[1];
         a = a + 1;
         out[0] = a;
       })",
     {2}},
    {"ThePaddingOfAPlainBaseIsNotReused",
     R"(
       struct Base {
         Base& operator=(const Base&) = default;
         double mass;
         int id;
       };
       struct Derived : Base { int x, y; };
       [[kjit::kernel]] void k(kjit::View<const int>, kjit::View<long> out) {
         Derived d{};
         out[0] = (char*)&d.x - (char*)&d;
       })",
     {16}},
    {"AModuleArrayHasAConstantSize",
     R"(
       #include <array>
       [[kjit::global]] float w[3];
       [[kjit::kernel]] void k(kjit::View<const int>, kjit::View<long> out) {
         float t[std::size(w)] = {};
         out[0] = sizeof t;
       })",
     {12}},
    {"AModuleVariableIsLaidOutAsKernelsReadIt",
     R"(
       struct Body {
         Body() = default;
         double mass;
         int id;
       };
       struct Particle : Body { int x, y; };
       constexpr Particle first() {
         Particle p{};
         p.x = 1;
         p.y = 2;
         return p;
       }
       [[kjit::global]] Particle p = first();
       [[kjit::kernel]] void k(kjit::View<const int>, kjit::View<long> out) {
         out[0] = p.x;
         out[1] = p.y;
       })",
     {1, 2}},
};

LANGUAGE_CASES(Objects, objects_cases);

}  // namespace
}  // namespace testing_kjit
