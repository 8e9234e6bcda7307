// Updates, branches, and graphs inside graphs.

#include <future>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

class SteeredGraphs : public EveryDeviceTest {
 protected:
  static void add(const kjit::Array<int>& y, int amount) {
    static const kjit::Kernel kernel =
        kjit::Module::from_dialect(
            "[[kjit::kernel]] void add(kjit::View<int> y, int n) { y[kjit::tid()] += n; }")
            .kernel("add");
    kernel.launch(y.size(), y, amount);
  }
  static kjit::Array<int> number(int value) { return kjit::full<int>(1, value); }
  static int value_of(const kjit::Array<int>& y) { return y.to_vector().at(0); }

  /// Captures a loop that counts `left` down to 0.
  static void repeat(const kjit::Array<int>& left, const std::function<void()>& body) {
    kjit::capture_while(left, [&] {
      body();
      add(left, -1);
    });
  }
};
FOR_CPU_AND_CUDA(SteeredGraphs);

TEST_P(SteeredGraphs, AnUpdateGivesNewArgumentsAndExtentsWithoutInstantiating) {
  const auto x = kjit::zeros<int>(2);
  const kjit::Graph graph = kjit::capture([&] { add(x, 1); });
  const void* executable = graph.native_executable();
  graph.launch();
  kjit::Array<int> y = kjit::zeros<int>(5000);
  graph.update([&] { add(y, 7); });
  EXPECT_EQ(graph.native_executable(), executable);
  EXPECT_THAT(y.to_vector(), Each(0));
  graph.launch(kjit::Stream());
  EXPECT_THAT(x.to_vector(), Each(1));
  EXPECT_THAT(y.to_vector(), Each(7));
}

TEST_P(SteeredGraphs, WorkOfAnotherShapeIsCapturedAfreshAndAFailureChangesNothing) {
  const auto y = number(0);
  const kjit::Stream stream;
  const kjit::Graph graph = kjit::capture(stream, [&] { add(y, 1); });
  graph.update([&] {
    y.fill(10, stream);
    add(y, 2);
  });
  EXPECT_EQ(value_of(y), 0);
  EXPECT_THROW(graph.update([&] {
    add(y, 100);
    throw std::logic_error("no");
  }),
               std::logic_error);
  graph.launch();
  EXPECT_EQ(value_of(y), 12);
  EXPECT_REFUSED(ArgumentError, "empty handle", kjit::Graph().update([] {}));
}

TEST_P(SteeredGraphs, LaunchesKeepTheirOrderAroundOtherWorkInAnUpdate) {
  const kjit::Kernel scale =
      kjit::Module::from_cuda("__global__ void k(char by, int* y) { y[threadIdx.x] *= by; }")
          .kernel("k");
  const auto y = number(0);
  const kjit::Stream stream;
  const kjit::Graph graph = kjit::capture(stream, [] {});
  const std::vector<std::function<void()>> between = {
      [] {}, [] {}, [&] { kjit::copy(y, kjit::sum(y)); }, [] {}, [&] { stream.native_handle(); },
      [] {}};
  int amount = 0;
  for (const auto& other : between) {
    graph.update([&] {
      add(y, ++amount);
      other();
      scale.launch(kjit::Grid{}, 3, y);
    });
    y.zero();
    graph.launch();
    EXPECT_EQ(value_of(y), 3 * amount);
  }
}

TEST_P(SteeredGraphs, AnUpdateLetsGoOfTheOldArrays) {
  const auto memory = number(0);
  const auto is_freed = std::make_shared<std::atomic<bool>>();
  const kjit::Graph graph = kjit::capture(
      [&] { add(kjit::wrap(memory.data(), 1, here(), [is_freed] { *is_freed = true; }), 1); });
  graph.launch();
  kjit::synchronize();
  EXPECT_FALSE(*is_freed);
  graph.update([&] { add(memory, 1); });
  kjit::synchronize();
  EXPECT_TRUE(*is_freed);
}

