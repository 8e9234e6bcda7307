#include <iostream>
#include <thread>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Device);

TEST_P(Device, DescribesItself) {
  const kjit::Device device = here();
  EXPECT_EQ(device.is_cuda(), GetParam() == "cuda");
  EXPECT_EQ(device.ordinal(), device.is_cuda() ? 0 : -1);
  EXPECT_EQ(device.compute_capability().major > 0, device.is_cuda());
  EXPECT_EQ(device.target().is_cuda(), device.is_cuda());
  EXPECT_THAT(device.name(), Not(IsEmpty()));
  EXPECT_GT(device.multiprocessor_count(), 0);
  EXPECT_THAT(device.free_memory(), AllOf(testing::Gt(0U), testing::Lt(device.total_memory())));
  EXPECT_EQ(kjit::device(device.id()), device);
  EXPECT_THAT(kjit::devices(), testing::Contains(device));
}

TEST_P(Device, IsCurrentForOneThreadAndOneScope) {
  const kjit::Device mine = here();
  std::thread([] { kjit::set_device(cpu()); }).join();
  {
    const kjit::DeviceScope scope(cpu());
    EXPECT_EQ(kjit::zeros<int>(1).device(), cpu());
  }
  EXPECT_EQ(here(), mine);
}

TEST_P(Device, AStreamScopeSelectsItsDeviceToo) {
  const kjit::Stream stream;
  const kjit::Stream before = kjit::current_stream();
  const kjit::DeviceScope elsewhere(cpu());
  {
    const kjit::StreamScope scope(stream);
    EXPECT_EQ(here(), stream.device());
    EXPECT_EQ(kjit::current_stream(), stream);
  }
  EXPECT_EQ(here(), cpu());
  EXPECT_EQ(kjit::current_stream(stream.device()), before);
}

TEST(Devices, AWrongNameIsRefused) {
  for (const char* name : {"", "gpu", "cuda:", "cuda:-1", "cuda:0x", "cpu:0"})
    EXPECT_REFUSED(ArgumentError, "is not a device", kjit::device(name)) << name;
  EXPECT_THROW(kjit::device("cuda:99"), kjit::DeviceError);
}

SCENARIO(default_device_then_gpu) {
  std::cout << kjit::current_device().id()
            << result_of(kjit::Module::from_dialect(
                   "[[kjit::kernel]] void k(kjit::View<int> y) { y[0] = 7; }"));
  return kjit::device("cuda:0").ordinal();
}

TEST(Devices, WithNoDriverTheCpuWorksAndTheErrorSaysWhereKjitLooked) {
  const Finished finished =
      run(scenario("default_device_then_gpu"), {{"KJIT_DRIVER", "/nowhere/libcuda.so.1"}});
  EXPECT_EQ(finished.out, "cpu7");
  EXPECT_THAT(finished.err, testing::StartsWith(
                                "the CUDA driver was not found; looked for /nowhere/libcuda.so.1"));
}

TEST(Devices, TheEnvironmentChoosesTheDefault) {
  EXPECT_EQ(run(scenario("default_device_then_gpu"), {{"KJIT_DEVICE", "cpu"}}).out, "cpu7");
  EXPECT_THAT(run(scenario("default_device_then_gpu"), {{"KJIT_DEVICE", "tpu"}}).err,
              HasSubstr("KJIT_DEVICE: 'tpu' is not a device"));
}

}  // namespace
}  // namespace testing_kjit
