// What one real GPU cannot show, on the fake driver.

#include <dlpack/dlpack.h>

#include <iostream>
#include <kjit/kernel/matrix.hpp>

#include "tests/fake_driver/fake_driver.hpp"
#include "tests/harness/gpu.hpp"
#include "tests/runtime/bulk_checks.hpp"
#include "tests/runtime/copy_matrix.hpp"

namespace testing_kjit {
namespace {

const bool uses_the_fake = (kjit::set_driver_path(built("lib/libfake-cuda.so")), true);

fake::Control& control() {
  return *reinterpret_cast<decltype(&fake_control)>(driver_symbol("fake_control"))();
}

kjit::Device gpu(int ordinal) { return kjit::device("cuda:" + std::to_string(ordinal)); }

class FakeDriver : public testing::Test {
 protected:
  void TearDown() override {
    // Twice, as what the first wait releases may queue frees of its own.
    for (int i = 0; i < 2; ++i) kjit::synchronize();
    EXPECT_THAT(std::exchange(control().violations, {}), IsEmpty());
    EXPECT_EQ(control().bytes, 0U);
  }

  static void fail_next(const char* call, CUresult error) {
    control().failing_call = call;
    control().injected_error = error;
  }
};

using Route = std::tuple<const char*, const char*, const char*>;
struct FakeCopyMatrix : FakeDriver, testing::WithParamInterface<std::tuple<Route, bool>> {};

TEST_P(FakeCopyMatrix, GivesTheDataOrThePredictedError) {
  const auto& [to, from, bystander] = std::get<0>(GetParam());
  check_copy_matrix(kjit::device(to), kjit::device(from), kjit::device(bystander),
                    std::get<1>(GetParam()));
}

INSTANTIATE_TEST_SUITE_P(, FakeCopyMatrix,
                         testing::Combine(testing::Values(Route("cuda:0", "cuda:1", "cuda:2"),
                                                          Route("cuda:2", "cuda:0", "cuda:1"),
                                                          Route("cuda:1", "cuda:1", "cuda:0"),
                                                          Route("cpu", "cuda:1", "cuda:0"),
                                                          Route("cuda:1", "cpu", "cuda:0"),
                                                          Route("cpu", "cpu", "cuda:1")),
                                          testing::Bool()));

TEST_F(FakeDriver, OnlyElementsOfSeveralWordsThatMayRepeatAreClaimed) {
  const kjit::DeviceScope scope(gpu(0));
  const auto rounds_for = [](const kjit::AnyArray& to, const kjit::AnyArray& from) {
    control().copies_with_claims = 0;
    kjit::copy(to, from);
    to.synchronize();
    return control().copies_with_claims;
  };
  const kjit::Array<int> twice = kjit::from_vector({1, 1});
  const auto points = kjit::zeros<kjit::vec3>(2);
  EXPECT_EQ(rounds_for(points.indexed({twice}), points.clone()), 1);
  EXPECT_EQ(rounds_for(points.slice({.step = -1}), points.clone().indexed({twice})), 0);
  EXPECT_EQ(rounds_for(kjit::zeros<double>(2).indexed({twice}), kjit::zeros<double>(2)), 0);

  using Pixel = std::array<char, 3>;
  const auto many = kjit::zeros<Pixel>((1 << 20) + 1);
  many.select(0, -1).fill({1, 2, 3});
  const auto one = kjit::empty<Pixel>(many.shape(), {0});
  EXPECT_EQ(rounds_for(one, many), 2);
  EXPECT_THAT(one.select(0, 0).to_vector(), ElementsAre(Pixel{1, 2, 3}));
}

TEST_F(FakeDriver, WritesToAnArraysOwnIndicesUseTheOldOnes) {
  for (const kjit::Place& place : {kjit::Place(gpu(0)), kjit::Place(gpu(2)),
                                   kjit::Place(kjit::pinned), kjit::Place(kjit::device("cpu"))})
    check_own_indices(place, kjit::Stream(gpu(0)), 50);
}

TEST_F(FakeDriver, PaddedElementsMoveInWordsThatTheirStridesAlign) {
  const kjit::Array<int> rows = kjit::arange<int>(10, gpu(0)).reshape({2, 5});
  const auto padded = rows.slice({}, {0, 4}).reinterpret<kjit::vec4i>();
  EXPECT_THAT(padded.to_vector(), ElementsAre(kjit::vec4i{0, 1, 2, 3}, kjit::vec4i{5, 6, 7, 8}));
  padded.zero();
  EXPECT_THAT(rows.to_vector(), ElementsAre(0, 0, 0, 0, 4, 0, 0, 0, 0, 9));
}

TEST_F(FakeDriver, PinnedMemoryCrossesDlpackAsPinned) {
  DLManagedTensor* tensor = kjit::to_dlpack(kjit::zeros<int>(4, kjit::pinned));
  EXPECT_EQ(tensor->dl_tensor.device.device_type, kDLCUDAHost);
  EXPECT_TRUE(kjit::from_dlpack(tensor).is_pinned());
}

TEST_F(FakeDriver, AccessIsOneWayAndScoped) {
  {
    const kjit::PeerAccessScope peer(gpu(0), gpu(1), true);
    kjit::set_peer_access_enabled(gpu(0), gpu(1), true);
    EXPECT_TRUE(kjit::is_peer_access_enabled(gpu(0), gpu(1)));
    EXPECT_FALSE(kjit::is_peer_access_enabled(gpu(1), gpu(0)) ||
                 kjit::is_pool_access_enabled(gpu(0), gpu(1)));
    const kjit::PoolAccessScope pool(gpu(0), gpu(1), true);
    EXPECT_TRUE(kjit::is_pool_access_enabled(gpu(0), gpu(1)));
    EXPECT_FALSE(kjit::is_pool_access_enabled(gpu(1), gpu(0)));
  }
  EXPECT_FALSE(kjit::is_peer_access_enabled(gpu(0), gpu(1)) ||
               kjit::is_pool_access_enabled(gpu(0), gpu(1)));
}

TEST_F(FakeDriver, AGpuWithNoPeersAndNoPoolsSaysSo) {
  EXPECT_FALSE(kjit::is_peer_access_supported(gpu(0), gpu(2)) ||
               kjit::is_pool_access_supported(gpu(0), gpu(2)) || kjit::is_pool_enabled(gpu(2)));
  kjit::set_peer_access_enabled(gpu(0), gpu(2), false);
  kjit::set_pool_access_enabled(gpu(0), gpu(2), false);
  EXPECT_REFUSED(UnsupportedError, "cuda:2 cannot have peer access to cuda:0",
                 kjit::set_peer_access_enabled(gpu(0), gpu(2), true));
  EXPECT_REFUSED(UnsupportedError, "pool access",
                 kjit::set_pool_access_enabled(gpu(0), gpu(2), true));
  EXPECT_REFUSED(UnsupportedError, "no memory pool",
                 kjit::set_pool_release_threshold(gpu(2), kjit::Fraction{0.5}));
}

TEST_F(FakeDriver, OneKernelIsBuiltForEachTargetLoadedOnEachDeviceAndUnloadedAfterItsWork) {
  const FreshCache cache;
  const int before = control().modules;
  {
    const kjit::Kernel kernel =
        kjit::Module::from_dialect("[[kjit::kernel]] void k() {}").kernel("k");
    for (const int ordinal : {0, 1, 2, 0}) kernel.launch(kjit::Stream(gpu(ordinal)), 1);
    EXPECT_EQ(control().modules, before + 3);
    EXPECT_EQ(kjit::Cache().list().size(), 2U);
  }
  kjit::synchronize();
  EXPECT_EQ(control().modules, before);
}

TEST_F(FakeDriver, AFailedCallIsADeviceErrorAndTheNextOneWorks) {
  const kjit::Array<int> x = kjit::zeros<int>(4);
  fail_next("cuMemsetD32", CUDA_ERROR_UNKNOWN);
  EXPECT_REFUSED(DeviceError, "cuMemsetD32Async failed: FAKE_ERROR_999", x.fill(1));
  fail_next("cuGraphInstantiate", CUDA_ERROR_UNKNOWN);
  EXPECT_THROW(kjit::capture([&] { x.fill(2); }), kjit::DeviceError);
  fail_next("cuMemAllocFromPool", CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_THAT(x.clone().to_vector(), Each(0));
  fail_next("cuMemFreeAsync", CUDA_ERROR_UNKNOWN);
}

TEST_F(FakeDriver, WhatWaitsForTheWholeGpuIsFreedWhenItIsIdleOrFull) {
  const kjit::DeviceScope scope(gpu(2));
  const kjit::Stream busy;
  const kjit::Array<char> x = kjit::empty<char>(1);
  x.zero(busy);
  kjit::empty<char>(1000);
  kjit::Stream().synchronize();
  EXPECT_EQ(control().bytes, 1001U);
  busy.synchronize();
  EXPECT_EQ(control().bytes, 1U);

  x.zero(busy);
  for (int i = 0; i < 100; ++i) {
    kjit::empty<char>(1 << 20);
    EXPECT_LE(control().bytes, (fake::device_memory / 8) + (1 << 20) + 1);
  }
  kjit::empty<char>(fake::device_memory - (1 << 20));
}

TEST_F(FakeDriver, ALostContextIsToldFromOtherFailures) {
  const kjit::Stream stream(gpu(1));
  kjit::Module::from_dialect("[[kjit::kernel]] void suspect() {}")
      .kernel("suspect")
      .launch(stream, 1);
  for (const CUresult code : {CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_ILLEGAL_ADDRESS}) {
    fail_next("cuStreamSynchronize", code);
    const bool is_lost = code == CUDA_ERROR_ILLEGAL_ADDRESS;
    EXPECT_THAT([&] { stream.synchronize(); },
                testing::Throws<kjit::DeviceError>(AllOf(
                    testing::Property(&kjit::DeviceError::code, code),
                    testing::Property(&kjit::DeviceError::is_context_lost, is_lost),
                    testing::Property(&std::exception::what,
                                      HasSubstr(is_lost ? "In flight: suspect." : "failed")))));
  }
}

TEST_F(FakeDriver, ABadIndexIsThrownOnlyAtItsOwnWaits) {
  const kjit::Array<int> bad = kjit::zeros<int>(4);
  const kjit::Array<int> good = kjit::zeros<int>(4);
  const kjit::Stream first;
  const kjit::Stream second;
  const kjit::Graph graph = kjit::capture([&] { bad.indexed({kjit::from_vector({9})}).fill(1); });
  graph.launch(first);
  graph.launch(second);
  for (int i = 0; i < 300; ++i) good.indexed({kjit::from_vector({i % 4})}).fill(i, first);
  EXPECT_THAT(good.to_vector(), ElementsAre(296, 297, 298, 299));
  for (const kjit::Stream& stream : {second, first})
    EXPECT_REFUSED(BoundsError, "the index 9", stream.synchronize());
}

TEST_F(FakeDriver, MemoryDroppedOnAnotherDevicesStreamOutlivesThatWork) {
  const kjit::Array<int> result = kjit::zeros<int>(8, gpu(1));
  for (const int ordinal : {0, 2}) {
    kjit::copy(result, kjit::full<int>(8, ordinal + 1, gpu(ordinal)), kjit::Stream(gpu(1)));
    gpu(ordinal).synchronize();
    EXPECT_THAT(result.to_vector(), Each(ordinal + 1));
  }
}

TEST_F(FakeDriver, NothingIsReleasedDuringAnotherLibrarysCapture) {
  const BareContext context;
  const kjit::PoolScope off(gpu(0), false);
  CUstream foreign = nullptr;
  CUgraph graph = nullptr;
  BARE(cuStreamCreate, &foreign, CU_STREAM_NON_BLOCKING);
  kjit::Array<int> bystander = kjit::empty<int>(1);
  BARE(cuStreamBeginCapture, foreign, CU_STREAM_CAPTURE_MODE_GLOBAL);
  kjit::empty<int>(2).zero(kjit::Stream::wrap(foreign));
  bystander = {};
  BARE(cuStreamEndCapture, foreign, &graph);
  BARE(cuStreamDestroy, foreign);
  kjit::synchronize();
  EXPECT_EQ(control().bytes, 2 * sizeof(int));
  BARE(cuGraphDestroy, graph);
}

TEST_F(FakeDriver, TransposesAndContiguousFillsTakeTheirOwnKernels) {
  check_transposes();
  kjit::copy(kjit::empty<float>({64, 64}), kjit::zeros<float>({64, 64}).transpose());
  EXPECT_EQ(control().last_kernel, "kjit_transpose_4");
  check_contiguous_fills();
  EXPECT_EQ(control().last_kernel, "kjit_fill_contiguous");
}

TEST_F(FakeDriver, ALargePageableTransferIsStagedOnceMemoryCanBePinned) {
  const int before = control().pageable_transfers;
  fail_next("cuMemHostAlloc", CUDA_ERROR_OUT_OF_MEMORY);
  check_large_round_trip(gpu(2));
  EXPECT_EQ(control().pageable_transfers, before + 1);
}

TEST_F(FakeDriver, AStagedTransferSurvivesAFailureAndSparesAnotherLibrarysCapture) {
  const BareContext context;
  fail_next("cuEventSynchronize", CUDA_ERROR_UNKNOWN);
  EXPECT_REFUSED(DeviceError, "cuEventSynchronize failed", check_large_round_trip(gpu(0)));
  kjit::synchronize();
  CUstream foreign = nullptr;
  CUgraph graph = nullptr;
  BARE(cuStreamCreate, &foreign, CU_STREAM_NON_BLOCKING);
  BARE(cuStreamBeginCapture, foreign, CU_STREAM_CAPTURE_MODE_GLOBAL);
  const int before = control().pageable_transfers;
  check_large_round_trip(gpu(1));
  EXPECT_EQ(control().pageable_transfers, before);
  BARE(cuStreamEndCapture, foreign, &graph);
  BARE(cuStreamDestroy, foreign);
  BARE(cuGraphDestroy, graph);
}

TEST_F(FakeDriver, ALargeCapturedTransferReadsItsSourceOnReplay) {
  const auto host = kjit::zeros<unsigned char>(large_transfer, kjit::device("cpu"));
  const auto there = kjit::empty<unsigned char>(large_transfer);
  const kjit::Graph graph = kjit::capture([&] { kjit::copy(there, host); });
  host.fill(7);
  graph.launch();
  EXPECT_THAT(there.slice({.step = 1 << 20}).to_vector(), Each(7));
}

TEST_F(FakeDriver, CodeThatIsTooNewNamesBothVersions) {
  const auto hopper =
      kjit::Module::from_cuda("__global__ void k() {}", {.flags = {"-arch=sm_90a"}});
  EXPECT_REFUSED(LoadError, "-arch=sm_90a, which does not run on compute capability 8.0",
                 hopper.load(gpu(2)));
  const auto future =
      kjit::Module::from_binary(std::string(".version 9.9\n.target sm_80\n.entry k() {}"));
  EXPECT_REFUSED(LoadError,
                 "PTX 9.9, which needs a driver for CUDA 13.9 or later, but this one is for 13.0",
                 future.load(gpu(0)));
}

SCENARIO(list_devices) {
  std::cout << kjit::devices().size() << kjit::current_device().id();
  return gpu(0).ordinal();
}

TEST(FakeDriverStart, AnOldOrIdleDriverLeavesTheCpu) {
  const Finished old = run(scenario("list_devices"), {{"FAKE_DRIVER_VERSION", "12020"}});
  EXPECT_EQ(old.out, "1cpu");
  EXPECT_THAT(old.err, HasSubstr("supports CUDA 12.2, but kjit needs 12.4"));
  EXPECT_THAT(run(scenario("list_devices"), {{"FAKE_DRIVER_NO_DEVICE", "1"}}).err,
              HasSubstr("did not start: FAKE_ERROR_100"));
}

}  // namespace
}  // namespace testing_kjit
