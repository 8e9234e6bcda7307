#pragma once

#include <map>
#include <set>

#include "runtime/tuning/space.hpp"

namespace kjit::detail {

/// Chooses what to try next. Most are neighbours of the fastest so far, and the rest are spread
/// over the space. So it can be stopped at any time; and if it is not, it gives every candidate
/// once.
class Search {
 public:
  using Index = Space::Index;

  explicit Search(const Space& space) : space_(&space) {}

  /// At most `count`; none once all have been given. Until one has a time, they come in order.
  std::vector<Index> next(std::size_t count);
  void note_time(Index index, double time) { fastest_.emplace(time, index); }

 private:
  void take(Index index, std::vector<Index>& batch);

  const Space* space_;
  std::set<Index> given_;
  std::multimap<double, Index> fastest_;
  std::size_t opened_ = 0;
  Index steps_ = 0;
};

}  // namespace kjit::detail
