// Deduction, packs, constants, module variables and checks.

#include <kjit/kernel.hpp>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Deduction);
ON_EVERY_BACK_END(Packs);
ON_EVERY_BACK_END(Constants);
ON_EVERY_BACK_END(Variables);
ON_EVERY_BACK_END(Checks);

TEST_P(Deduction, ArraysDecideAndNumbersConvert) {
  const kjit::Kernel axpy = kjit::Module::from_dialect(axpy_source).kernel("axpy");
  const kjit::Array<const float> x = kjit::arange<float>(3);
  const auto y = kjit::zeros<float>(3);
  axpy.launch(3, 2.0, x, y);
  EXPECT_THAT(y.to_vector(), ElementsAre(0, 2, 4));
  const auto z = kjit::full<std::complex<double>>(1, {0, 1});
  axpy.launch(1, 2, z.clone(), z);
  EXPECT_EQ(z.to_vector()[0], std::complex<double>(0, 3));
  EXPECT_REFUSED(ArgumentError, "axpy<float>: argument 3 (y) needs View<float>, got Array<double>",
                 axpy.launch(3, 2, x, kjit::zeros<double>(3)));
  EXPECT_REFUSED(ArgumentError, "is a template", axpy.parameters());
  EXPECT_EQ(axpy.deduce(std::vector<kjit::Argument>{1, x, y}).name(), "axpy<float>");
}

TEST_P(Deduction, TakesRanksPacksDefaultsAndLeadingArguments) {
  const auto module = kjit::Module::from_dialect(R"(
    namespace a::b {
    template <int Base, class T, int N, class S, int Extra = 1000>
    [[kjit::kernel]] void k(kjit::View<const T, N>, S, int* out) { *out = Base + sizeof(T) * 100 + N * 10 + sizeof(S) + Extra; }
    }
    template <class... T> [[kjit::kernel]] void all(int* out, kjit::View<T>... x) { *out = (sizeof(T) + ...); }
    [[kjit::kernel]] void any(int* out, auto x) { *out = x.size(); }
    template <class T> [[kjit::kernel]] void part(int* out, kjit::View<std::complex<T>>) { *out = sizeof(T); })");
  const auto out = kjit::zeros<int>(1);
  module.kernel("a::b::k<5000>").launch(1, kjit::zeros<short>({1, 1, 1}), 2.5, out);
  EXPECT_EQ(out.to_vector()[0], 6238);
  module.kernel("all").launch(1, out, kjit::zeros<double>(1), kjit::zeros<bool>(1));
  EXPECT_EQ(out.to_vector()[0], 9);
  module.kernel("any").launch(1, out, kjit::zeros<kjit::half>({2, 3}));
  EXPECT_EQ(out.to_vector()[0], 6);
  module.kernel("part").launch(1, out, kjit::zeros<std::complex<float>>(1));
  EXPECT_EQ(out.to_vector()[0], 4);
  EXPECT_REFUSED(ArgumentError, "template parameter Base cannot be deduced",
                 module.kernel("a::b::k").launch(1, out, 1, out));
  EXPECT_REFUSED(ArgumentError, "template parameter T cannot be deduced",
                 module.kernel("all").launch(1, out, kjit::zeros(kjit::DType::opaque(12, 4), 1)));
}

constexpr const char* particles = R"(
  template <class T> struct Particles { kjit::View<T> x; kjit::View<const T> v; T dt; };
  struct Wind { double gust; char on; };
  struct World { Particles<float> parts[2]; Wind wind; int shifts[2]; };
  template <class T> [[kjit::kernel]] void move(const Particles<T>& p) { p.x[kjit::tid()] += p.dt * p.v[kjit::tid()]; }
  [[kjit::kernel]] void all(int scale, World w) {
    for (int i = 0; i < 2; ++i) w.parts[i].x[0] = scale * w.parts[i].dt + w.wind.gust * w.wind.on + w.shifts[i];
  })";

TEST_P(Packs, EveryMemberArrivesInAnyLayout) {
  const auto module = dialect(particles, {.name_expressions = {"move<float>"}});
  const auto x = kjit::zeros<float>(2);
  const auto v = kjit::arange<float>(1, 5);
  module.kernel("move").launch(2, kjit::pack(x, v.slice({0, 2}), 2));
  const std::vector<kjit::Argument> strided = {
      kjit::pack(x, v.slice({0, 4, 2}), kjit::specialize(10))};
  module.kernel("move").launch_with(2, strided);
  EXPECT_THAT(x.to_vector(), ElementsAre(12, 34));

  struct Wind {
    double gust;
    char on;
  };
  const auto parts = kjit::pack(kjit::pack(x, v, 1), kjit::Argument::pack({x.slice({1, 2}), v, 2}));
  module.kernel("all").launch(1, 100, kjit::pack(parts, Wind{0.25, 2}, kjit::pack(3, 4)));
  EXPECT_THAT(x.to_vector(), ElementsAre(103.5, 204.5));
}

