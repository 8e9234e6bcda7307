#include "cache/memory_tier.hpp"

namespace kjit {
namespace {

using Clock = std::chrono::steady_clock;

std::uint64_t footprint(const Entry& entry) {
  constexpr std::uint64_t node = 128;  // Roughly, with the allocator's share.
  std::uint64_t bytes = (3 * node) + entry.label.name.size();
  for (const auto& [name, content] : entry.sections) bytes += node + content.size();
  return bytes;
}

}  // namespace

MemoryTier& MemoryTier::of_process() {
  static auto* const tier = new MemoryTier;
  return *tier;
}

MemoryTier::Found MemoryTier::find(const Digest& key) {
  const std::lock_guard lock(mutex_);
  const auto place = places_.find(key);
  if (place == places_.end()) return {};
  Item& item = *place->second;
  newest_first_.splice(newest_first_.begin(), newest_first_, place->second);
  const bool is_due = Clock::now() - item.reported >= std::chrono::seconds(1);
  if (is_due) item.reported = Clock::now();
  return {item.entry, is_due};
}

void MemoryTier::add(const Digest& key, SharedEntry entry, std::uint64_t max_bytes) {
  const std::uint64_t bytes = footprint(*entry);
  const std::lock_guard lock(mutex_);
  if (const auto old = places_.find(key); old != places_.end()) erase(old->second);
  if (bytes <= max_bytes) {
    newest_first_.push_front({key, std::move(entry), bytes, Clock::now()});
    places_.emplace(key, newest_first_.begin());
    bytes_ += bytes;
  }
  while (bytes_ > max_bytes) erase(std::prev(newest_first_.end()));
}

void MemoryTier::shrink_to(std::uint64_t max_bytes) {
  const std::lock_guard lock(mutex_);
  while (bytes_ > max_bytes) erase(std::prev(newest_first_.end()));
}

std::uint64_t MemoryTier::bytes() {
  const std::lock_guard lock(mutex_);
  return bytes_;
}

void MemoryTier::erase(Place item) {
  bytes_ -= item->bytes;
  places_.erase(item->key);
  newest_first_.erase(item);
}

}  // namespace kjit
