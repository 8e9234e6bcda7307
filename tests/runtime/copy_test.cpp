#include <thread>

#include "tests/harness/gpu.hpp"
#include "tests/runtime/bulk_checks.hpp"
#include "tests/runtime/copy_matrix.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Copy);
using CopyOnGpu = GpuTest;

TEST(CopyMatrixOnCpu, HostToHost) {
  const kjit::Device cpu = kjit::device("cpu");
  for (const bool captured : {false, true}) check_copy_matrix(cpu, cpu, cpu, captured);
}

struct CopyMatrix : GpuTest, testing::WithParamInterface<std::tuple<std::string, bool>> {};

TEST_P(CopyMatrix, GivesTheDataOrThePredictedError) {
  const auto& [route, captured] = GetParam();
  const kjit::Device from = route.starts_with("Host") ? cpu() : here();
  const kjit::Device near = route.ends_with("ToHost") ? cpu() : here();
  check_copy_matrix(route == "CrossDevice" ? second_context() : near, from,
                    route == "CrossDevice" || from == near ? here() : second_context(), captured);
}

INSTANTIATE_TEST_SUITE_P(, CopyMatrix,
                         testing::Combine(testing::Values("HostToHost", "HostToDevice",
                                                          "DeviceToHost", "DeviceToDevice",
                                                          "CrossDevice"),
                                          testing::Bool()),
                         [](const auto& each) {
                           return std::get<0>(each.param) +
                                  (std::get<1>(each.param) ? "Captured" : "");
                         });

TEST_P(Copy, TakesOffsetsAndACount) {
  const kjit::Array<int> y = kjit::zeros<int>(6);
  kjit::copy(y, kjit::arange<int>(10, 15, 1, cpu()),
             {.destination_offset = 1, .source_offset = 2, .count = 2});
  kjit::copy(y.slice({.step = -1}), kjit::arange<int>(5), {.source_offset = 3});
  EXPECT_THAT(y.to_vector(), ElementsAre(0, 12, 13, 0, 4, 3));
}

TEST_P(Copy, OverlapGivesWhatATemporaryWould) {
  const int n = 300'000;
  const kjit::Array<int> x = kjit::arange<int>(n);
  std::vector<int> expected = x.to_vector();
  kjit::copy(x.slice({1, n}), x.slice({0, n - 1}));
  std::shift_right(expected.begin(), expected.end(), 1);
  kjit::copy(x, x.slice({.step = -1}));
  std::ranges::reverse(expected);
  EXPECT_EQ(x.to_vector(), expected);

  const kjit::Array<int> square = kjit::arange<int>(4).reshape({2, 2});
  kjit::copy(square, square.transpose());
  EXPECT_THAT(square.to_vector(), ElementsAre(0, 2, 1, 3));
  const kjit::Array<int> order = kjit::from_vector({2, 0, 1});
  kjit::copy(order, kjit::from_vector({1, 2, 0}).indexed({order}));
  EXPECT_THAT(order.to_vector(), ElementsAre(0, 1, 2));
  kjit::copy(kjit::bucketed({order.slice({1, 3}), order.slice({0, 1})}),
             kjit::wrap(order.data(), 3, here()));
  EXPECT_THAT(order.to_vector(), ElementsAre(2, 0, 1));
}

