#pragma once

// A reload can move a module's variables, while a graph's code still has their old addresses. Each
// replay of that graph then brings the old memory up to date first, and the new afterwards.

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/stream/stream_state.hpp"

namespace kjit::detail {

/// Queues the copies into `old`, or out of it.
using Refresh =
    std::function<void(const std::shared_ptr<Resource>& old, StreamState& stream, bool is_before)>;

/// From now on, `old` only stands in for other memory. It is not kept alive.
void add_stand_in(Resource& old, Refresh refresh);

/// How many have been added so far.
std::uint64_t stand_in_count();

/// Those among `needs` that were added after the first `known`.
std::vector<std::pair<std::shared_ptr<Resource>, Refresh>> stand_ins_among(
    std::span<const Need> needs, std::uint64_t known);

}  // namespace kjit::detail