TEST_P(Packs, AreCheckedMemberByMember) {
  const kjit::Kernel move = kjit::Module::from_dialect(particles).kernel("move<float>");
  const auto x = kjit::zeros<float>(2);
  move.launch(2, kjit::pack(x, x, 1.0F));
  EXPECT_REFUSED(ArgumentError, "argument 1 (p.v) needs View<const float>, got Array<int>",
                 move.launch(2, kjit::pack(x, kjit::zeros<int>(2), 1)));
  EXPECT_REFUSED(ArgumentError,
                 "got a pack of 2; pass its members as kjit::pack(View<float> x, View<const float> "
                 "v, float dt)",
                 move.launch(2, kjit::pack(x, x)));
  EXPECT_REFUSED(ArgumentError, "needs 1 argument", move.launch(2, x, x, 1.0F));
  EXPECT_REFUSED(ArgumentError, "argument 1 (a) needs float, got a pack of 1",
                 axpy().launch(2, kjit::pack(1), x, x));
}

TEST_P(Constants, EachValueIsCompiledInUpToTheCap) {
  STOP_IF_STANDING_IN();
  const FreshCache cache;
  const kjit::Kernel k = kjit::Module::from_dialect(
                             "[[kjit::kernel]] void k(long n, double scale, kjit::View<double> y) "
                             "{ y[0] = n * scale; }",
                             {.max_variants = 2})
                             .kernel("k");
  const auto y = kjit::zeros<double>(1);
  for (const auto& [n, builds] :
       {std::pair(3, 1U), {-4, 2U}, {3, 2U}, {5, 3U}, {6, 3U}, {-4, 3U}}) {
    k.launch(1, kjit::specialize(n), 0.5, y);
    EXPECT_EQ(y.to_vector()[0], n * 0.5);
    EXPECT_EQ(kjit::Cache().list().size(), builds);
  }
  const kjit::Cache entries;
  EXPECT_THAT(entries.show(entries.list({.name = "specialised"}).at(0).key).source,
              Not(HasSubstr("k(arg0")));
  EXPECT_REFUSED(ArgumentError, "which it cannot hold", k.launch(1, kjit::specialize(2.5), 1, y));
}

constexpr const char* counters = R"(
  struct Setting { char tag = 'x'; double gain = 2.5; unsigned low : 3 = 5, high : 7 = 100; };
  [[kjit::global]] int count = 40, zeros[1000];
  namespace n { [[kjit::global]] static Setting settings[2]; [[kjit::global]] std::array<kjit::half, 3> halves = {1.0f, -2.0f}; }
  template <class T> [[kjit::kernel]] void add(kjit::View<T> y) { y[0] = kjit::atomic_add(::count, 1) + zeros[999]; }
  [[kjit::kernel]] void k(kjit::View<int> y) {
    static_assert(sizeof(zeros) == 4000);
    const Setting& s = n::settings[1];
    y[0] = [] { return count; }() + s.tag + 2 * s.gain + s.low + s.high + n::halves[1];
  })";

TEST_P(Variables, HaveTheirInitialValuesAndOneCopyForAllKernelsAndVariants) {
  const auto module = dialect(counters);
  EXPECT_EQ(result_of(module), 40 + 'x' + 5 + 5 + 100 - 2);
  const auto y = kjit::zeros<float>(4);
  module.kernel("add").launch(1, y);
  module.kernel("add").launch(1, y.slice({1, 4, 2}));
  module.global<int>("zeros").fill(100);
  module.kernel("add").launch(1, kjit::zeros<long>(1));
  module.kernel("add").launch(1, y.slice({2, 3}));
  EXPECT_THAT(y.to_vector(), ElementsAre(40, 41, 143, 0));
  EXPECT_THAT(module.global<int>("count").to_vector(), ElementsAre(44));
  EXPECT_THAT(module.global<kjit::half>("n::halves").to_vector(), ElementsAre(1, -2, 0));
  EXPECT_THAT(dialect(counters).global<int>("count").to_vector(), ElementsAre(40));
  if (here().is_cuda()) {
    EXPECT_THAT(module.global<int>("count", cpu()).to_vector(), ElementsAre(40));
  }
  EXPECT_REFUSED(ArgumentError, "'count' holds int, not float", module.global<float>("count"));
  EXPECT_REFUSED(ArgumentError, "its variables are count, zeros, n::settings",
                 module.global<int>("nope"));
}

