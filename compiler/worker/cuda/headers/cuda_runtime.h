#pragma once

// NVRTC has the device's half of this built in.
#include <driver_types.h>
#include <texture_types.h>
#include <vector_types.h>
#include <cstddef>
