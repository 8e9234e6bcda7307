#include "runtime/tuning/search.hpp"

namespace kjit::detail {

void Search::take(Index index, std::vector<Index>& batch) {
  if (!given_.contains(index) && space_->passes(index))
    batch.push_back(*given_.insert(index).first);
}

std::vector<Search::Index> Search::next(std::size_t count) {
  std::vector<Index> batch;
  const std::vector<Index>& opening = space_->opening();
  while (fastest_.empty() && opened_ < opening.size() && batch.size() < count)
    take(opening[opened_++], batch);

  // The first batch after the opening only looks around.
  const std::size_t near = steps_ == 0 ? 0 : count - (count / 4);
  for (auto each = fastest_.begin(); each != fastest_.end() && batch.size() < near; ++each) {
    for (const Index neighbour : space_->neighbours(each->second)) {
      if (batch.size() < near) take(neighbour, batch);
    }
  }
  // A filter may refuse nearly all of a huge space.
  const Index last_step = std::min(space_->size(), steps_ + (Index{1} << 20));
  while (batch.size() < count && steps_ < last_step) take(space_->scattered(steps_++), batch);
  return batch;
}

}  // namespace kjit::detail
