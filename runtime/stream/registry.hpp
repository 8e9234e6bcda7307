#pragma once

#include <vector>

#include "runtime/stream/device_state.hpp"

// The devices that exist, and which device and streams each thread has chosen.
namespace kjit::detail {

/// Never opens the driver.
DeviceState& cpu_device();

/// Opens the driver, so that the toolkit is chosen to suit it, and counts its GPUs. Throws
/// DeviceError.
int discover_gpus();

/// Opens the driver. Throws DeviceError, with the reason, if there is no such GPU.
DeviceState& cuda_device(int ordinal);

/// Opens the driver; empty if that fails, with a warning unless there is simply no GPU.
std::vector<DeviceState*> cuda_devices();

DeviceState& device_of_context(void* context);

/// The devices that have been asked for so far.
std::vector<DeviceState*> known_devices();

/// This thread's choice; null for none.
DeviceState*& chosen_device();
DeviceState& this_device();

/// This thread's stream on the device, valid until the thread chooses another.
const Stream& this_stream(DeviceState& device);
void choose_stream(const Stream& stream);

}  // namespace kjit::detail
