#include <dlpack/dlpack.h>

#include <thread>

#include "tests/harness/gpu.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Interop);
using InteropOnGpu = GpuTest;

TEST_P(Interop, WrappingSharesTheMemory) {
  const kjit::Array<int> owner = kjit::arange<int>(6);
  owner.synchronize();
  kjit::wrap(owner.data() + 4, {2}, {-3}, here()).fill(-1);
  here().synchronize();
  EXPECT_THAT(owner.to_vector(), ElementsAre(0, -1, 2, 3, -1, 5));
  EXPECT_TRUE(kjit::wrap(static_cast<const int*>(owner.data()), 6, here()).is_read_only());
  EXPECT_REFUSED(ArgumentError, "null", kjit::wrap<int>(nullptr, 1, here()));
  EXPECT_REFUSED(ArgumentError, "not aligned",
                 kjit::wrap(kjit::dtype_of<double>(), owner.data() + 1, 1, {}, here()));
}

TEST_P(Interop, ADeleterRunsOnceAfterTheQueuedWorkAndOnACallersThread) {
  const kjit::Array<int> owner = kjit::zeros<int>(1);
  const kjit::Stream stream;
  const kjit::Stream reader;
  owner.synchronize();
  std::vector<int> seen;
  const auto deleter = [&, thread = std::this_thread::get_id()] {
    EXPECT_EQ(std::this_thread::get_id(), thread);
    const kjit::StreamScope scope(reader);
    seen.push_back(owner.to_vector()[0]);
  };
  delay(stream);
  kjit::wrap(owner.data(), 1, here(), deleter).slice({0, 1}).fill(5, stream);
  stream.synchronize();
  EXPECT_THAT(seen, ElementsAre(5));
}

TEST_P(Interop, DlpackGoesOutAndInWithNoCopy) {
  const AllocatorScope allocator;
  DLManagedTensor* tensor = kjit::to_dlpack(kjit::arange<float>(6).reshape({2, 3}).transpose());
  const DLTensor& lent = tensor->dl_tensor;
  EXPECT_EQ(lent.device.device_type, here().is_cuda() ? kDLCUDA : kDLCPU);
  EXPECT_EQ(std::tuple(lent.dtype.code, lent.dtype.bits, lent.ndim, lent.shape[0], lent.strides[0],
                       lent.strides[1]),
            std::tuple(kDLFloat, 32, 2, 3, 1, 3));
  {
    const kjit::Array<float> back = kjit::from_dlpack(tensor).as<float>();
    EXPECT_EQ(back.data(), lent.data);
    EXPECT_THAT(back.to_vector(), ElementsAre(0, 3, 1, 4, 2, 5));
    EXPECT_GT(allocator.counts->live, 0U);
  }
  EXPECT_TRUE(eventually([&] { return here().synchronize(), allocator.counts->live == 0; }));
}

TEST(Dlpack, KeepsEveryNumberTypeAndRefusesTheRest) {
  const kjit::DeviceScope scope(kjit::device("cpu"));
  for (const kjit::DType type :
       {kjit::dtype_of<bool>(), kjit::dtype_of<std::uint16_t>(), kjit::dtype_of<long>(),
        kjit::dtype_of<kjit::half>(), kjit::dtype_of<kjit::bfloat16>(),
        kjit::dtype_of<std::complex<double>>()}) {
    EXPECT_EQ(kjit::from_dlpack(kjit::to_dlpack(kjit::empty(type, 1))).dtype(), type);
  }
  const kjit::Array<int> x = kjit::zeros<int>(2);
  EXPECT_REFUSED(ArgumentError, "no type for a struct",
                 kjit::to_dlpack(x.reinterpret(kjit::DType::opaque(8, 4))));
  EXPECT_REFUSED(ArgumentError, "no single address", kjit::to_dlpack(x.indexed({x})));

  std::array values = {1, 2};
  DLManagedTensor scalar{
      {values.data(), {kDLCPU, 0}, 0, {kDLInt, 32, 1}, nullptr, nullptr, sizeof(int)},
      nullptr,
      nullptr};
  EXPECT_THAT(kjit::from_dlpack(&scalar).as<int>().to_vector(), ElementsAre(2));
  scalar.dl_tensor.device.device_type = kDLVulkan;
  EXPECT_REFUSED(ArgumentError, "device type 7", kjit::from_dlpack(&scalar));
}

TEST_F(InteropOnGpu, WrappingKnowsWhereMemoryIs) {
  int local = 0;
  EXPECT_REFUSED(ArgumentError, "memory of the host", kjit::wrap(&local, 1, here()));
  const kjit::Array<int> x = kjit::empty<int>(1);
  EXPECT_REFUSED(ArgumentError, "memory of cuda:0", kjit::wrap(x.data(), 1, cpu()));
  const kjit::Array<int> pinned = kjit::empty<int>(1, kjit::pinned);
  EXPECT_TRUE(kjit::wrap(pinned.data(), 1, cpu()).is_pinned());
}

TEST_F(InteropOnGpu, TheContextIsThePrimaryOne) {
  CUcontext primary = nullptr;
  BARE(cuDevicePrimaryCtxRetain, &primary, 0);
  EXPECT_EQ(here().native_handle(), primary);
  EXPECT_EQ(kjit::Device::wrap(primary), here());
  BARE(cuDevicePrimaryCtxRelease, 0);
}

TEST_F(InteropOnGpu, AWrappedStreamIsOrderedAndMayBeDestroyedFirst) {
  const BareContext context;
  CUstream foreign = nullptr;
  BARE(cuStreamCreate, &foreign, CU_STREAM_NON_BLOCKING);
  const kjit::Stream stream = kjit::Stream::wrap(foreign);
  EXPECT_EQ(stream.native_handle(), foreign);
  EXPECT_REFUSED(ArgumentError, "is not a stream of",
                 kjit::Stream::wrap(foreign, second_context()));
  kjit::Array<int> x;
  {
    const kjit::StreamScope scope(stream);
    delay(stream);
    x = kjit::full<int>(3, 4);
  }
  BARE(cuStreamDestroy, foreign);
  EXPECT_THAT(x.to_vector(), Each(4));
  here().synchronize();
}

TEST_F(InteropOnGpu, ADlpackConsumersStreamWaitsInsteadOfTheHost) {
  const kjit::Array<int> x = kjit::zeros<int>(1);
  const kjit::Array<int> host = kjit::zeros<int>(1, kjit::pinned);
  const kjit::Stream consumer;
  delay(kjit::current_stream());
  x.fill(8);
  DLManagedTensor* tensor = kjit::to_dlpack(x, consumer);
  const BareContext context;
  BARE(cuMemcpyDtoHAsync, host.data(), reinterpret_cast<CUdeviceptr>(tensor->dl_tensor.data),
       sizeof(int), consumer.native_handle());
  consumer.synchronize();
  tensor->deleter(tensor);
  EXPECT_EQ(*host.data(), 8);
}

TEST_F(InteropOnGpu, ADestroyedContextIsAnErrorAndItsHandlesGoQuietly) {
  CUcontext context = create_context(0);
  const kjit::Device device = kjit::Device::wrap(context);
  EXPECT_EQ(kjit::Device::wrap(context), device);
  EXPECT_NE(device, here());
  const kjit::PoolScope plain(device, false);
  const kjit::Stream stream(device);
  const kjit::Array<float> x = kjit::zeros<float>(1, device);
  device.synchronize();
  BARE(cuCtxDestroy, context);
  EXPECT_REFUSED(DeviceError, "has been destroyed", x.zero(stream));
  kjit::synchronize();
}

}  // namespace
}  // namespace testing_kjit
