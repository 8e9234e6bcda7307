#include <thread>

#include "tests/harness/gpu.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Graphs);
using GraphsOnGpu = GpuTest;

TEST_P(Graphs, AKernelsFirstLaunchMayBeCapturedAndReplayedOnAnyStream) {
  const kjit::Array<float> x = kjit::full<float>(100, 1);
  const kjit::Array<float> y = kjit::zeros<float>(100);
  const kjit::Graph graph = kjit::capture(kjit::Stream(), [&] { axpy().launch(100, 2, x, y); });
  EXPECT_THAT(y.to_vector(), Each(0));
  graph.launch();
  x.fill(10);
  graph.launch(kjit::Stream());
  graph.launch(kjit::Stream(kjit::devices().back()));
  graph.launch(kjit::Stream(cpu()));
  EXPECT_THAT(y.to_vector(), Each(62));
}

TEST_P(Graphs, ArraysMadeInACaptureAreUsableAfterEachReplay) {
  kjit::Array<int> made;
  kjit::begin_capture();
  EXPECT_TRUE(kjit::current_stream().is_capturing());
  made = kjit::bucketed({kjit::from_vector({1, 2}), kjit::full<int>(1, 3), kjit::zeros<int>(1)})
             .slice({.step = -1})
             .clone();
  const kjit::Graph graph = kjit::end_capture();
  for (int replay = 0; replay < 2; ++replay) {
    graph.launch();
    EXPECT_THAT(made.to_vector(), ElementsAre(0, 3, 2, 1));
    made.zero();
  }
}

TEST_P(Graphs, ForkedStreamsAreOrderedAndJoined) {
  const kjit::Array<int> x = kjit::zeros<int>(1 << 16);
  const kjit::Array<int> y = kjit::zeros_like(x);
  const kjit::Array<int> z = kjit::zeros_like(x);
  const kjit::Stream left;
  const kjit::Stream right;
  const kjit::Event fork;
  const kjit::Graph graph = kjit::capture([&] {
    fork.record();
    left.wait(fork);
    right.wait(left);
    delay(left);
    x.fill(1, left);
    kjit::copy(y, x, right);
    x.fill(2);
    kjit::copy(z, x, left);
  });
  EXPECT_FALSE(left.is_capturing() || right.is_capturing());
  EXPECT_THAT(z.to_vector(), Each(0));
  graph.launch();
  EXPECT_THAT(y.to_vector(), Each(1));
  EXPECT_THAT(z.to_vector(), Each(2));
}

TEST_P(Graphs, EachReplayRecordsItsEvents) {
  const kjit::Array<int> x = kjit::empty<int>(1 << 20);
  const kjit::Event start;
  const kjit::Event end;
  const kjit::Graph graph = kjit::capture([&] {
    const kjit::ScopedTimer range("captured");
    start.record();
    x.fill(1);
    end.record();
    EXPECT_REFUSED(UnsupportedError, "still open", end.synchronize());
  });
  graph.launch();
  EXPECT_GT(kjit::elapsed_milliseconds(start, end), 0);
}

TEST_P(Graphs, AnExceptionEndsTheCaptureAndPropagates) {
  const kjit::Array<int> x = kjit::zeros<int>(1);
  const kjit::Stream forked;
  const auto work = [&] {
    forked.wait(kjit::current_stream());
    x.fill(1, forked);
    throw std::logic_error("mine");
  };
  EXPECT_THROW(kjit::capture(work), std::logic_error);
  EXPECT_THAT(x.to_vector(), Each(0));
  x.fill(2, forked);
  EXPECT_THAT(x.to_vector(), Each(2));
  EXPECT_REFUSED(ArgumentError, "no capture", kjit::end_capture());
}

TEST_P(Graphs, WhatCannotBeCapturedIsRefusedAndTheCaptureGoesOn) {
  const kjit::Array<int> x = kjit::zeros<int>(1);
  const kjit::Graph empty = kjit::capture([] {});
  const kjit::Graph graph = kjit::capture([&] {
    EXPECT_REFUSED(UnsupportedError, "reading an array", x.to_vector());
    EXPECT_REFUSED(UnsupportedError, "waiting for a stream", kjit::current_stream().synchronize());
    EXPECT_REFUSED(UnsupportedError, "querying a stream", kjit::current_stream().is_idle());
    EXPECT_REFUSED(UnsupportedError, "synchronising a device", kjit::synchronize());
    EXPECT_REFUSED(UnsupportedError, "capturing already", kjit::begin_capture());
    if (here().is_cuda()) {
      const kjit::PoolScope off(here(), false);
      EXPECT_REFUSED(UnsupportedError, "with its pool off", kjit::empty<int>(1));
    }
    x.fill(1);
  });
  empty.launch();
  graph.launch();
  EXPECT_THAT(x.to_vector(), Each(1));
}

/// One of everything, each with work behind it.
struct Bystanders {
  Bystanders() {
    const kjit::PoolScope off(kjit::current_device(), false);
    plain = kjit::zeros<float>(1000);
    kernel.launch(stream, 1, 1, pooled, plain);
    kjit::copy(pinned.slice({0, 1000}), plain, stream);
    graph.launch(stream);
    event.record(stream);
  }

  kjit::Stream stream;
  kjit::Event event;
  kjit::Kernel kernel = axpy();
  kjit::Array<float> plain;
  kjit::Array<float> pooled = kjit::zeros<float>(1000);
  kjit::Array<float> pinned = kjit::empty<float>(5 << 20, kjit::pinned);
  kjit::Graph graph = kjit::capture(stream, [this] { pooled.zero(); });
};

