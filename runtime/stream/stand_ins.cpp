#include "runtime/stream/stand_ins.hpp"

#include <algorithm>
#include <map>

#include "support/shared_setting.hpp"

namespace kjit::detail {
namespace {

/// By their numbers, from 1.
using StandIns = std::map<std::uint64_t, std::pair<Identity<Resource>, Refresh>>;

std::atomic<std::uint64_t> stand_ins_added = 0;

}  // namespace

void add_stand_in(Resource& old, Refresh refresh) {
  StandIns dropped;  // Outlives the lock: it may hold the last handle to loaded code.
  SharedSetting<StandIns>::change([&](StandIns& all) {
    for (auto each = all.begin(); each != all.end();) {
      const auto place = each++;
      if (!place->second.first.is_alive()) dropped.insert(all.extract(place));
    }
    all.emplace(++stand_ins_added, std::pair(Identity(old), std::move(refresh)));
  });
}

std::uint64_t stand_in_count() { return stand_ins_added.load(std::memory_order_acquire); }

std::vector<std::pair<std::shared_ptr<Resource>, Refresh>> stand_ins_among(
    std::span<const Need> needs, std::uint64_t known) {
  std::vector<std::pair<std::shared_ptr<Resource>, Refresh>> found;
  SharedSetting<StandIns>::change([&](const StandIns& all) {
    for (auto each = all.upper_bound(known); each != all.end(); ++each) {
      const auto need = std::ranges::find(needs, each->second.first.address(), &Need::resource);
      if (need != needs.end())
        found.emplace_back(need->resource->shared_from_this(), each->second.second);
    }
  });
  return found;
}

}  // namespace kjit::detail
