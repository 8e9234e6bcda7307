#pragma once

#include "run.hpp"

namespace tools {

/// `kjit run --watch`: runs, and again after each change to a file that the run read. It reports a
/// run's error and goes on, unless that is wrong usage or the GPU is lost.
[[noreturn]] void watch(const RunArguments& arguments);

}  // namespace tools