TEST_P(SteeredGraphs, OneThreadReplaysWhileAnotherUpdates) {
  const auto y = number(0);
  const auto other = number(0);
  const kjit::Stream stream;
  const kjit::Graph graph = kjit::capture(stream, [&] { add(y, 1); });
  auto replays = std::async(std::launch::async, [&] {
    for (int i = 0; i < 300; ++i) graph.launch();
  });
  for (int i = 0; i < 60; ++i) {
    graph.update([&] {
      add(y, 1);
      if (i % 3 == 0) add(other, 1);
    });
  }
  replays.get();
  EXPECT_EQ(value_of(y), 300);
}

TEST_P(SteeredGraphs, ALoopTestsItsFlagBeforeEachTurn) {
  const auto left = number(5);
  const auto y = number(0);
  const auto work = [&](int step) {
    add(y, 100);
    repeat(left, [&] { add(y, step); });
    add(y, 1000);
  };
  const kjit::Graph graph = kjit::capture([&] { work(1); });
  graph.launch();
  EXPECT_EQ(value_of(y), 1105);
  graph.launch();
  EXPECT_EQ(value_of(y), 2205);
  const void* executable = graph.native_executable();
  graph.update([&] { work(2); });
  EXPECT_EQ(graph.native_executable(), executable);
  left.fill(3, kjit::Stream());
  graph.launch();
  EXPECT_EQ(value_of(y), 3311);
}

TEST_P(SteeredGraphs, AFlagIsAnyRealNumber) {
  const auto runs = [](const kjit::AnyArray& flag) {
    const auto y = number(0);
    kjit::capture([&] { kjit::capture_if(flag, [&] { add(y, 1); }); }).launch();
    return value_of(y) == 1;
  };
  EXPECT_TRUE(runs(kjit::full<bool>(1, true)));
  EXPECT_TRUE(runs(kjit::full<std::int64_t>(1, std::numeric_limits<std::int64_t>::min())));
  EXPECT_TRUE(runs(kjit::full<double>(1, 0.25)));
  EXPECT_TRUE(runs(kjit::full<int>(1, 1, kjit::pinned)));
  EXPECT_FALSE(runs(kjit::full<float>(1, -0.0F)));
  EXPECT_FALSE(runs(kjit::from_vector<std::uint8_t>({1, 0, 1}).slice({1, 3})));
  EXPECT_REFUSED(ArgumentError, "at least one real", runs(kjit::zeros<int>(0)));
  EXPECT_REFUSED(ArgumentError, "at least one real", runs(kjit::zeros<std::complex<float>>(1)));
  EXPECT_REFUSED(UnsupportedError, "only inside a capture", kjit::capture_if(number(1), [] {}));
  if (here().is_cuda()) {
    EXPECT_REFUSED(ArgumentError, "flag is on cpu", runs(kjit::zeros<int>(1, cpu())));
  }
}

TEST_P(SteeredGraphs, BranchesNestAndHoldTemporariesCopiesAndAlgorithms) {
  const auto outer = number(3);
  const auto y = number(0);
  const kjit::Graph graph = kjit::capture([&] {
    kjit::Array<int> ones = kjit::full<int>(4, 1);
    repeat(outer, [&] {
      const kjit::Array<int> inner = kjit::sum(ones);
      ones = {};
      kjit::full<int>(4, 9);  // It must not take the memory that the next turn reads.
      repeat(inner, [&] { kjit::capture_if(outer, [&] { add(y, 1); }); });
      kjit::capture_if(inner, [] {});
    });
  });
  graph.launch();
  EXPECT_EQ(value_of(y), 12);
}

TEST_P(SteeredGraphs, OtherStreamsAndEarlierEventsGoThroughABranch) {
  const auto left = number(2);
  const auto y = number(0);
  const auto z = number(0);
  const kjit::Stream side;
  const kjit::Stream late;
  const kjit::Event start;
  const auto on = [](const kjit::Stream& stream, const kjit::Array<int>& array, int amount) {
    const kjit::StreamScope scope(stream);
    add(array, amount);
  };
  const kjit::Graph graph = kjit::capture([&] {
    start.record();
    side.wait(start);
    on(side, z, 100);
    repeat(left, [&] {
      on(side, z, 1);
      add(y, 1);
    });
    late.wait(start);
    on(late, y, 10);
  });
  EXPECT_EQ(value_of(y), 0);
  graph.launch();
  EXPECT_EQ(value_of(y), 12);
  EXPECT_EQ(value_of(z), 102);
}

