// A program means on every device what it means in C++. The tables are in language_*_test.cpp.

#include <numeric>

#include "tests/compiler/language_case.hpp"

namespace testing_kjit {
namespace {

TEST_P(LanguageTable, Holds) {
  const auto& each = std::get<LanguageCase>(GetParam());
  std::vector<int> in(64);
  std::iota(in.begin(), in.end(), 0);
  const kjit::Array<std::int64_t> out = kjit::zeros<std::int64_t>(in.size());
  general_module(each.source).kernel("k").launch(1, kjit::from_vector(in), out);
  std::vector<std::int64_t> expected = each.expected;
  expected.resize(in.size());
  EXPECT_EQ(out.to_vector(), expected);
}

ON_EVERY_BACK_END(Language);

TEST_P(Language, ACommentBringsInNoOverload) {
  EXPECT_EQ(result_of<double>(general_module(R"(
    #include <cmath>
    using namespace std;
    float min(float a, float b) { return a < b ? a : b; }
    [[kjit::kernel]] void k(kjit::View<double> out) { out[0] = min(0.1, 0.2); }
    // A simple algorithm.
    )")),
            double{0.1F});
}

TEST_P(Language, AStaticConstantThatAConstructorFillsHasItsValues) {
  const kjit::Module module = general_module(R"(
    struct Squares {
      int at[4];
      constexpr Squares() : at() { for (int i = 0; i < 4; ++i) at[i] = i * i; }
    };
    [[kjit::kernel]] void k(kjit::View<int> out) {
      static constexpr Squares table;
      out[kjit::tid()] = table.at[kjit::tid()];
    })");
  EXPECT_THAT(written_by<int>(module, 4), ElementsAre(0, 1, 4, 9));
}

TEST_P(Language, AnArrayMayHoldPointersToSharedMemory) {
  const kjit::Module module = general_module(R"(
    [[kjit::kernel, kjit::block(4)]] void k(kjit::View<int> y) {
      [[kjit::shared]] int a[4], b[4];
      int* buffers[2] = {a, b};
      buffers[kjit::block_id() % 2][kjit::local_id()] = kjit::tid();
      kjit::barrier();
      y[kjit::tid()] = (kjit::block_id() == 0 ? a : b)[3 - kjit::local_id()];
    })");
  EXPECT_THAT(written_by<int>(module, 8), ElementsAre(3, 2, 1, 0, 7, 6, 5, 4));
}

TEST_P(Language, APointerStepsByTheAlignedSize) {
  struct alignas(16) Point {
    float x, y, z;
  };
  const kjit::Module module = general_module(R"(
    struct [[gnu::aligned(16)]] P { float x, y, z; };
    [[kjit::kernel]] void k(const P* p, kjit::View<int> out) {
      out[kjit::tid()] = (const char*)&p[kjit::tid()] - (const char*)p;
    })");
  const kjit::Array<int> out = kjit::zeros<int>(2);
  module.kernel("k").launch(2, kjit::zeros<Point>(2), out);
  EXPECT_THAT(out.to_vector(), ElementsAre(0, 16));
}

TEST_P(Language, APragmaKeepsMultipliesAndAddsApart) {
  const kjit::Module module = general_module(R"(
    [[kjit::kernel]] void k(double a, kjit::View<double> out) {
    #pragma STDC FP_CONTRACT OFF
      const double b = a + out[0];
      out[0] = a * a - b * b;
    })");
  const kjit::Array<double> out = kjit::zeros<double>(1);
  module.kernel("k").launch(1, 0.1, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(0.0));
  EXPECT_EQ(count_in_ptx(module, "fma."), 0);
}

TEST_P(Language, ComplexResultsNearTheLimitsAreFinite) {
  const kjit::Module module = general_module(R"(
    [[kjit::kernel]] void k(kjit::View<float> out) {
      using C = std::complex<float>;
      const float results[] = {
          (C(2e38f, 2e38f) / C(2, 2)).real(), (C(3e38f, 3e38f) / C(2e38f, 2e38f)).real(),
          std::pow(C(1e20f, 0), -2).imag(), std::log(C(3e38f, 3e38f)).real(),
          std::log(C(1, 1e-4f)).real()};
      out[kjit::tid()] = results[kjit::tid()];
    })");
  EXPECT_THAT(written_by<float>(module, 5),
              ElementsAre(testing::FloatEq(1e38F), testing::FloatEq(1.5F), 0.0F,
                          testing::FloatNear(88.9434F, 1e-3F), testing::FloatNear(5e-9F, 1e-12F)));
}

constexpr const char* disputed_layout = R"(
  struct Body { Body() = default; double mass; int id; };
  struct Particle : Body { int x, y; };
  [[kjit::kernel]] void k(kjit::View<const Particle> p, kjit::View<int> out) {
    out[0] = p[0].x;
    out[1] = p[0].y;
  })";

TEST_P(Language, MembersFillABasesTailPaddingAsWithGcc) {
  // Flat, so that every host compiler gives it the layout that g++ gives the derived struct.
  struct Particle {
    double mass;
    int id, x, y;
  };
  const kjit::Array<int> out = kjit::zeros<int>(2);
  general_module(disputed_layout)
      .kernel("k")
      .launch(1, kjit::from_vector(std::vector<Particle>{{0.5, 7, 1, 2}}), out);
  EXPECT_THAT(out.to_vector(), ElementsAre(1, 2));
}

TEST(Layout, ADisputedParameterGetsAWarning) {
  for (const char* target : {"cpu", "compute_80"}) {
    EXPECT_THAT(kjit::Module::from_dialect(disputed_layout).compile(kjit::Target(target)).log,
                AllOf(HasSubstr("host compilers disagree about the layout"), HasSubstr("Particle")))
        << target;
  }
}

TEST(Layout, AnUndisputedParameterGetsNoWarning) {
  const kjit::Module module = kjit::Module::from_dialect(R"(
    struct Plain { double mass; int id; };
    struct Filled { Filled() = default; double mass; int id, padding; };
    struct Constructed { Constructed() {} double mass; int id; };
    template <class Base> struct With : Base { int x; };
    [[kjit::kernel]] void k(With<Plain> a, With<Filled> b, With<Constructed> c, int* out) {
      *out = a.x + b.x + c.x;
    })");
  EXPECT_THAT(module.compile(kjit::Target("cpu")).log, IsEmpty());
}

std::vector<int> embedded_in(const Scratch& folder, const std::string& bytes) {
  folder.write("blob.bin", bytes);
  const std::string source = folder.write("k.kj", R"(
    constexpr unsigned char table[] = {
    #embed "blob.bin"
    };
    [[kjit::kernel]] void k(kjit::View<int> out) {
      out[kjit::tid()] = kjit::extent() == sizeof table ? table[kjit::tid()] : -1;
    })");
  const kjit::Module module = kjit::Module::from_file(source, {.specialize = false});
  module.compile(kjit::Target("compute_80"));
  return written_by<int>(module, std::ssize(bytes));
}

TEST_P(Language, AChangeToAnEmbeddedFileRebuilds) {
  const Scratch folder;
  EXPECT_THAT(embedded_in(folder, "ABCD"), ElementsAre(65, 66, 67, 68));
  EXPECT_THAT(embedded_in(folder, "EFGH"), ElementsAre(69, 70, 71, 72));
}

TEST_P(Language, AnEmbeddedFileIsNotReadAsText) {
  const Scratch folder;
  EXPECT_THAT(embedded_in(folder, "a\r\nb\r"), ElementsAre(97, 13, 10, 98, 13));
  EXPECT_THAT(embedded_in(folder, "a\nb\n"), ElementsAre(97, 10, 98, 10));
  EXPECT_THAT(embedded_in(folder, {'\xff', '\xfe', 'a', '\0'}), ElementsAre(255, 254, 97, 0));
  EXPECT_THAT(embedded_in(folder, "\xff\xfe!"), ElementsAre(255, 254, 33));
  EXPECT_THAT(embedded_in(folder, "\xef\xbb\xbf!"), ElementsAre(239, 187, 191, 33));
}

TEST_P(Language, EmbeddedBytesAreNeverNegative) {
  const kjit::Module module = dialect(R"(
    struct Pair { int a; long b; };
    int sum(int a, int b) { return a + b; }
    [[kjit::kernel]] void k(kjit::View<long> out) {
      const Pair pair{
    #embed "two.bin"
      };
      const long mixed[] = {
    #embed "two.bin"
          , out[0]};
      out[0] = pair.a + pair.b + mixed[0] + mixed[1] + sum(
    #embed "two.bin"
      );
    })",
                                      {.headers = {{"two.bin", "\x80\xff"}}});
  EXPECT_EQ(result_of<long>(module), 3 * (128 + 255));
}

TEST(Unrolling, TakesItsCountFromATemplateArgument) {
  for (const int count : {1, 2, 8}) {
    const kjit::Module module = kjit::Module::from_dialect(
        R"(
        template <int U> [[kjit::kernel]] void k(float* y) {
          float s = 0;
        #pragma unroll U
          for (int i = 0; i < 1024; ++i) s = s * y[i] + 1;
          y[0] = s;
        })",
        {.name_expressions = {"k<" + std::to_string(count) + ">"}, .specialize = false});
    EXPECT_EQ(count_in_ptx(module, "fma."), count);
  }
}

TEST(LibraryCalls, AnErrorKeepsTheNoteThatNamesTheTypes) {
  const kjit::Module module = kjit::Module::from_dialect(R"(
    #include <algorithm>
    [[kjit::kernel]] void k(kjit::View<float> f) {
      const auto i = kjit::tid();
      f[i] = f[std::clamp(i - 1, 0, f.size() - 1)];
    })");
  EXPECT_THAT(message_of<kjit::CompileError>([&] { module.compile(kjit::Target("cpu")); }),
              AllOf(HasSubstr("'clamp'"), HasSubstr("'long'"), HasSubstr("'int'")));
}

}  // namespace
}  // namespace testing_kjit
