#pragma once

#include <memory>

#include "runtime/backend/backend.hpp"

namespace kjit::detail {

/// Runs work at once; or, in a capture, adds it to one list that forked queues share.
std::unique_ptr<Queue> make_cpu_queue();

std::unique_ptr<Marker> make_cpu_marker();

}  // namespace kjit::detail
