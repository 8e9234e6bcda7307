// What a long-lived program relies on: drops that do not wait, shared streams, and timers in
// graphs.

#include <future>
#include <thread>

#include "tests/harness/gpu.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Service);
using ServiceOnGpu = GpuTest;

TEST_F(ServiceOnGpu, DroppingAHandleNeverWaitsForTheGpu) {
  kjit::Module module = kjit::Module::from_dialect("[[kjit::kernel]] void k() {}");
  module.kernel("k").launch(1);
  auto pinned = kjit::empty<char>(64 << 20, kjit::pinned);
  const void* address = pinned.data();
  auto pooled = kjit::zeros<float>(4);
  const kjit::PoolScope off(here(), false);
  auto plain = kjit::empty<char>(1 << 20);
  kjit::CudaArray image(kjit::dtype_of<float>(), {256, 256});
  kjit::Graph graph = kjit::capture([&, own = kjit::Array<char>(plain)] { own.zero(); });
  const kjit::Stream busy;
  const kjit::Stream other;
  kjit::synchronize();
  {
    const Gate gate(busy);
    module = {};
    pinned = plain = {};
    pooled = {};
    image = {};
    graph = {};
    other.synchronize();
    EXPECT_EQ(kjit::empty<char>(60 << 20, kjit::pinned).data(), address);
    kjit::empty<char>(1 << 20);
  }
  const BareContext context;
  unsigned flags = 0;
  EXPECT_NE(BARE_FUNCTION(cuMemHostGetFlags)(&flags, const_cast<void*>(address)), CUDA_SUCCESS);
}