TEST_P(SteeredGraphs, ABodyThatThrowsIsLeftOut) {
  const auto y = number(0);
  const auto always = number(1);
  const auto broken = [&] {
    kjit::capture_while(always, [&] {
      add(y, 100);
      throw std::logic_error("no");
    });
  };
  EXPECT_THROW(kjit::capture(broken), std::logic_error);
  EXPECT_REFUSED(UnsupportedError, "inside the body",
                 kjit::capture([&] { kjit::capture_if(always, [] { kjit::end_capture(); }); }));
  kjit::capture([&] {
    EXPECT_THROW(broken(), std::logic_error);
    add(y, 1);
  }).launch();
  EXPECT_EQ(value_of(y), 1);
}

TEST_P(SteeredGraphs, AReplayIsCapturedAsTheGraphIsThen) {
  const auto y = number(0);
  const auto left = number(0);
  kjit::Graph plain = kjit::capture([&] { add(y, 1); });
  kjit::Graph looping = kjit::capture([&] {
    left.fill(2);
    repeat(left, [&] { plain.launch(); });
  });
  const auto turns = number(3);
  const kjit::Graph outer = kjit::capture([&] {
    plain.launch();
    kjit::capture(kjit::Stream(), [] {}).launch();
    repeat(turns, [&] { looping.launch(); });
  });
  EXPECT_EQ(value_of(y), 0);
  plain.update([&] { plain.launch(); });
  plain.update([&] { add(y, 101); });
  kjit::capture([&] { plain.launch(); }).launch();
  plain = looping = {};
  kjit::synchronize();
  outer.launch();
  EXPECT_EQ(value_of(y), 108);
}

TEST_P(SteeredGraphs, AFailedCheckInAnInnerGraphIsThrown) {
  const kjit::Kernel kernel =
      kjit::Module::from_dialect("[[kjit::kernel]] void k(kjit::View<int> y) { y[4] = 1; }",
                                 {.check_bounds = true})
          .kernel("k");
  const auto y = number(1);
  const kjit::Graph inner = kjit::capture([&] { kernel.launch(1, y); });
  const kjit::Graph outer = kjit::capture([&] { kjit::capture_if(y, [&] { inner.launch(); }); });
  EXPECT_THROW((outer.launch(), kjit::synchronize()), kjit::BoundsError);
  y.zero();
  outer.launch();
  kjit::synchronize();
}

TEST_P(SteeredGraphs, AFailedCheckEndsALoop) {
  const kjit::Kernel kernel = kjit::Module::from_dialect(
                                  "#include <cassert>\n[[kjit::kernel]] void k(kjit::View<int> y) "
                                  "{ assert(y[0] != 2); --y[0]; }",
                                  {.check_bounds = true})
                                  .kernel("k");
  const auto left = number(4);
  const kjit::Graph graph =
      kjit::capture([&] { kjit::capture_while(left, [&] { kernel.launch(1, left); }); });
  EXPECT_THROW((graph.launch(), kjit::synchronize()), kjit::BoundsError);
  EXPECT_EQ(value_of(left), 2);
}

using GpuBranches = GpuTest;

TEST_F(GpuBranches, CopyToPinnedMemory) {
  const auto flag = kjit::full<int>(1, 7);
  const auto pinned = kjit::zeros<int>(1, kjit::pinned);
  const auto copy_to = [&](const kjit::Array<int>& host) {
    kjit::capture([&] { kjit::capture_if(flag, [&] { kjit::copy(host, flag); }); }).launch();
    return host.to_vector();
  };
  EXPECT_THAT(copy_to(pinned), ElementsAre(7));
  EXPECT_REFUSED(UnsupportedError, "pageable", copy_to(kjit::zeros<int>(1, cpu())));
}

TEST_F(GpuBranches, RefuseAnEventInABody) {
  const auto flag = kjit::zeros<int>(1);
  EXPECT_REFUSED(UnsupportedError, "move events",
                 kjit::capture([&] { kjit::capture_if(flag, [] { kjit::Event().record(); }); }));
  EXPECT_THAT(flag.to_vector(), ElementsAre(0));
}

}  // namespace
}  // namespace testing_kjit