TEST_P(Copy, WritesToAnArraysOwnIndicesUseTheOldOnes) {
  check_own_indices(here(), kjit::Stream(), 200'000);
}

TEST_P(Copy, AGraphReadsItsDestinationsOwnIndicesAtEachReplay) {
  const kjit::Array<int> x = kjit::from_vector({1, 2, 0});
  const kjit::Array<int> counting = kjit::arange<int>(3);
  const kjit::Graph invert =
      kjit::capture(kjit::Stream(), [&] { kjit::copy(x.indexed({x}), counting); });
  invert.launch();
  EXPECT_THAT(x.to_vector(), ElementsAre(2, 0, 1));
  invert.launch();
  EXPECT_THAT(x.to_vector(), ElementsAre(1, 2, 0));
}

/// Each source element is `Words` times its own number, so that a mixture shows.
template <std::size_t Words>
void check_repeats_stay_whole(int count) {
  using Element = std::array<int, Words>;
  std::vector<Element> values(static_cast<std::size_t>(count));
  std::vector<int> indices;
  for (int i = 0; Element & value : values) {
    indices.push_back(i % 5);
    value.fill(i++);
  }
  const kjit::Array<Element> source = kjit::from_vector(values);
  const kjit::Array<Element> five = kjit::empty<Element>(5);
  const kjit::Array<Element> half = kjit::empty<Element>(count / 2);
  const kjit::Array<Element> broadcast = kjit::empty<Element>({count / 5, 5}, {0, 1});
  const auto check = [&](const kjit::Array<Element>& to, const kjit::Array<Element>& distinct) {
    distinct.template reinterpret<int>().fill(-1);
    kjit::copy(to, source.reshape(to.shape()));
    std::int64_t wrong = 0;
    const std::vector<Element> result = distinct.to_vector();
    for (std::size_t i = 0; i < result.size(); ++i) {
      const auto origin = static_cast<std::size_t>(result[i][0]);
      wrong +=
          origin >= values.size() || origin % result.size() != i || result[i] != values[origin];
    }
    EXPECT_EQ(wrong, 0) << Words << " words";
  };
  check(five.indexed({kjit::from_vector(indices)}), five);
  check(broadcast, broadcast.select(0, 0));
  check(kjit::bucketed({half, half}), half);
}

TEST_P(Copy, AnElementThatIsWrittenSeveralTimesGetsOneSourceWhole) {
  check_repeats_stay_whole<3>(here().is_cuda() ? 2'500'000 : 100'000);
  check_repeats_stay_whole<4>(50'000);
  check_repeats_stay_whole<1000>(1000);
}

TEST_P(Copy, TransposesEveryElementSizeWithRaggedEdgesAndBatches) { check_transposes(); }

TEST_F(CopyOnGpu, ItsKernelsWorkAsPtxToo) {
  const Finished finished =
      run({built("bin/kjit-tests"), "--gtest_filter=Copy.Transposes*/cuda:*Fill*/cuda"},
          {{"CUDA_FORCE_PTX_JIT", "1"},
           {"CUDA_CACHE_DISABLE", "1"},
           {"GTEST_TOTAL_SHARDS", {}},
           {"GTEST_SHARD_INDEX", {}}});
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  EXPECT_THAT(finished.out, HasSubstr("OK ] Copy.Transposes"));
}

TEST_P(Copy, LargePageableMemoryGoesThereAndBackFromSeveralThreads) {
  const auto trip = [device = here()] {
    const kjit::StreamScope scope{kjit::Stream(device)};
    check_large_round_trip(device);
  };
  trip();
  const std::jthread other(trip);
  trip();
}

TEST_F(CopyOnGpu, TransposesMoreElementsThan32BitsCount) {
  const int n = 66'000;
  if (here().free_memory() < std::size_t{10} << 30) GTEST_SKIP() << "too little memory";
  const auto x = kjit::zeros<unsigned char>({n, n});
  const auto y = kjit::full<unsigned char>({n, n}, 1);
  const std::vector<unsigned char> row = noise(n);
  kjit::copy(x.select(0, -1), kjit::from_vector(row));
  kjit::copy(y, x.transpose());
  EXPECT_TRUE(y.select(1, -1).to_vector() == row);
  EXPECT_THAT(y.select(1, -2).to_vector(), Each(0));
}

TEST_P(Copy, AWrongOneLeavesTheDestinationUntouched) {
  const kjit::Array<int> y = kjit::full<int>(4, 7);
  const kjit::Array<int> x = kjit::zeros<int>(4);
  EXPECT_REFUSED(ArgumentError, "got Array<int> of shape [4] from Array<int> of shape [5]",
                 kjit::copy(y, kjit::zeros<int>(5)));
  EXPECT_REFUSED(ArgumentError, "from Array<int> of shape [2, 2]",
                 kjit::copy(y, x.reshape({2, 2})));
  EXPECT_REFUSED(ArgumentError, "from Array<float>", kjit::copy(y, kjit::zeros<float>(4)));
  EXPECT_REFUSED(ArgumentError, "writable", kjit::copy(y.read_only(), x));
  EXPECT_REFUSED(ArgumentError, "4 elements at offset 1 are out of range for a destination of 4",
                 kjit::copy(y, x, {.destination_offset = 1}));
  EXPECT_REFUSED(ArgumentError, "out of range for a source",
                 kjit::copy(y, x, {.source_offset = 5}));
  EXPECT_REFUSED(ArgumentError, "out of range",
                 kjit::copy(y, x, {.source_offset = 1, .count = INT64_MAX}));
  EXPECT_REFUSED(ArgumentError, "negative", kjit::copy(y, x, {.count = -1}));
  EXPECT_REFUSED(ArgumentError, "1-D", kjit::copy(y.reshape({2, 2}), x, {.count = 1}));
  EXPECT_REFUSED(ArgumentError, "empty handle", kjit::copy(y, kjit::Array<int>()));
  EXPECT_THAT(y.to_vector(), Each(7));
}

TEST_P(Copy, AnIndexOutOfRangeTouchesNothingAndIsReported) {
  const kjit::Array<int> x = kjit::zeros<int>(8);
  const kjit::Array<int> view = x.slice({0, 4}).indexed({kjit::from_vector({1, 4})});
  EXPECT_REFUSED(BoundsError, "the index 4 in an index array for a dimension of 4", view.fill(9),
                 here().synchronize());
  EXPECT_THAT(x.to_vector(), ElementsAre(0, 9, 0, 0, 0, 0, 0, 0));
  EXPECT_THROW(view.to_vector(), kjit::BoundsError);
}

TEST_F(CopyOnGpu, ToOrFromPinnedMemoryDoesNotWait) {
  const kjit::Array<int> up = kjit::arange<int>(8, kjit::pinned);
  const kjit::Array<int> down = kjit::zeros<int>(8, kjit::pinned);
  const kjit::Array<int> x = kjit::zeros<int>(4);
  const kjit::Stream stream;
  {
    const Gate gate(stream);
    kjit::copy(x, up.slice({0, 4}), stream);
    kjit::copy(down.slice({.step = 2}), x, stream);
    kjit::copy(x, up.slice({.step = -2}), stream);
    EXPECT_FALSE(stream.is_idle());
    EXPECT_EQ(down.data()[2], 0);
  }
  EXPECT_THAT(down.to_vector(), ElementsAre(0, 0, 1, 0, 2, 0, 3, 0));
  EXPECT_THAT(x.to_vector(), ElementsAre(7, 5, 3, 1));
}

TEST_F(CopyOnGpu, PageableMemoryIsFreeOnReturn) {
  std::vector host = {1, 2, 3, 4};
  const kjit::Array<int> borrowed = kjit::wrap(host.data(), 4, cpu());
  const kjit::Array<int> x = kjit::zeros<int>(2);
  for (const int step : {1, 2}) {
    delay(kjit::current_stream());
    kjit::copy(x, borrowed.slice({0, 2 * step, step}));
    host = {0, 0, 0, 0};
    kjit::copy(borrowed.slice({0, 2 * step, step}), x);
    EXPECT_THAT(host, step == 1 ? ElementsAre(1, 2, 0, 0) : ElementsAre(1, 0, 0, 0));
  }
}

TEST_F(CopyOnGpu, RunsOnTheDestinationsStreamIfThatIsAGpuAndElseOnTheSources) {
  const kjit::Array<int> near = kjit::full<int>(1, 1);
  const kjit::Array<int> far = kjit::full<int>(1, 2, second_context());
  const kjit::Array<int> host = kjit::full<int>(1, 3, kjit::pinned);
  const kjit::Graph graph = kjit::capture(kjit::Stream(), [&] {
    kjit::copy(far, host);  // On the other device's stream, and so at once.
    kjit::copy(host, near);
    kjit::copy(near, far);
  });
  const auto values = [&] {
    return std::vector{near.to_vector()[0], far.to_vector()[0], host.to_vector()[0]};
  };
  EXPECT_THAT(values(), ElementsAre(1, 3, 3));
  graph.launch();
  EXPECT_THAT(values(), ElementsAre(3, 3, 1));
}

}  // namespace
}  // namespace testing_kjit