TEST_F(ServiceOnGpu, NorForAnotherThreadThatIsReadingFromItsStream) {
  const kjit::StreamScope scope{kjit::Stream()};
  const kjit::Stream stream = kjit::current_stream();
  const kjit::Array<int> read = kjit::zeros<int>(4);
  std::vector<kjit::Array<int>> dropped(50);
  for (kjit::Array<int>& array : dropped) array = kjit::zeros<int>(4);
  const std::uint64_t used = kjit::pool_usage(here()).used;
  std::future<void> reading;
  {
    const Gate gate(stream);
    reading = std::async(std::launch::async, [&] {
      const kjit::StreamScope same(stream);
      read.to_vector();
    });
    for (; !dropped.empty(); dropped.pop_back())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  reading.get();
  here().synchronize();
  EXPECT_LE(kjit::pool_usage(here()).used, used - (sizeof(int) * 50 * 4));
}

TEST_F(ServiceOnGpu, ThePoolKeepsItsSpareBytesWhateverIsInUse) {
  kjit::reset_pool_release_threshold(here());
  const auto spare_after_a_request = [&] {
    kjit::zeros<char>(256 << 20);
    kjit::synchronize();
    const kjit::PoolUsage usage = kjit::pool_usage(here());
    return (usage.reserved - usage.used) >> 20;
  };
  {
    const auto weights = kjit::empty<char>(here().total_memory() / 7);
    EXPECT_GE(spare_after_a_request(), 256U);
    kjit::set_pool_release_threshold(here(), 1 << 30);
    EXPECT_LT(spare_after_a_request(), 256U);
    kjit::reset_pool_release_threshold(here());
    EXPECT_GE(spare_after_a_request(), 256U);
  }
  EXPECT_LE(spare_after_a_request(), here().total_memory() / 8 >> 20);
  kjit::trim_pool(here());
}

TEST_F(ServiceOnGpu, ACaptureReusesTheBestOfItsDroppedBlocks) {
  kjit::capture([] {
    std::vector<kjit::Array<char>> held;
    for (const int bytes : {4000, 3000, 2000, 1000}) held.push_back(kjit::empty<char>(bytes));
    const char* fits_best = held[1].data();
    const kjit::Array<char> view = held[2].slice({0, 1});
    held.clear();
    const kjit::Array<char> again = kjit::empty<char>(2000);
    EXPECT_EQ(again.data(), fits_best);
    EXPECT_NE(kjit::empty<char>(2000).data(), fits_best);
    EXPECT_NE(kjit::empty<char>(1500).data(), view.data());
  });
}

TEST_F(ServiceOnGpu, APerThreadStreamIsOrderedAcrossThreads) {
  const kjit::Stream stream = kjit::Stream::wrap(CU_STREAM_PER_THREAD);
  const kjit::Stream other;
  const kjit::Kernel kernel = axpy();
  const kjit::Array<float> x = kjit::zeros<float>(1);
  const kjit::Array<float> y = kjit::zeros<float>(1, kjit::pinned);
  kernel.prepare(1, x, x);
  const auto elsewhere = [](auto work) { std::async(std::launch::async, work).get(); };
  delay(stream);
  x.fill(1, stream);
  elsewhere([&] { kernel.launch(stream, 1, 2, x, y); });
  elsewhere([&] { stream.synchronize(); });
  EXPECT_EQ(y.data()[0], 2);

  delay(other);
  x.fill(5, other);
  stream.wait(other);
  elsewhere([&] { EXPECT_FALSE(stream.is_idle() && !other.is_idle()); });
  elsewhere([&] { kernel.launch(stream, 1, 1, kjit::wrap(x.data(), 1, x.device()), y); });
  EXPECT_THAT(y.to_vector(), ElementsAre(7));

  kjit::capture(stream, [&] {
    elsewhere([&] { EXPECT_REFUSED(UnsupportedError, "another thread", x.zero(stream)); });
  });
}

TEST_F(ServiceOnGpu, AGreenContextsStreamServesItsGpu) {
  const BareContext context;
  CUdevResource all{};
  CUdevResource part{};
  unsigned parts = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUstream native = nullptr;
  BARE(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
  BARE(cuDevSmResourceSplitByCount, &part, &parts, &all, nullptr, 0, 16);
  BARE(cuDevResourceGenerateDesc, &description, &part, 1);
  BARE(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  CUcontext as_context = nullptr;
  BARE(cuCtxFromGreenCtx, &as_context, green);
  BARE(cuCtxPushCurrent, as_context);
  BARE(cuStreamCreate, &native, CU_STREAM_NON_BLOCKING);
  {
    const kjit::Array<float> x = kjit::full<float>(100, 1);
    const kjit::StreamScope scope(kjit::Stream::wrap(native));
    const kjit::Array<float> y = kjit::full<float>(100, 1);
    axpy().launch(100, 2, x, y);
    EXPECT_THAT(y.to_vector(), Each(3));
    EXPECT_REFUSED(ArgumentError, "is not a stream of",
                   kjit::Stream::wrap(native, second_context()));
  }
  BARE(cuCtxPopCurrent, &as_context);
  here().synchronize();
  BARE(cuStreamDestroy, native);
  BARE(cuGreenCtxDestroy, green);
}

TEST_F(ServiceOnGpu, AKernelTakesPinnedArraysOfEveryLayout) {
  const kjit::Kernel kernel = axpy();
  const kjit::Array<float> x = kjit::arange<float>(4, kjit::pinned);
  const kjit::Array<float> y = kjit::zeros<float>(4);
  const std::vector<int> order = {3, 2, 1, 0};
  kernel.launch(4, 1, x, y);
  kernel.launch(4, 10, x.indexed({kjit::from_vector(order, kjit::pinned)}), y);
  kernel.launch(4, 100, kjit::bucketed({x.slice({2, 4}), x.slice({0, 2})}), y);
  delay(kjit::current_stream());
  kernel.launch(4, 1, y, x.slice({.step = -1}));
  kernel.launch(4, 1, x, x);  // With no other say, on the CPU, after the GPU's write.
  EXPECT_THAT(std::span(x.data(), 4), ElementsAre(206, 26, 646, 466));
  EXPECT_REFUSED(ArgumentError, "whose index arrays are not",
                 kernel.launch(4, 1, x.indexed({kjit::from_vector(order, cpu())}), y));

  kjit::Module::from_cuda("__global__ void k(float* p) { *p = 8; }")
      .kernel("k")
      .launch(kjit::Grid{}, x);
  EXPECT_EQ(x.to_vector()[0], 8);
}

TEST_P(Service, ATimerInAGraphReportsEachReplayThatIsWaitedFor) {
  const kjit::Array<int> x = kjit::zeros<int>(1 << 20);
  std::vector<double> times;
  std::vector<std::string> logged;
  kjit::set_log_sink([&](kjit::LogLevel, std::string_view text) { logged.emplace_back(text); });
  const std::string name = "unasked on " + GetParam();
  const kjit::Graph graph = kjit::capture([&] {
    const kjit::ScopedTimer unasked(name, [](double) { FAIL(); });
    const kjit::ScopedTimer timer(
        "fill", [&](double milliseconds) { times.push_back(milliseconds); },
        kjit::ScopedTimer::Replays::timed);
    x.fill(1);
  });
  kjit::set_log_sink({});
  EXPECT_THAT(logged, ElementsAre(AllOf(HasSubstr(name), HasSubstr("Replays::timed"))));
  EXPECT_THAT(times, IsEmpty());
  for (int replay = 0; replay < 3; ++replay) {
    graph.launch();
    kjit::current_stream().synchronize();
  }
  EXPECT_THAT(times, AllOf(testing::SizeIs(3), Each(testing::Gt(0))));
}

}  // namespace
}  // namespace testing_kjit
