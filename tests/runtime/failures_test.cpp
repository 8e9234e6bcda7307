// Which wait throws a failed check, and what a lost or reset context says.

#include <iostream>
#include <thread>

#include "tests/harness/gpu.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Failures);
using FailuresOnGpu = GpuTest;

/// Writes `y[at]`, where y has 4 elements.
void poke(const kjit::Stream& stream, const kjit::Array<int>& y, int at) {
  static const kjit::Kernel kernel =
      kjit::Module::from_dialect(
          "[[kjit::kernel]] void poke(kjit::View<int> y, int at) { y[at] = 1; }",
          {.check_bounds = true})
          .kernel("poke");
  kernel.launch(stream, 1, y, at);
}

kjit::Array<int> four_ints() { return kjit::zeros<int>(4); }

template <class Work>
void in_another_thread(Work work) {
  const kjit::Device device = kjit::current_device();
  std::thread([&] {
    const kjit::DeviceScope scope(device);
    EXPECT_NO_THROW(work());
  }).join();
}

TEST_P(Failures, EachWaitThatCoversTheWorkThrowsOnce) {
  const kjit::Stream stream;
  const kjit::Array<int> y = four_ints();
  const kjit::Event after;
  const std::vector<std::function<void()>> waits = {
      [&] { stream.synchronize(); },
      [&] { after.synchronize(); },
      [&] { y.synchronize(); },
      [&] { y.slice({1, 2}).to_vector(); },
      [&] { here().synchronize(); },
      [&] { kjit::synchronize(); },
      [&] { kjit::copy(kjit::empty<int>(4, cpu()), y); }};
  for (const auto& wait : waits) {
    poke(stream, y, 9);
    after.record(stream);
    EXPECT_REFUSED(BoundsError, "the index [9]", wait());
    for (const auto& again : waits) again();
  }
}

TEST_P(Failures, OtherWaitsDoNotThrow) {
  const kjit::Stream stream;
  const kjit::Stream other;
  const kjit::Array<int> bad = four_ints();
  const kjit::Array<int> good = four_ints();
  const kjit::Event before;
  poke(stream, good, 0);
  before.record(stream);
  poke(stream, bad, 9);
  poke(stream, good, 1);
  other.wait(stream);
  other.synchronize();
  before.synchronize();
  EXPECT_THAT(good.to_vector(), ElementsAre(1, 1, 0, 0));
  if (here().is_cuda()) cpu().synchronize();
  {
    const kjit::ScopedTimer timer("poke", stream, [](double) {});
  }
  EXPECT_REFUSED(BoundsError, "the index [9]", bad.to_vector());
}

TEST_P(Failures, ConcurrentRequestsEachGetTheirOwn) {
  const kjit::Device device = here();
  for (const bool share_a_stream : {false, true}) {
    std::vector<std::jthread> threads(4);
    for (int id = 0; std::jthread & thread : threads) {
      thread = std::jthread([=, index = 10 + id++] {
        const kjit::StreamScope scope(share_a_stream ? kjit::current_stream(device)
                                                     : kjit::Stream(device));
        for (int request = 0; request < 100; ++request) {
          const kjit::Array<int> y = four_ints();
          const bool is_bad = (request + index) % 3 == 0;
          poke(kjit::current_stream(), y, is_bad ? index : 2);
          if (is_bad) {
            EXPECT_REFUSED(BoundsError, "[" + std::to_string(index) + "]", y.to_vector());
          } else {
            EXPECT_THAT(y.to_vector(), ElementsAre(0, 0, 1, 0));
          }
        }
      });
    }
  }
  device.synchronize();
}

TEST_P(Failures, AnotherThreadsWiderWaitDoesNotHideIt) {
  const kjit::Stream stream;
  const kjit::Array<int> y = four_ints();
  poke(stream, y, 9);
  in_another_thread([&] {
    EXPECT_THROW(stream.synchronize(), kjit::BoundsError);
    kjit::synchronize();
  });
  EXPECT_THROW(y.synchronize(), kjit::BoundsError);
  poke(stream, y, 9);
  in_another_thread([&] { EXPECT_THROW(kjit::synchronize(), kjit::BoundsError); });
  EXPECT_THROW(stream.synchronize(), kjit::BoundsError);
  kjit::synchronize();
  y.synchronize();
}

