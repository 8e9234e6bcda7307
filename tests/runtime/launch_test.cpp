#include <numeric>
#include <set>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(Launch);

std::vector<int> iota(std::int64_t count) {
  std::vector<int> values(static_cast<std::size_t>(count));
  std::iota(values.begin(), values.end(), 0);
  return values;
}

TEST_P(Launch, RunsEachThreadOnceAndNoMore) {
  const kjit::Kernel kernel = axpy("int");
  for (const int n : {0, 1, 255, 256, 257, 100'003}) {
    const kjit::Array<int> y = kjit::zeros<int>(n + 300);
    kernel.launch(n, 1, kjit::from_vector(iota(n + 300)), y);
    std::vector<int> expected = iota(n);
    expected.resize(expected.size() + 300);
    EXPECT_EQ(y.to_vector(), expected) << n;
  }
}

TEST_P(Launch, TheLastIndexRunsFastestAtEveryRank) {
  const auto module = kjit::Module::from_dialect(R"(
    [[kjit::kernel]] void k2(kjit::View<int, 2> y) { auto [a, b] = kjit::tid<2>(); y(a, b) += kjit::tid(); }
    [[kjit::kernel]] void k3(kjit::View<int, 3> y) { auto [a, b, c] = kjit::tid<3>(); y(a, b, c) += kjit::tid(); }
    int& mine(kjit::View<int, 4> y) { auto [a, b, c, d] = kjit::tid<4>(); return y(a, b, c, d); }
    [[kjit::kernel]] void k4(kjit::View<int, 4> y) { mine(y) += kjit::tid(); })");
  for (const kjit::Shape& shape :
       {kjit::Shape(301, 77), kjit::Shape(5, 1, 999), kjit::Shape(7, 3, 11, 2)}) {
    const kjit::Array<int> y = kjit::zeros<int>(shape);
    module.kernel("k" + std::to_string(shape.rank())).launch(shape, y);
    EXPECT_EQ(y.to_vector(), iota(y.size())) << shape.to_string();
  }
  EXPECT_REFUSED(ArgumentError, "needs an extent of 2 dimensions, got [4]",
                 module.kernel("k2").launch(4, kjit::zeros<int>({2, 2})));
}

TEST_P(Launch, AKernelKnowsItsExtentAndItsViewsShapes) {
  const auto module = kjit::Module::from_dialect(R"(
    [[kjit::kernel]] void k(kjit::View<const char, 2> x, kjit::View<long> out) {
      if (kjit::tid() != 0) return;
      out[0] = kjit::extent();
      for (int d = 0; d < 3; ++d) out[1 + d] = kjit::extent(d), out[4 + d] = x.shape(d);
      out[7] = x.size();
    })");
  const kjit::Array<long> out = kjit::zeros<long>(8);
  module.kernel("k").launch({std::size_t{3}, 5}, kjit::zeros<char>({7, 2}), out);
  EXPECT_THAT(out.to_vector(), ElementsAre(15, 3, 5, 1, 7, 2, 1, 14));
}

TEST_P(Launch, ContiguousArgumentsGetTheirOwnVariant) {
  STOP_IF_STANDING_IN();
  const FreshCache cache;
  const auto built_names = [] {
    std::set<std::string> names;
    for (const kjit::CacheEntry& entry : kjit::Cache().list()) names.insert(entry.name);
    return names;
  };
  const kjit::Kernel kernel = axpy();
  const kjit::Array<float> x = kjit::from_vector<float>({1, 2, 3, 4});
  const kjit::Array<float> y = kjit::zeros<float>(4);
  kernel.launch(4, 1, x, y);
  EXPECT_THAT(built_names(), ElementsAre("kernel.kj: axpy<float> [contiguous]"));
  kernel.launch(2, 10, x.slice({.step = -1}), y.slice({.step = 2}));
  EXPECT_THAT(built_names(), ElementsAre("kernel.kj: axpy<float> [contiguous]",
                                         "kernel.kj: axpy<float> [general]"));
  EXPECT_THAT(y.to_vector(), ElementsAre(41, 2, 33, 4));
}

TEST_P(Launch, AfterCompileNothingIsBuilt) {
  STOP_IF_STANDING_IN();
  const FreshCache cache;
  const auto module =
      kjit::Module::from_dialect(axpy_source, {.name_expressions = {"axpy<float>"}});
  EXPECT_EQ(module.compile().compiled, 2);
  const kjit::Array<float> x = kjit::zeros<float>(4);
  module.kernel(" axpy < float > ").launch(4, 1, x, x);
  module.kernel("axpy<float>").launch(2, 1, x.slice({.step = 2}), x.slice({.step = 2}));
  EXPECT_EQ(kjit::Cache().list().size(), 2U);
}

TEST_P(Launch, RunsOnTheStreamGivenOrOnItsArraysDevice) {
  const kjit::Stream stream;
  const kjit::Array<float> x = kjit::full<float>(3, 1);
  const kjit::Array<float> y = kjit::zeros<float>(3);
  const kjit::DeviceScope elsewhere(cpu());
  axpy().launch(stream, 3, 2, x, y);
  axpy().launch(3, 5, x, y);
  EXPECT_THAT(y.to_vector(), Each(7));
}

TEST_P(Launch, TakesArgumentsKnownOnlyAtRunTime) {
  const kjit::Kernel kernel = axpy("double");
  const kjit::DType type = kernel.parameters().at(2).dtype;
  const kjit::AnyArray y = kjit::zeros(type, 2);
  const std::vector<kjit::Argument> arguments = {3, kjit::from_vector<double>({1, 2}), y};
  kernel.launch_with(2, arguments);
  EXPECT_THAT(y.as<double>().to_vector(), ElementsAre(3, 6));
}

TEST(Kernel, DescribesItsParameters) {
  using Kind = kjit::Parameter::Kind;
  const auto module = kjit::Module::from_dialect(
      "namespace ns { [[kjit::kernel]] void k(std::int64_t n, kjit::View<const float, 2> x, int* "
      "p) {} }");
  EXPECT_THAT(
      module.kernel("ns::k").parameters(),
      ElementsAre(
          kjit::Parameter{"n", "long", Kind::value, kjit::dtype_of<long>()},
          kjit::Parameter{"x", "View<const float, 2>", Kind::view, kjit::dtype_of<float>(), 2},
          kjit::Parameter{"p", "int*", Kind::pointer, kjit::dtype_of<int>(), 0, true}));
}

TEST(Kernel, AnUnknownNameListsTheKnownOnes) {
  const auto module =
      kjit::Module::from_dialect(std::string(axpy_source) + "[[kjit::kernel]] void plain() {}");
  EXPECT_REFUSED(ArgumentError, "no kernel 'axpi<float>'; its kernels are plain, axpy<...>",
                 module.kernel("axpi<float>"));
  EXPECT_REFUSED(ArgumentError, "empty handle", kjit::Kernel().launch(1));
}

}  // namespace
}  // namespace testing_kjit
