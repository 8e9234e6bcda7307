#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "runtime/array/array_state.hpp"

namespace kjit::detail {

/// A set of addresses.
class ByteSet {
 public:
  /// The least range that holds all of the set's addresses among these; empty if there are none.
  Bytes hull_within(Bytes bytes) const {
    const auto first = first_ending_after(bytes.begin);
    if (first == ends_.end() || first->first >= bytes.end) return {0, 0};
    return {std::max(first->first, bytes.begin),
            std::min(std::prev(ends_.lower_bound(bytes.end))->second, bytes.end)};
  }
  bool overlaps(Bytes bytes) const { return hull_within(bytes).end != 0; }

  /// Returns the parts that are new.
  std::vector<Bytes> add(Bytes bytes) {
    std::vector<Bytes> added;
    std::uintptr_t at = bytes.begin;
    for (auto each = first_ending_after(at); each != ends_.end() && each->first < bytes.end;
         ++each) {
      if (at < each->first) added.push_back({at, each->first});
      at = each->second;
    }
    if (at < bytes.end) added.push_back({at, bytes.end});
    if (added.empty()) return added;
    remove(bytes);
    ends_.emplace(bytes.begin, bytes.end);
    return added;
  }

  void remove(Bytes bytes) {
    for (auto each = first_ending_after(bytes.begin);
         each != ends_.end() && each->first < bytes.end;) {
      const auto [begin, end] = *each;
      each = ends_.erase(each);
      if (begin < bytes.begin) ends_.emplace(begin, bytes.begin);
      if (bytes.end < end) ends_.emplace(bytes.end, end);
    }
  }

 private:
  using Ends = std::map<std::uintptr_t, std::uintptr_t>;

  Ends::const_iterator first_ending_after(std::uintptr_t address) const {
    const auto next = ends_.upper_bound(address);
    return next != ends_.begin() && std::prev(next)->second > address ? std::prev(next) : next;
  }

  /// By where each range begins. They do not overlap.
  Ends ends_;
};

}  // namespace kjit::detail