TEST_P(Failures, ItOutlivesItsStreamItsArrayAndLaterWrites) {
  const kjit::Array<int> y = four_ints();
  poke(kjit::Stream(), y, 8);
  y.fill(3, kjit::Stream());
  EXPECT_REFUSED(BoundsError, "[8]", y.synchronize());
  poke(kjit::Stream(), four_ints(), 9);
  EXPECT_REFUSED(BoundsError, "[9]", kjit::synchronize());
}

TEST_P(Failures, ThousandsOfUnawaitedLaunchesKeepTheirOwn) {
  const kjit::Stream stream;
  const kjit::Array<int> good = four_ints();
  const kjit::Array<int> always = four_ints();
  const kjit::Array<int> once = four_ints();
  for (int i = 0; i < 1000; ++i) {
    poke(stream, good, 0);
    poke(stream, always, 4 + i);
    poke(stream, once, i == 700 ? -1 : 0);
  }
  good.synchronize();
  EXPECT_REFUSED(BoundsError, "[-1]", once.synchronize());
  EXPECT_REFUSED(BoundsError, "[4]", stream.synchronize());
  kjit::synchronize();
}

TEST_F(FailuresOnGpu, ABadIndexBelongsToTheDestinationOfItsCopy) {
  const kjit::Array<int> source = four_ints();
  const kjit::Array<int> picked = kjit::zeros<int>(1, kjit::pinned);
  kjit::copy(picked, source.indexed({kjit::from_vector({7})}), kjit::Stream());
  source.synchronize();
  EXPECT_REFUSED(BoundsError, "the index 7", picked.synchronize());
}

TEST_F(FailuresOnGpu, EachReplayOfAGraphHasItsOwn) {
  const kjit::Kernel kernel = kjit::Module::from_dialect(R"(
    [[kjit::kernel]] void k(kjit::View<int> turn) { assert(++turn[0] % 3 != 2); })")
                                  .kernel("k");
  const kjit::Array<int> turn = kjit::zeros<int>(1);
  const kjit::Graph graph = kjit::capture([&] { kernel.launch(1, turn); });
  const std::array<kjit::Stream, 3> streams = {kjit::Stream(), kjit::Stream(), kjit::Stream()};
  for (const bool overlap : {true, false}) {
    if (overlap) delay(streams[0]);
    for (const kjit::Stream& stream : streams) {
      graph.launch(stream);
      if (!overlap) eventually([&] { return stream.is_idle(); });
    }
    streams[2].synchronize();
    streams[0].synchronize();
    EXPECT_REFUSED(BoundsError, "assert", streams[1].synchronize());
  }
}

TEST_F(FailuresOnGpu, AReplayByOtherCodeIsReportedToo) {
  const BareContext context;
  const kjit::Array<int> y = four_ints();
  const kjit::Stream stream;
  const kjit::Graph ours = kjit::capture(stream, [&] { poke(stream, y, 5); });
  CUgraph theirs = nullptr;
  CUgraphExec executable = nullptr;
  kjit::synchronize();
  BARE(cuStreamBeginCapture, stream.native_handle(), CU_STREAM_CAPTURE_MODE_GLOBAL);
  poke(stream, y, 6);
  BARE(cuStreamEndCapture, stream.native_handle(), &theirs);
  BARE(cuGraphInstantiateWithFlags, &executable, theirs, 0);
  for (int replay = 0; replay < 2; ++replay) {
    BARE(cuGraphLaunch, ours.native_executable(), stream.native_handle());
    EXPECT_REFUSED(BoundsError, "[5]", here().synchronize());
    BARE(cuGraphLaunch, executable, stream.native_handle());
    EXPECT_REFUSED(BoundsError, "[6]", stream.synchronize());
  }
  BARE(cuGraphExecDestroy, executable);
  BARE(cuGraphDestroy, theirs);
}