TEST_P(Graphs, ACaptureSurvivesWhateverIsDestroyedMeanwhile) {
  const kjit::Array<float> y = kjit::zeros<float>(10);
  auto dropped_here = std::make_unique<Bystanders>();
  auto dropped_there = std::make_unique<Bystanders>();
  auto used = std::make_unique<Bystanders>();
  const kjit::Graph graph = kjit::capture([&] {
    used->stream.wait(kjit::current_stream());
    used->plain.fill(3, used->stream);
    used->event.record(used->stream);
    used->kernel.launch(10, 1, used->plain, y);
    dropped_here.reset();
    std::thread([&] { dropped_there.reset(), used.reset(); }).join();
  });
  graph.launch();
  graph.launch();
  EXPECT_THAT(y.to_vector(), Each(6));
}

TEST_P(Graphs, DroppingTheOnlyHandleToACapturingStreamCancelsTheCapture) {
  kjit::begin_capture(kjit::Stream());
  here().synchronize();
  EXPECT_THAT(kjit::full<int>(1, 1).to_vector(), Each(1));
}

TEST_P(Graphs, CapturedAllocationsAreAllGivenBack) {
  std::optional<AllocatorScope> counted;
  if (here().is_cpu()) counted.emplace();
  const auto in_use = [&] {
    return here().synchronize(), counted ? counted->counts->live : kjit::pool_usage(here()).used;
  };
  const std::uint64_t before = in_use();
  for (int round = 0; round < 100; ++round) {
    kjit::Array<int> kept;
    const kjit::Graph graph = kjit::capture([&] { kept = kjit::full<int>(1000, round).clone(); });
    graph.launch();
    graph.launch();
    ASSERT_EQ(kept.to_vector().back(), round);
    ASSERT_GT(in_use(), before);
  }
  EXPECT_EQ(in_use(), before);
}

TEST_P(Graphs, ModulesCanBeLoadedBeforehand) {
  const FreshCache cache;
  const auto one =
      kjit::Module::from_dialect("[[kjit::kernel]] void k(kjit::View<int> y) { y[0] = 1; }");
  const auto other =
      kjit::Module::from_dialect("[[kjit::kernel]] void k(kjit::View<int> y) { y[0] = 2; }");
  one.load();
  EXPECT_EQ(kjit::Cache().list().size(), 2U);
  kjit::load_all_modules();
  kjit::Cache().clear();
  EXPECT_EQ(result_of(one) + result_of(other), 3);
  EXPECT_THAT(kjit::Cache().list(), IsEmpty());
}

TEST_F(GraphsOnGpu, TemporariesInACaptureShareMemory) {
  const std::uint64_t before = (here().synchronize(), kjit::pool_usage(here()).used);
  kjit::Array<int> x = kjit::full<int>(1000, 5);
  const kjit::Graph graph = kjit::capture([&] {
    for (int i = 0; i < 50; ++i) x = x.clone();
  });
  graph.launch();
  EXPECT_THAT(x.to_vector(), Each(5));
  EXPECT_EQ(kjit::pool_usage(here()).used, before + (3 * x.size_bytes()));
}

TEST_F(GraphsOnGpu, AStridedHostCopyReadsAndWritesAtEachReplay) {
  std::vector in = {1, 0, 2, 0};
  std::vector out = {0, 0, 0, 0};
  const kjit::Array<int> x = kjit::zeros<int>(2);
  const kjit::Graph graph = kjit::capture([&] {
    kjit::copy(x, kjit::wrap(in.data(), {2}, {2}, cpu()));
    kjit::copy(kjit::wrap(&out[3], {2}, {-2}, cpu()), x);
  });
  for (const int value : {5, 6}) {
    in[0] = value;
    graph.launch();
    kjit::current_stream().synchronize();
    EXPECT_THAT(out, ElementsAre(0, 2, 0, value));
  }
}

TEST_F(GraphsOnGpu, AnotherLibrarysGraphKeepsWhatItNeeds) {
  const BareContext context;
  CUstream foreign = nullptr;
  BARE(cuStreamCreate, &foreign, CU_STREAM_NON_BLOCKING);
  const kjit::Array<float> result = kjit::zeros<float>(10, kjit::pinned);
  here().synchronize();
  const std::uint64_t before = kjit::pool_usage(here()).used;
  CUgraph graph = nullptr;
  {
    auto bystanders = std::make_unique<Bystanders>();
    const kjit::Array<float> y = kjit::empty<float>(10);
    delay(kjit::current_stream());
    y.fill(1);
    BARE(cuStreamBeginCapture, foreign, CU_STREAM_CAPTURE_MODE_GLOBAL);
    const kjit::StreamScope scope(kjit::Stream::wrap(foreign));
    axpy().launch(10, 2, kjit::full<float>(10, 1), y);
    bystanders.reset();
    kjit::copy(result, y.slice({.step = -1}));
    BARE(cuStreamEndCapture, foreign, &graph);
  }
  here().synchronize();
  kjit::full<float>(10, -1).synchronize();

  CUgraphExec executable = nullptr;
  BARE(cuGraphInstantiateWithFlags, &executable, graph, 0);
  BARE(cuGraphDestroy, graph);
  for (int replay = 0; replay < 2; ++replay) BARE(cuGraphLaunch, executable, foreign);
  BARE(cuStreamSynchronize, foreign);
  EXPECT_THAT(result.to_vector(), Each(5));

  BARE(cuGraphExecDestroy, executable);
  BARE(cuStreamDestroy, foreign);
  EXPECT_TRUE(
      eventually([&] { return here().synchronize(), kjit::pool_usage(here()).used == before; }));
}

}  // namespace
}  // namespace testing_kjit
