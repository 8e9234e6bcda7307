// Tokens, literals, pragmas and the rarer forms of declarations.

#include "tests/compiler/language_case.hpp"

namespace testing_kjit {
namespace {

const std::vector<LanguageCase> syntax_cases = {
    {"HintsChangeNothing",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         if (__builtin_expect(in[1], 1)) out[0] = 1;
         const int* __restrict p = &in[2];
         out[1] = *p;
       })",
     {1, 2}},
    {"DigraphsAndAlternativeTokensWork",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out<:0:> = not in[0] and in[1];
         if (in[2] bitand 2) <% out[1] = compl in[3]; %>
         out[2] = 1'000;
       })",
     {1, -4, 1000}},
    {"TokensFromMacrosStayApart",
     R"(
       #define NEG -
       #define ID(x) x
       #define EMPTY
       #define CAT(a, b) a##b
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         int a = in[5], b = in[2];
         out[0] = a-NEG b;
         out[1] = a+ID(+)b;
         out[2] = a-EMPTY-b;
         out[3] = ID(a)ID(-)ID(-)b;
         int* p = &b;
         out[4] = a/ID(*)p;
         out[5] = CAT(1, 0)+CAT(0x, e)+1;
         out[6] = a/**/-/**/-b;
         out[7] = ID(0xe)+1;
       })",
     {7, 7, 7, 7, 2, 25, 7, 15}},
    {"CasesMayHaveAttributes",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         for (int i = 0; i < 3; ++i) {
           if (i == in[1]) continue;
           out[0] += i;
         }
         switch (in[1]) {
           case 1:
             [[fallthrough]];
           [[likely]] case 2:
             out[1] = 1;
         }
       })",
     {2, 1}},
    {"ALiteralMayHoldSeveralCharacters",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = 'RIFF';
         out[1] = 'ab';
       })",
     {1380533830, 24930}},
    {"VectorisationPragmasChangeNothing",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         long s = 0;
       #pragma omp simd reduction(+ : s)
         for (int i = 0; i < 4; ++i) s += in[i];
       #pragma GCC ivdep
         for (int i = 0; i < 4; ++i) s += in[i];
       #pragma clang loop vectorize_width(4)
         for (int i = 0; i < 4; ++i) s += in[i];
         out[0] = s;
       })",
     {18}},
    {"UnrollPragmasChangeNothing",
     R"(
       template <int N> int f(kjit::View<const int> in) {
         int s = 0;
       #pragma unroll N
         for (int i = 0; i < in[7]; ++i) s += i;
         if (s)
           _Pragma("unroll 2") for (int i = 0; i < 3; ++i) s += 2;
         else
           s = 1;
       #pragma GCC unroll 4
         while (s % 7) ++s;
       #pragma nounroll
         do ++s;
         while (s % 3);
         return s;
       }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = f<3>(in);
       })",
     {30}},
    {"ARawStringKeepsEveryByte",
     R"kj(
       constexpr char s[] = R"(a\
b ??/ // c
#define X
	d)";
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = sizeof s;
         for (int i = 0; i < int(sizeof s); ++i) out[1 + i] = s[in[i]];
       })kj",
     {27, 97, 92,  10,  98,  32,  63,  63,  47, 32, 47, 47, 32, 99,
      10, 35, 100, 101, 102, 105, 110, 101, 32, 88, 10, 9,  100}},
    {"ADeclarationMayDefineATypeAndAVariable",
     R"(
       struct P { int a; } constexpr p{2};
       constexpr struct Q {
         int a;
         int f() const { return a; }
       } q[2] = {{1}, {2}};
       static const struct { int z; } r = {3};
       enum { e1 = 4 } constexpr e = e1;
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = p.a + q[in[1]].f() + r.z + e;
       })",
     {11}},
    {"DeclarationsInTheStyleOfCWork",
     R"(
       typedef struct { float x, y; } vec;
       typedef struct node { int v; struct node* next; } node;
       static inline vec add(vec a, vec b) {
         vec r = {a.x + b.x, a.y + b.y};
         return r;
       }
       extern "C" {
       static int cfun(void) { return 1; }
       extern const int tab[2];
       const int tab[2] = {1, 2};
       }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = add({1, 2}, {3, 4}).y + cfun() + tab[in[1]];
       })",
     {9}},
    {"LiteralOperatorsApply",
     R"(
       constexpr float operator""_n(unsigned long long v) { return v * 2; }
       template <char... C> constexpr int operator""_c() { return sizeof...(C); }
       namespace lit {
       constexpr long operator""_s(const char*, std::size_t n) { return n; }
       }
       using lit::operator""_s;
       template <class T> T f() { return 3_n + 1234_c + "abc"_s; }
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         out[0] = f<int>();
       })",
     {13}},
    {"NamesMayBeUnicode",
     R"(
       constexpr double π = 3;
       struct Größe { int ä; };
       [[kjit::kernel]] void k(kjit::View<const int> in, kjit::View<long> out) {
         double α = in[2];
         out[0] = π * α + Größe{1}.ä;
       })",
     {7}},
    {"UnicodeLiteralsAreEncoded",
     R"(
       [[kjit::kernel]] void k(kjit::View<const int>, kjit::View<long> out) {
         out[0] = sizeof(u8"é");
         out[1] = U"€"[0];
         out[2] = sizeof("\u00e9");
         out[3] = sizeof(u"€");
       })",
     {3, 8364, 3, 4}},
    {"LimitMacrosWorkInThePreprocessor",
     R"(
       #include <climits>
       #include <cstdint>
       [[kjit::kernel]] void k(kjit::View<const int>, kjit::View<long> out) {
       #if UINTPTR_MAX > 0xffffffff
         out[0] = 64;
       #else
         out[0] = 32;
       #endif
       #if CHAR_MIN < 0
         out[1] = 1;
       #endif
       })",
     {64, 1}},
};

LANGUAGE_CASES(Syntax, syntax_cases);

}  // namespace
}  // namespace testing_kjit
