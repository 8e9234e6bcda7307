#include "runtime/stream/failures.hpp"

#include <algorithm>
#include <map>

namespace kjit::detail {

bool Wait::covers(const Origin& origin, const Written& written) const {
  if (reach == Reach::stream) return origin.stream.is(stream) && origin.ticket <= ticket;
  return reach == Reach::device || std::ranges::any_of(written, [&](const auto& resource) {
           return std::ranges::any_of(arrays,
                                      [&](const Need& need) { return resource.is(need.resource); });
         });
}

void Failures::add(const Origin& origin, Written written, std::exception_ptr error) {
  drop_repeats();
  const auto repeated = std::ranges::find_if(list_, [&](const Failure& earlier) {
    return !earlier.is_taken() && earlier.origin.stream == origin.stream &&
           earlier.origin.thread == origin.thread && earlier.written == written;
  });
  if (repeated == list_.end()) {
    list_.push_back({origin, origin.ticket, std::move(written), std::move(error)});
  } else {
    repeated->last_ticket = std::max(repeated->last_ticket, origin.ticket);
  }
}

/// Keeps the list as short as the live arrays and streams: of the failures that no array leads to,
/// a stream needs only its first.
void Failures::drop_repeats() {
  std::vector<Failure> kept;
  std::map<const StreamState*, std::size_t> firsts;
  for (Failure& failure : list_) {
    if (std::ranges::none_of(failure.written, &Identity<Resource>::is_alive)) {
      const StreamState* stream = failure.origin.stream.address();
      if (failure.is_taken()) {
        if (failure.taken_at == Wait::Reach::stream || stream == nullptr) continue;
      } else if (const auto [first, is_new] = firsts.emplace(stream, kept.size()); !is_new) {
        std::uint64_t& last = kept[first->second].last_ticket;
        last = std::max(last, failure.last_ticket);
        continue;
      }
    }
    kept.push_back(std::move(failure));
  }
  list_ = std::move(kept);
}

std::exception_ptr Failures::take(const Wait& wait) {
  const auto is_own = [](const Failure& each) { return each.origin.thread == thread_number(); };
  const auto is_seen = [&](const Failure& each) {
    return wait.reach < each.taken_at && (!each.is_taken() || is_own(each)) &&
           wait.covers(each.origin, each.written);
  };
  auto first =
      std::ranges::find_if(list_, [&](auto& each) { return is_own(each) && is_seen(each); });
  if (first == list_.end()) first = std::ranges::find_if(list_, is_seen);
  if (first == list_.end()) return nullptr;

  std::exception_ptr error = first->error;
  const Identity<StreamState> stream = first->origin.stream;
  for (Failure& each : list_) {
    if (each.origin.stream != stream || !is_seen(each)) continue;
    if (wait.reach == Wait::Reach::stream && each.last_ticket > wait.ticket) {
      each.origin.ticket = wait.ticket + 1;
    } else {
      each.taken_at = is_own(each) ? Wait::Reach::arrays : wait.reach;
    }
  }
  std::erase_if(list_, [](const Failure& each) { return each.taken_at == Wait::Reach::arrays; });
  return error;
}

}  // namespace kjit::detail
