#include <dlpack/dlpack.h>

#include <cstring>
#include <thread>

#include "tests/harness/gpu.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Interop);
using InteropOnGpu = GpuTest;

/// DLPack 1.x's struct as a consumer sees it, whatever the version of the header.
struct Versioned {
  std::array<std::uint32_t, 2> version;
  void* context;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  DLTensor tensor;
};

Versioned contents_of(const DLManagedTensorVersioned* tensor) {
  Versioned contents{};
  std::memcpy(&contents, static_cast<const void*>(tensor), sizeof contents);
  return contents;
}

kjit::AnyArray import_versioned(Versioned& tensor) {
  return kjit::from_dlpack_versioned(reinterpret_cast<DLManagedTensorVersioned*>(&tensor));
}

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

TEST(Dlpack, HandsBackEveryRankAndFp8AsTheyCame) {
  std::array<float, 256> data{};
  std::array<std::int64_t, 9> shape{};
  shape.fill(2);
  const auto round_trip = [&](int rank, DLDataType type) {
    DLManagedTensor given{
        {data.data(), {kDLCPU, 0}, rank, type, shape.data(), nullptr, 0}, nullptr, nullptr};
    DLManagedTensor* back = kjit::to_dlpack(kjit::from_dlpack(&given));
    const DLTensor& got = back->dl_tensor;
    EXPECT_EQ(std::tuple(got.data, got.ndim, got.dtype.code, got.dtype.bits),
              std::tuple(data.data(), rank, type.code, type.bits));
    for (int d = 0; d < rank; ++d)
      EXPECT_EQ(std::pair(got.shape[d], got.strides[d]), std::pair(2L, 1L << (rank - 1 - d)));
    back->deleter(back);
  };
  for (int rank = 0; rank <= 8; ++rank) round_trip(rank, {kDLFloat, 32, 1});
  round_trip(1, {10, 8, 1});  // e4m3fn
  round_trip(1, {12, 8, 1});  // e5m2
  EXPECT_REFUSED(ArgumentError, "at most 8 dimensions", round_trip(9, {kDLInt, 8, 1}));
  EXPECT_REFUSED(ArgumentError, "negative", round_trip(-1, {kDLInt, 8, 1}));
  EXPECT_REFUSED(ArgumentError, "code 11 with 8 bits", round_trip(1, {11, 8, 1}));
}

TEST_P(Interop, AVersionedTensorKeepsReadOnlyBothWays) {
  const kjit::Array<int> x = kjit::arange<int>(3);
  for (const bool is_read_only : {false, true}) {
    const kjit::AnyArray array = is_read_only ? x.read_only() : kjit::AnyArray(x);
    for (DLManagedTensorVersioned* tensor :
         {kjit::to_dlpack_versioned(array), kjit::to_dlpack_versioned(array, kjit::Stream())}) {
      const Versioned lent = contents_of(tensor);
      EXPECT_THAT(lent.version, ElementsAre(1, 1));
      EXPECT_EQ(lent.flags, is_read_only ? 1U : 0U);
      EXPECT_EQ(lent.tensor.data, x.data());
      const kjit::AnyArray back = kjit::from_dlpack_versioned(tensor);
      EXPECT_EQ(back.is_read_only(), is_read_only);
      EXPECT_THAT(back.as<const int>().to_vector(), ElementsAre(0, 1, 2));
    }
  }
  EXPECT_REFUSED(ArgumentError, "to_dlpack_versioned can mark", kjit::to_dlpack(x.read_only()));
}

TEST(Dlpack, TakesAnyMinorVersionAndLeavesARefusedTensorToTheCaller) {
  int value = 4;
  int deleted = 0;
  constexpr std::uint64_t is_copied = 2;
  Versioned tensor{{2, 0},
                   &deleted,
                   [](Versioned* self) { ++*static_cast<int*>(self->context); },
                   is_copied,
                   {&value, {kDLCPU, 0}, 0, {kDLInt, 32, 1}, nullptr, nullptr, 0}};
  EXPECT_REFUSED(ArgumentError, "DLPack 2.0, and kjit reads 1.x", import_versioned(tensor));
  EXPECT_REFUSED(ArgumentError, "got null", kjit::from_dlpack_versioned(nullptr));
  EXPECT_EQ(deleted, 0);
  tensor.version = {1, 9};
  import_versioned(tensor).as<int>().fill(5);
  kjit::device("cpu").synchronize();
  EXPECT_EQ(std::pair(value, deleted), std::pair(5, 1));
}

TEST_P(Interop, NegativeStridesLeaveOnlyOnRequest) {
  const kjit::Array<int> x = kjit::arange<int>(4).reshape({2, 2}).slice({.step = -1});
  EXPECT_REFUSED(ArgumentError, "strides [-2, 1], as PyTorch aborts", kjit::to_dlpack(x));
  EXPECT_REFUSED(ArgumentError, "clone()", kjit::to_dlpack_versioned(x, kjit::Stream()));
  const kjit::AnyArray back = kjit::from_dlpack(kjit::to_dlpack(x, kjit::NegativeStrides::allow));
  EXPECT_EQ(back.data(), x.data());
  EXPECT_THAT(back.as<int>().to_vector(), ElementsAre(2, 3, 0, 1));
  for (const kjit::Array<int>& unstepped : {x.slice({0, 1}), x.slice({}, {0, 0})}) {
    const kjit::Strides strides = kjit::from_dlpack(kjit::to_dlpack(unstepped)).strides();
    EXPECT_GE(std::ranges::min(strides), 0);
  }
}

TEST(Dlpack, PinnedMemoryLeavesAsPinned) {
  // With no GPU, nothing can be pinned.
  const bool has_gpu = kjit::devices().size() > 1;
  DLManagedTensor* tensor = kjit::to_dlpack(kjit::zeros<int>(4, kjit::pinned).slice({1, 3}));
  EXPECT_EQ(tensor->dl_tensor.device.device_type, has_gpu ? kDLCUDAHost : kDLCPU);
  EXPECT_EQ(kjit::from_dlpack(tensor).is_pinned(), has_gpu);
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