TEST_P(Variables, FirstUsedInACaptureAreNotResetByItsReplays) {
  const auto module = kjit::Module::from_dialect(counters);
  const auto y = kjit::zeros<int>(1);
  const kjit::Graph graph = kjit::capture([&] { module.kernel("add").launch(1, y); });
  for (int i = 0; i < 3; ++i) graph.launch();
  EXPECT_THAT(module.global<int>("count").to_vector(), ElementsAre(43));
}

TEST_P(Checks, ABadIndexTouchesNothingAndIsReportedInFull) {
  const auto module = dialect(R"(template <class A> auto& pick(A& a, long i) { return a[i]; }
    void put(kjit::View<int, 2> to, long row) {
      to(row, 1) = 7;  // Or not.
    }
    [[kjit::kernel]] void k(kjit::View<int, 2> grid, kjit::View<int> done) {
      long rows[] = {0, 1, 2};
      put(grid, pick(rows, kjit::tid()));
      pick(done, kjit::tid()) = 1;
    })",
                              {.check_bounds = true});
  const auto all = kjit::zeros<int>({3, 2});
  const auto done = kjit::zeros<int>(3);
  module.kernel("k").launch(3, all.slice({0, 2}), done);
  EXPECT_EQ(message_of<kjit::BoundsError>([&] { done.synchronize(); }),
            "k: the index [2, 1] is out of range for grid, of shape [2, 2], in thread 2, at "
            "kernel.kj:3\n    to(row, 1) = 7;");
  EXPECT_THAT(all.to_vector(), ElementsAre(0, 7, 0, 7, 0, 0));
  EXPECT_THAT(done.to_vector(), ElementsAre(1, 1, 0));
  module.kernel("k").launch(3, all, done.slice({0, 3, 2}));
  EXPECT_REFUSED(BoundsError, "for done, of shape [2], in thread 2, at kernel.kj:1",
                 done.to_vector());
  module.kernel("k").launch(1, all, done.indexed({kjit::from_vector<int>({-5})}));
  EXPECT_REFUSED(BoundsError, "an index array leads to [-5]", kjit::synchronize());
}

TEST_P(Checks, AStoppedThreadCountsAsArrivedAtBarriers) {
  const auto module = dialect(R"(
    struct In { kjit::View<const int> x; };
    [[kjit::kernel, kjit::block(64)]] void k(In in, kjit::View<int> y) {
      const int value = in.x[kjit::tid() - 1];
      kjit::block_sum(value);
      kjit::barrier();
      y[kjit::tid()] = value;
    })",
                              {.check_bounds = true});
  const auto y = kjit::zeros<int>(128);
  module.kernel("k").launch(128, kjit::pack(kjit::full<int>(70, 1)), y);
  EXPECT_REFUSED(BoundsError, "out of range for in.x, of shape [70]", kjit::synchronize());
  const std::vector<int> got = y.to_vector();
  EXPECT_EQ(std::ranges::count(got, 1), 70);
}

TEST_P(Checks, AFailedAssertionIsReportedAfterTheModuleHasGone) {
  const char* source =
      "\n[[kjit::kernel]] void k(kjit::View<int> y) { assert(y[0] == 1 && \"set\"); y[0] = 2; }";
  const auto y = kjit::zeros<int>(1);
  dialect(source).kernel("k").launch(1, y);
  EXPECT_REFUSED(BoundsError, "k: assert(y[0] == 1 && \"set\") failed, in thread 0, at kernel.kj:2",
                 y.to_vector());
  EXPECT_THAT(y.to_vector(), ElementsAre(0));
  EXPECT_EQ(result_of(dialect(source, {.defines = {{"NDEBUG", ""}}})), 2);
}

TEST_P(Checks, TheToolDeducesTakesPacksAndHonoursTheVariable) {
  const Scratch folder;
  const std::string file = folder.write("p.kj", particles + std::string(axpy_source));
  const auto tool = [&](Words words, const Environment& changes = {}) {
    words.insert(words.begin(), {built("bin/kjit"), "run", "--device", here().id(), file});
    const Finished finished = run(words, changes);
    return finished.out + finished.err;
  };
  EXPECT_THAT(tool({"move<int>", "--extent", "2", "ones:2", "arange:2", "5"}),
              HasSubstr("p.x: int32 [2]\n[1, 6]"));
  EXPECT_THAT(
      tool({"axpy", "--extent", "3", "2", "ones:2", "ones:3"}, {{"KJIT_CHECK_BOUNDS", "1"}}),
      HasSubstr("axpy<float>: the index [2] is out of range for x"));
}

}  // namespace
}  // namespace testing_kjit
