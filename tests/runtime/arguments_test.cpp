#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Arguments);

TEST_P(Arguments, AWrongOneIsRefusedBeforeAnythingRuns) {
  const kjit::Kernel kernel = axpy();
  const kjit::Array<float> x = kjit::full<float>(1000, 1);
  const kjit::Array<float> y = kjit::zeros<float>(1000);
  std::vector<float> host(1000);
  kernel.launch(1, 0.0F, x, y);  // The checks must hold once it is loaded, too.
  EXPECT_REFUSED(
      ArgumentError,
      "axpy<float>: argument 2 (x) needs View<const float>, got Array<double> of shape [1000]",
      kernel.launch(1, 1.0F, kjit::zeros<double>(1000), y));
  EXPECT_REFUSED(ArgumentError, "got Array<float> of shape [10, 100]",
                 kernel.launch(1, 1.0F, x.reshape({10, 100}), y));
  EXPECT_REFUSED(ArgumentError, "argument 3 (y) needs View<float>, got Array<const float>",
                 kernel.launch(1, 1.0F, x, kjit::Array<const float>(y)));
  EXPECT_REFUSED(ArgumentError,
                 "needs 3 arguments (float a, View<const float> x, View<float> y), got 2",
                 kernel.launch(1, x, y));
  EXPECT_REFUSED(ArgumentError, "argument 1 (a) needs float, got Array<float>",
                 kernel.launch(1, x, x, y));
  EXPECT_REFUSED(ArgumentError, "got the double 1e+300, which it cannot hold",
                 kernel.launch(1, 1e300, x, y));
  EXPECT_REFUSED(ArgumentError, "got the int 5", kernel.launch(1, 1, 5, y));
  EXPECT_REFUSED(ArgumentError, "empty Array handle",
                 kernel.launch(1, 1.0F, kjit::Array<float>(), y));
  EXPECT_REFUSED(ArgumentError, "a host pointer", kernel.launch(1, 1, host.data(), y));
  EXPECT_REFUSED(ArgumentError, "a host container", kernel.launch(1, 1, host, y));
  EXPECT_REFUSED(ArgumentError, "a host container", kernel.launch(1, 1, std::span(host), y));
  EXPECT_REFUSED(ArgumentError, "cannot be negative", kernel.launch(-1, 1, x, y));
  EXPECT_REFUSED(ArgumentError, "overflows", kernel.launch({1L << 40, 1L << 40}, 1, x, y));
  EXPECT_REFUSED(ArgumentError, "not a Grid", kernel.launch(kjit::Grid{}, 1.0F, x, y));
  EXPECT_THAT(y.to_vector(), Each(0));
}

TEST_P(Arguments, NumbersAndEnumsConvertWhenNothingIsLost) {
  enum class Mode : std::uint8_t { fast = 200 };
  const kjit::Kernel kernel = kjit::Module::from_dialect(R"(
    enum class Mode : unsigned char { fast = 200 };
    [[kjit::kernel]] void k(bool a, short b, Mode c, unsigned long long d, float e, kjit::View<double> out) {
      out[0] = a, out[1] = b, out[2] = c == Mode::fast, out[3] = d, out[4] = e;
    })")
                                  .kernel("k");
  const kjit::Array<double> out = kjit::zeros<double>(5);
  kernel.launch(1, true, -2.0, Mode::fast, 1L << 40, 7, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(1, -2, 1, 0x1p40, 7));
  EXPECT_REFUSED(ArgumentError, "argument 2 (b) needs short, got the double 2.5",
                 kernel.launch(1, true, 2.5, 0, 0, 0, out));
  EXPECT_REFUSED(ArgumentError, "argument 4 (d) needs unsigned long long, got the int -1",
                 kernel.launch(1, true, 0, 0, -1, 0, out));
}

TEST_P(Arguments, EveryFieldOfAStructArrives) {
  struct Inner {
    short s;
    double d;
  };
  struct Outer {
    char c;
    alignas(16) float f;
    Inner inner;
  };
  const kjit::Kernel kernel = kjit::Module::from_dialect(R"(
    struct Inner { short s; double d; };
    struct Outer { char c; alignas(16) float f; Inner inner; };
    double sum(const Outer& o) { return o.c + o.f + o.inner.s + o.inner.d; }
    [[kjit::kernel]] void k(char pad, Outer one, kjit::View<const Outer> many, kjit::View<double> out) {
      out[0] = pad + sum(one), out[1] = sum(many[1]);
    })")
                                  .kernel("k");
  const kjit::Array<Outer> many = kjit::from_vector<Outer>({{}, {2, 20, {200, 2000}}});
  const kjit::Array<double> out = kjit::zeros<double>(2);
  kernel.launch(1, 0, Outer{1, 10, {100, 1000}}, many, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(1111, 2222));
  EXPECT_REFUSED(
      ArgumentError,
      "needs Outer (struct of 48 bytes aligned to 16), got a struct of 16 bytes aligned to 8",
      kernel.launch(1, 0, Inner{}, many, out));
}

TEST_P(Arguments, AStructMayBeOverAligned) {
  struct alignas(64) Line {
    int value;
  };
  const kjit::Array<int> out = kjit::zeros<int>(1);
  kjit::Module::from_dialect(
      "struct alignas(64) L { int v; }; [[kjit::kernel]] void k(char c, L l, kjit::View<int> out) "
      "{ out[0] = c + l.v; }")
      .kernel("k")
      .launch(1, 1, Line{8}, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(9));
}

TEST_P(Arguments, AStructMayBeLargerThanFourKibibytes) {
  std::array<int, 3000> table{};
  table.back() = 9;
  const kjit::Array<int> out = kjit::zeros<int>(1);
  kjit::Module::from_dialect(
      "struct T { int v[3000]; }; [[kjit::kernel]] void k(const T& t, kjit::View<int> out) { "
      "out[0] = t.v[2999]; }")
      .kernel("k")
      .launch(1, table, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(9));
}

TEST_P(Arguments, APointerTakesAContiguousArrayOfAnyRank) {
  const kjit::Kernel kernel =
      kjit::Module::from_dialect(
          "[[kjit::kernel]] void k(long long* p, const void* any) { p[3] += any ? 1 : 10; }")
          .kernel("k");
  const kjit::Array<long> y = kjit::zeros<long>({2, 2});
  kernel.launch(1, y, kjit::zeros<float>(1));
  kernel.launch(1, kjit::raw(y.reinterpret<double>()), nullptr);
  EXPECT_THAT(y.to_vector(), ElementsAre(0, 0, 0, 11));
  EXPECT_REFUSED(ArgumentError, "not contiguous", kernel.launch(1, y.transpose(), nullptr));
}

using ArgumentsOnGpu = GpuTest;

TEST_F(ArgumentsOnGpu, MustBeOnTheLaunchsDevice) {
  EXPECT_REFUSED(ArgumentError,
                 "argument 3 (y) needs View<float>, got Array<float> of shape [1] on cpu, but the "
                 "launch is on cuda:0",
                 axpy().launch(1, 1, kjit::zeros<float>(1), kjit::zeros<float>(1, cpu())));
}

TEST_F(ArgumentsOnGpu, OneKernelRunsOnBothDevices) {
  const kjit::Kernel kernel = axpy();
  for (const kjit::Device device : {here(), cpu(), here()}) {
    const kjit::Array<float> y = kjit::full<float>(2, 1, device);
    kernel.launch(2, 2, y, y);
    EXPECT_THAT(y.to_vector(), Each(3));
  }
}

}  // namespace
}  // namespace testing_kjit