TEST(FailuresOnCpu, AReplayThrowsAtOnce) {
  const kjit::DeviceScope scope(kjit::device("cpu"));
  const kjit::Array<int> y = four_ints();
  const kjit::Graph graph = kjit::capture([&] { poke(kjit::current_stream(), y, 9); });
  for (int replay = 0; replay < 2; ++replay) EXPECT_REFUSED(BoundsError, "[9]", graph.launch());
  y.synchronize();
}

SCENARIO(lose_the_context) {
  const kjit::Array<int> y = four_ints();
  const kjit::Stream stream;
  {
    const auto module = kjit::Module::from_cuda(
        "__global__ void earlier(int* y) { *y = 1; }"
        "__global__ void culprit(int* y) { for (int i = 0; i < 50; ++i) __nanosleep(1000000); " +
        arguments.at(0) + "; }");
    module.kernel("earlier").launch(stream, kjit::Grid{}, y);
    stream.synchronize();
    module.kernel("culprit").launch(stream, kjit::Grid{}, nullptr);
  }
  for (int wait = 0; wait < 2; ++wait) {
    try {
      wait == 0 ? stream.synchronize() : y.fill(1);
    } catch (const kjit::DeviceError& error) {
      std::cout << error.is_context_lost() << ' ' << error.code() << ' ' << error.what() << '\n';
    }
  }
  return 0;
}

TEST_F(FailuresOnGpu, ALostContextSaysSoAndNamesTheKernelsInFlight) {
  for (const auto& [fault, code] : {std::pair("*y = 1", "700"), std::pair("__trap()", "719")}) {
    const std::string line = std::string("1 ") + code +
                             " [^\n]*context is lost[^\n]*In flight: culprit\\. [^\n]*"
                             "KJIT_CHECK_BOUNDS[^\n]*compute-sanitizer\n";
    EXPECT_THAT(run(scenario("lose_the_context", {fault})).out, testing::MatchesRegex(line + line));
  }
}

SCENARIO(reset_the_gpu) {
  const kjit::Device before = kjit::current_device();
  const kjit::Kernel kernel = axpy();
  kjit::Array<float> old = kjit::full<float>(4, 1);
  kjit::Array<float> old_pinned = old.to(kjit::pinned);
  const kjit::Stream old_stream;
  kjit::set_stream(old_stream);
  const kjit::Graph old_graph = kjit::capture([&] { kernel.launch(4, 2, old, old); });
  poke(old_stream, four_ints(), 0);
  BARE(cuDevicePrimaryCtxReset, 0);

  const kjit::Array<float> y = kjit::full<float>(4, 1);
  kernel.launch(4, 2, kjit::full<float>(4, 3, kjit::pinned), y);
  poke(kjit::current_stream(), four_ints(), 0);
  std::cout << y.to_vector()[3] << (before == kjit::device("cuda:0"));
  const std::vector<std::function<void()>> uses = {
      [&] { old.fill(1); },
      [&] { old.to_vector(); },
      [&] { old_graph.launch(); },
      [&] { before.synchronize(); },
      [&] { old_stream.synchronize(); },
      [&] { poke(old_stream, kjit::empty<int>(4, before), 0); }};
  for (const auto& use : uses)
    std::cout << message_of<kjit::DeviceError>(use).starts_with("cuda:0 has been reset");
  old = old_pinned = {};
  kjit::synchronize();
  return 0;
}

TEST_F(FailuresOnGpu, AfterAResetOldHandlesThrowAndNewOnesWork) {
  const Finished finished = run(scenario("reset_the_gpu"));
  EXPECT_EQ(std::tuple(finished.status, finished.out + finished.err), std::tuple(0, "70111111"));
}

}  // namespace
}  // namespace testing_kjit
