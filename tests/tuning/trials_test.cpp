// What one tuning does: to the caller's memory, and with each candidate.

#include <future>
#include <numeric>

#include "tests/harness/warnings.hpp"
#include "tests/tuning/kernels.hpp"

namespace testing_kjit {
namespace {

using kjit::Choice;
using kjit::Module;
using kjit::Tuner;

class Trials : public EveryDeviceTest {
  FreshCache cache_;
};
FOR_CPU_AND_CUDA(Trials);

TEST_P(Trials, TheFastestWinsAndTheArraysSeeOneLaunch) {
  const Tuner tuner =
      Module::from_dialect(bump_dialect).tune("bump<WASTE>", {{"WASTE", {40, 0, 20}}});
  const auto y = kjit::full<float>(64, 2);
  tuner.launch(64, y);
  EXPECT_THAT(y.to_vector(), Each(3));
  EXPECT_EQ(tuner.last().choice["WASTE"], 0);
  EXPECT_EQ(tuner.last().kernel, "bump<0, float>");
  EXPECT_FALSE(tuner.last().was_stored);
  ASSERT_THAT(reasons(tuner), ElementsAre("", "", ""));
  EXPECT_GT(tuner.last().candidates[0].milliseconds, tuner.last().candidates[1].milliseconds);
  tuner.launch(64, y);
  EXPECT_THAT(y.to_vector(), Each(4));
  EXPECT_TRUE(tuner.last().was_stored);
}

TEST_P(Trials, PlainCudaTakesItsGridFromTheChoiceAndDropsWhatDoesNotFit) {
  const Tuner tuner =
      Module::from_cuda(bump_cuda).tune("bump<WASTE>", {{"WASTE", {20, 0}}, {"BLOCK", {4096, 64}}});
  const auto y = kjit::zeros<float>(100);
  const kjit::Stream stream;
  tuner.launch(stream, blocks_for(100), y, 100);
  EXPECT_THAT(y.to_vector(), Each(1));
  EXPECT_EQ(tuner.last().choice.to_string(), "WASTE=0 BLOCK=64");
  EXPECT_THAT(reasons(tuner), ElementsAre(HasSubstr("1024"), "", HasSubstr("1024"), ""));
}

TEST_P(Trials, ACandidateThatDoesNotCompileOrDiffersIsDroppedWithItsReason) {
  const Tuner tuner = Module::from_dialect(bump_dialect)
                          .tune("bump<WASTE>", {{"WASTE", {-1, 5}}, {"WRONG", {0, 1}}});
  const auto y = kjit::arange<float>(1000);
  tuner.launch(1000, y);
  EXPECT_THAT(reasons(tuner), ElementsAre(HasSubstr("no negative waste"),
                                          HasSubstr("not compile with the macros WRONG=1"), "",
                                          HasSubstr("in y, element 0 is 2, not 1")));
  EXPECT_EQ(y.to_vector()[7], 8);
}

TEST_P(Trials, TheToleranceAllowsForReorderedSumsAndCanBeSet) {
  const Module module = Module::from_dialect(R"(
    [[kjit::kernel]] void total(kjit::View<const float> x, kjit::View<float> y) {
      float sum = 0;
      for (int i = 0; i < x.size(); ++i) sum += x[ORDER == 1 ? x.size() - 1 - i : i];
      y[0] = ORDER == 2 ? sum * 1.01f : sum;
    })");
  std::vector<float> terms(10000);
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = 1.0F / static_cast<float>(i + 1);
  const auto reasons_with = [&](const kjit::TuningOptions& options) {
    const Tuner tuner = module.tune("total", {{"ORDER", {0, 1, 2}}}, options);
    tuner.launch(1, kjit::from_vector(terms), kjit::zeros<float>(1));
    return reasons(tuner);
  };
  const auto differs = HasSubstr("differ");
  EXPECT_THAT(reasons_with({}), ElementsAre("", "", differs));
  EXPECT_THAT(reasons_with({.tolerance = {{0, 0}}}), ElementsAre("", differs, differs));
  EXPECT_THAT(reasons_with({.tolerance = {{.relative = 0.02}}}), Each(""));
  EXPECT_THAT(reasons_with({.compares_results = false}), Each(""));
}

TEST_P(Trials, OverlappingArgumentsStillOverlapInEveryLayout) {
  // Only where `in` is `out` shifted by one do the two candidates agree.
  const Module module = Module::from_dialect(R"(
    struct Pair { kjit::View<const int> in; kjit::View<int> out; };
    [[kjit::kernel]] void chain(Pair p) {
      for (int i = 0; i < 3; ++i) p.out[i] = MODE == 0 ? p.in[i] + 1 : p.in[0] + i + 1;
    })");
  const auto spaced = kjit::zeros<int>(8).slice({0, 8, 2});
  const auto picked = kjit::zeros<int>(9).indexed({kjit::from_vector<int>({8, 1, 4, 2})});
  const auto joined = kjit::bucketed({kjit::zeros<int>(1), kjit::zeros<int>(3)}).as<int>();
  for (const kjit::Array<int>& all : {kjit::zeros<int>(4), spaced, picked, joined}) {
    const Tuner tuner = module.tune("chain", {{"MODE", {0, 1}}});
    tuner.launch(1, kjit::pack(all.slice({0, 3}), all.slice({1, 4})));
    EXPECT_FALSE(tuner.last().was_stored);
    EXPECT_THAT(reasons(tuner), ElementsAre("", ""));
    EXPECT_THAT(all.to_vector(), ElementsAre(0, 1, 2, 3));
  }
}

void check_variables(const Module& module,
                     const std::function<void(const Tuner&, kjit::Array<int>)>& launch) {
  const Tuner tuner = module.tune("count<N>", {{"N", {1, 2}}, {"EXTRA", {0, 1}}});
  module.global<int>("gain").fill(10);
  const auto y = kjit::zeros<int>(1);
  launch(tuner, y);
  const auto in_calls = HasSubstr("in the variable calls");
  EXPECT_THAT(reasons(tuner), ElementsAre("", in_calls, "", in_calls));
  launch(tuner, y);
  EXPECT_THAT(module.global<int>("calls").to_vector(), ElementsAre(2));
  EXPECT_THAT(y.to_vector(), ElementsAre(20));
  // The argument is the variable that the kernel reads by name.
  launch(tuner, module.global<int>("gain"));
  EXPECT_THAT(module.global<int>("gain").to_vector(), ElementsAre(20));
}

TEST_P(Trials, ModuleVariablesSeeOneLaunchAndGiveTheirValues) {
  const std::string macro = "#ifndef EXTRA\n#define EXTRA 7\n#endif\n";
  const std::string body = "{ y[0] += gain; calls += 1 + EXTRA; }";
  check_variables(
      Module::from_dialect(macro +
                           "[[kjit::global]] int calls; [[kjit::global]] int gain = 3;"
                           "template <int N> [[kjit::kernel]] void count(kjit::View<int> y)" +
                           body),
      [](const Tuner& tuner, const auto& y) { tuner.launch(1, y); });
  check_variables(Module::from_cuda(macro +
                                    "__device__ int calls; __device__ int gain = 3;"
                                    "template <int N> __global__ void count(int* y)" +
                                    body),
                  [](const Tuner& tuner, const auto& y) { tuner.launch(kjit::Grid{}, y); });
}

TEST_P(Trials, AStructOfTheDialectIsComparedByItsMembers) {
  const Tuner tuner = Module::from_dialect(R"(
    struct Item { char tag; int id; float value; };
    [[kjit::kernel]] void k(int, kjit::View<Item> y) { y[0] = {1, 1000000000 + (N == 2), N == 1 ? 1.00001f : 1}; }
  )")
                          .tune("k", {{"N", {0, 1, 2}}});
  tuner.launch(1, 0, kjit::zeros(kjit::DType::opaque(12, 4), 1));
  EXPECT_THAT(reasons(tuner), ElementsAre("", "", HasSubstr("at byte 4")));
}

TEST_P(Trials, AVariableThatFollowsFromTheChoiceIsTheCandidatesOwn) {
  const Module module = Module::from_cuda(R"(
    #ifndef N
    #define N 1
    #endif
    __constant__ int step = N;
    __constant__ int weights[N];
    __global__ void k(int* y) { y[0] = step * 4 / N + weights[0]; })");
  const auto y = kjit::zeros<int>(1);
  const Tuner tuner = module.tune("k", {{"N", {2, 4}}});
  tuner.launch(kjit::Grid{}, y);
  EXPECT_THAT(reasons(tuner), ElementsAre("", ""));
  EXPECT_THAT(y.to_vector(), ElementsAre(4));
  module.global<int>("weights").fill(1);
  EXPECT_REFUSED(ArgumentError, "the host uses the variable 'weights'",
                 module.tune("k", {{"N", {2}}}).launch(kjit::Grid{}, y));
}

TEST_P(Trials, ASourceThatNeedsItsMacrosKeepsItsVariablesBetweenWinners) {
  const Tuner tuner = Module::from_dialect(R"(
    [[kjit::global]] int calls;
    [[kjit::kernel]] void count(kjit::View<int> y) { y[0] = ++calls + 0 * N; })")
                          .tune("count", {{"N", {1, 2}}});
  const auto small = kjit::zeros<int>(1);
  const auto large = kjit::zeros<int>(100);
  tuner.launch(1, small);
  tuner.launch(1, large);
  EXPECT_EQ(large.to_vector()[0], 2);
}

TEST_P(Trials, AnAddressMustBeDeclaredAndThenSeesOneLaunch) {
  const Module module = Module::from_cuda(R"(
    struct Job { float* y; int n; };
    __global__ void by_struct(Job job) { job.y[threadIdx.x] += 1 + WRONG; }
    __global__ void by_pointer(float* y) { y[threadIdx.x] += 1 + WRONG; }
    __global__ void by_number(const unsigned long* all) { *(float*)all[0] += 1 + WRONG; }
    __global__ void by_table(float* const* all) { all[0][threadIdx.x] += 1 + WRONG; })");
  const auto y = kjit::zeros<float>(4);
  const struct {
    float* y;
    int n;
  } job{y.data(), 4};
  const auto table = kjit::from_vector<float*>({y.data()});
  const auto launch = [&](const char* kernel, const kjit::Argument& argument) {
    const Tuner tuner = module.tune(kernel, {{"WRONG", {0, 1}}});
    tuner.launch(kjit::Grid{.threads = {4}}, argument);
    EXPECT_THAT(reasons(tuner), ElementsAre("", HasSubstr("differ")));
  };
  EXPECT_REFUSED(ArgumentError, "not declared", launch("by_pointer", kjit::raw(y.data())));
  EXPECT_REFUSED(ArgumentError, "not declared", launch("by_struct", job));
  EXPECT_REFUSED(ArgumentError, "not declared", launch("by_table", table));
  EXPECT_REFUSED(ArgumentError, "not declared",
                 launch("by_number", table.reinterpret<std::uint64_t>()));
  const Module keeping = Module::from_cuda(
      "__device__ float* out; __global__ void k() { *out += N; }", {.defines = {{"N", "1"}}});
  kjit::copy(keeping.global<float*>("out"), table);
  EXPECT_REFUSED(ArgumentError, "the variable out holds a raw",
                 keeping.tune("k", {{"N", {1}}}).launch(kjit::Grid{}));
  EXPECT_THAT(y.to_vector(), Each(0));
  launch("by_pointer", kjit::raw(y));
  launch("by_pointer", kjit::with_arrays(kjit::raw(y.data()), {.writes = {y}}));
  launch("by_struct", kjit::with_arrays(job, {.writes = {y}}));
  launch("by_table", kjit::with_arrays(table, {.writes = {y}}));
  EXPECT_THAT(y.to_vector(), Each(4));
}

TEST_P(Trials, ASurfaceSeesOneLaunch) {
  const Tuner tuner = Module::from_cuda(R"(
    __global__ void k(cudaSurfaceObject_t s) { surf2Dwrite(surf2Dread<float>(s, 0, 0) + 1 + WRONG, s, 0, 0); }
  )")
                          .tune("k", {{"WRONG", {0, 1}}});
  const kjit::CudaArray texels(kjit::dtype_of<float>(), {1, 1});
  const auto value = kjit::full<float>({1, 1}, 5);
  texels.copy_from(value);
  tuner.launch(kjit::Grid{}, kjit::Surface(texels));
  texels.copy_to(value);
  EXPECT_THAT(value.to_vector(), ElementsAre(6));
  EXPECT_THAT(reasons(tuner), ElementsAre("", HasSubstr("differ")));
}

TEST_P(Trials, ACandidateThatWritesOutsideOrFailsACheckIsDropped) {
  const char* source = "[[kjit::kernel]] void k(kjit::View<int> y) { y[0] = 1; y[AT] = 1; }";
  for (const bool is_checked : {false, true}) {
    const Tuner tuner =
        Module::from_dialect(source, {.check_bounds = is_checked}).tune("k", {{"AT", {0, 5}}});
    const auto y = kjit::zeros<int>(8);
    tuner.launch(1, y.slice({0, 4}));
    EXPECT_THAT(reasons(tuner), ElementsAre("", HasSubstr(is_checked ? "[5]" : "outside y")));
    EXPECT_THAT(y.to_vector(), ElementsAre(1, 0, 0, 0, 0, 0, 0, 0));
    kjit::synchronize();
  }
}

TEST_P(Trials, AnotherThreadsWorkOnTheSameArrayIsNotLost) {
  const Module module = Module::from_dialect(bump_dialect);
  const kjit::Kernel plain = module.kernel("bump<0>");
  const auto y = kjit::zeros<int>(8);
  int others = 0;
  const auto meanwhile = [&](const kjit::TuningProgress&) {
    std::async(std::launch::async, [&] { plain.launch(8, y); }).get();
    ++others;
  };
  module.tune("bump<WASTE>", {{"WASTE", {0, 1, 2}}}, {.progress = meanwhile}).launch(8, y);
  EXPECT_EQ(others, 3);
  EXPECT_THAT(y.to_vector(), Each(4));
}

TEST_P(Trials, ALaunchThatTheWinnerRefusesGoesToTheNextBest) {
  const Tuner tuner = Module::from_dialect(R"(
    template <int B> [[kjit::kernel, kjit::block(B)]] void k(kjit::View<int> y) {
      unsigned h = unsigned(kjit::tid());
      for (int i = 0; i < (B == 64 ? 0 : 20000); ++i) h = (h ^ (h >> 7)) * 747796405u + 1;
      y[kjit::tid()] += B != 64 && h == 12345u ? 5 : 1;
    })")
                          .tune("k<B>", {{"B", {64, 32}}});
  const auto y = kjit::zeros<int>(288);
  tuner.launch(256, y);
  tuner.launch(288, y);
  EXPECT_EQ(tuner.last().choice["B"], 32);
  EXPECT_REFUSED(ArgumentError, "blocks of [64]", tuner.launch(270, y));
  tuner.launch(256, y);
  EXPECT_EQ(tuner.last().choice["B"], 64);
  EXPECT_EQ(y.to_vector().front(), 3);
  EXPECT_EQ(y.to_vector().back(), 1);
}

TEST_P(Trials, TheFilterAndTheBudgetLimitWhatIsTried) {
  const Module module = Module::from_dialect(bump_dialect);
  const auto y = kjit::zeros<float>(8);
  const Tuner filtered =
      module.tune("bump<WASTE>", {{"WASTE", {0, 1, 2, 3}}},
                  {.filter = [](const Choice& choice) { return choice["WASTE"] % 2 == 1; }});
  filtered.launch(8, y);
  EXPECT_THAT(reasons(filtered), testing::SizeIs(2));
  std::vector<int> many(100000);
  std::iota(many.begin(), many.end(), 0);
  const Tuner hurried =
      module.tune("bump<WASTE>", {{"WASTE", many}}, {.budget = std::chrono::seconds(0)});
  hurried.launch(8, y);
  EXPECT_THAT(reasons(hurried), testing::SizeIs(testing::Lt(1000)));
  EXPECT_THAT(y.to_vector(), Each(2));
}

TEST_P(Trials, ValuesMayBeTypesAndBools) {
  const Tuner tuner =
      Module::from_dialect(R"(
    template <class Sum, bool TWICE> [[kjit::kernel]] void k(kjit::View<float> y) {
      y[0] = float(Sum(TWICE ? 1.5 + 1.0 : 2.5));
    })")
          .tune("k<SUM, TWICE>", {{"SUM", {"float", "int"}}, {"TWICE", {true, false}}});
  tuner.launch([](const Choice&) { return 1; }, kjit::zeros<float>(1));
  EXPECT_EQ(tuner.last().choice.text("SUM"), "float");
  EXPECT_THAT(reasons(tuner), ElementsAre("", "", HasSubstr("differ"), HasSubstr("differ")));
  EXPECT_REFUSED(ArgumentError, "no integer", tuner.last().choice["SUM"]);
  EXPECT_REFUSED(ArgumentError, "its names are SUM, TWICE", tuner.last().choice["SIZE"]);
}

TEST_P(Trials, InputsThatShowNothingAreWarnedOf) {
  CaughtWarnings warnings;
  Module::from_dialect("[[kjit::kernel]] void k(kjit::View<int> y) { y[0] *= N; }")
      .tune("k", {{"N", {1, 2}}})
      .launch(1, kjit::zeros<int>(1));
  EXPECT_THAT(warnings.take(), ElementsAre(HasSubstr("tune on real inputs")));
}

TEST_P(Trials, BadInputSaysWhichAndWhy) {
  const Module module = Module::from_dialect(bump_dialect);
  const auto y = kjit::zeros<float>(8);
  EXPECT_REFUSED(ArgumentError, "space is empty", module.tune("bump<0>", {}));
  EXPECT_REFUSED(ArgumentError, "WASTE has no values", module.tune("bump<WASTE>", {{"WASTE", {}}}));
  EXPECT_REFUSED(ArgumentError, "not an identifier", module.tune("bump<0>", {{"A B", {1}}}));
  EXPECT_REFUSED(ArgumentError, "name N twice", module.tune("bump<N>", {{"N", {1}}, {"N", {2}}}));
  EXPECT_REFUSED(
      ArgumentError, "filter refuses all 2",
      module.tune("bump<N>", {{"N", {1, 2}}}, {.filter = [](const Choice&) { return false; }}));
  EXPECT_REFUSED(ArgumentError, "0 or more",
                 module.tune("bump<N>", {{"N", {1}}}, {.tolerance = {{-1, 0}}}));
  EXPECT_REFUSED(ArgumentError, "not been launched", module.tune("bump<N>", {{"N", {1}}}).last());
  EXPECT_REFUSED(ArgumentError, "name WRON is unknown",
                 module.tune("bump<0>", {{"WRON", {0, 1}}}).launch(8, y));
  EXPECT_REFUSED(ArgumentError, "no kernel 'bamp<1>'",
                 module.tune("bamp<N>", {{"N", {1}}}).launch(8, y));
  EXPECT_THAT(
      message_of<kjit::CompileError>(
          [&] { module.tune("bump<N>", {{"N", {-1, -2}}}).launch(8, y); }),
      AllOf(HasSubstr("no candidate is valid"), HasSubstr("N=-2"), HasSubstr("no negative waste")));
  EXPECT_REFUSED(ArgumentError, "needs 1 argument",
                 module.tune("bump<N, float>", {{"N", {1}}}).launch(8, y, y));
  EXPECT_REFUSED(ArgumentError, "empty handle", Tuner().launch(8, y));
  EXPECT_THAT(y.to_vector(), Each(0));
}

TEST_P(Trials, AMacroWhoseNameIsPastedIsKnown) {
  const Tuner tuner = Module::from_dialect(
                          "#define OF(x) x##_SIZE\n[[kjit::kernel]] void k(kjit::View<int> y) { "
                          "y[0] = OF(TILE) > 0; }")
                          .tune("k", {{"TILE_SIZE", {1, 2}}});
  tuner.launch(1, kjit::zeros<int>(1));
  EXPECT_THAT(reasons(tuner), ElementsAre("", ""));
}

}  // namespace
}  // namespace testing_kjit
