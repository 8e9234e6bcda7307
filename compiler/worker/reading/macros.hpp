#pragma once

#include <string>
#include <string_view>

#include "compiler/artifact/protocol/request.hpp"

namespace kjit::reading {

/// The year of the job's C++ standard: 2003, 2011, 2014, 2017 or 2020.
int standard_of(const Job& job);

/// Whether the job makes code that other code is linked with.
bool is_relocatable(const Job& job);

/// The `#define` lines of the macros that both NVRTC and nvcc have for this job. `version` is the
/// toolkit's, such as "13.0". A macro that only NVRTC can expand, like `__device__`, stands for
/// itself.
std::string cuda_macros(const Job& job, std::string_view version);

}  // namespace kjit::reading
