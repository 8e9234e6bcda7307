#include "runtime/stream/resource.hpp"

#include <algorithm>
#include <span>

#include "runtime/stream/stream_state.hpp"

namespace kjit::detail {

std::optional<Use> Resource::claim(StreamState& stream, std::uint64_t ticket, bool writes) {
  std::vector<Entry> dropped;  // Outlives the lock: dropping a stream calls the driver.
  const std::lock_guard lock(lock_);
  if (sole_.stream) entries_.push_back(std::move(sole_));
  Entry* own = nullptr;
  for (Entry& entry : entries_) {
    const std::uint64_t conflict = writes ? entry.last_use : entry.last_write;
    if (entry.stream.get() == &stream) {
      own = &entry;
    } else if (!stream.follows(*entry.stream, conflict)) {
      return Use{entry.stream, conflict};
    }
  }
  if (own == nullptr || (writes && entries_.size() > 1)) {
    // A write follows all earlier work, so it alone need be remembered.
    if (writes) dropped.swap(entries_);
    if (!entries_.empty()) drop_finished(dropped);
    own = &entries_.emplace_back(Entry{stream.shared_from_this(), 0, 0});
  }
  own->last_use = ticket;
  if (writes) {
    own->last_write = ticket;
    note_write();
  }
  if (entries_.size() == 1) {
    sole_ = std::move(*own);
    entries_.clear();
  }
  return std::nullopt;
}

/// A module or a table of weights is only ever read, maybe by a new stream for each request.
void Resource::drop_finished(std::vector<Entry>& dropped) {
  constexpr std::size_t many = 32;
  const bool ask_device = entries_.size() >= many;
  const auto finished = std::ranges::partition(entries_, [&](const Entry& entry) {
    return !entry.stream->has_completed(entry.last_use) &&
           !(ask_device && entry.stream->poll(entry.last_use));
  });
  std::ranges::move(finished, std::back_inserter(dropped));
  entries_.erase(finished.begin(), finished.end());
}

std::vector<Use> Resource::conflicts(bool writes) {
  std::vector<Use> uses;
  const std::lock_guard lock(lock_);
  for (const Entry& entry : sole_.stream ? std::span(&sole_, 1) : std::span(entries_)) {
    const std::uint64_t ticket = writes ? entry.last_use : entry.last_write;
    if (!entry.stream->has_completed(ticket)) uses.push_back({entry.stream, ticket});
  }
  return uses;
}

bool Resource::may_be_in_use() {
  if (!lock_.try_lock_briefly()) return true;
  const std::lock_guard lock(lock_, std::adopt_lock);
  return std::ranges::any_of(
      sole_.stream ? std::span(&sole_, 1) : std::span(entries_),
      [](const Entry& entry) { return !entry.stream->has_completed(entry.last_use); });
}

std::shared_ptr<StreamState> Resource::last_stream() {
  const std::lock_guard lock(lock_);
  return entries_.empty() ? sole_.stream : entries_.back().stream;
}

}  // namespace kjit::detail
