#include "runtime/stream/watches.hpp"

#include <algorithm>
#include <map>

#include "runtime/stream/capture.hpp"

namespace kjit::detail {
namespace {

bool is_running(const Watch& watch) {
  return watch.last_run.stream && !watch.last_run.stream->has_completed(watch.last_run.ticket);
}

}  // namespace

Origin origin_on(const StreamState& stream, std::uint64_t ticket) {
  return {Identity(stream), ticket, thread_number()};
}

void Watches::note_use() {
  is_empty_ = false;
  if (std::exchange(is_linked_, true)) return;
  next_ = first_;
  while (!first_.compare_exchange_weak(next_, this)) {
  }
}

void Watches::open(const std::shared_ptr<Watch>& watch) {
  note_use();
  if (!watch->is_open) open_.push_back(watch);
  watch->is_open = true;
}

void Watches::add(Check check, StreamState& stream, Capture* capture) {
  if (capture != nullptr) return capture->add_check(std::move(check), stream);
  if (!device_->is_cuda()) {  // It has run.
    if (!check.has_failed()) return;
    const std::lock_guard lock(mutex_);
    note_use();
    return failures_.add(origin_on(stream, stream.ticket()), check.written(), check.take_error());
  }
  const auto watch = std::make_shared<Watch>();
  watch->checks.push_back(std::move(check));
  watch->origin = origin_on(stream, stream.ticket());
  watch->last_run = {stream.shared_from_this(), stream.ticket()};
  const std::lock_guard lock(mutex_);
  open(watch);
}

void Watches::add_replay(const std::shared_ptr<Watch>& watch, StreamState& stream,
                         StreamState& owner) {
  device_->require_usable();
  const Origin origin = origin_on(owner, &owner == &stream ? stream.ticket() : 0);
  Use run{stream.shared_from_this(), stream.ticket()};
  std::unique_lock lock(mutex_);
  const bool follows_another = is_running(*watch);
  std::swap(watch->last_run, run);
  open(watch);
  if (!follows_another) {
    collect(*watch);
    watch->origin = origin;
    return;
  }
  const Origin& last = watch->next_origins.empty() ? watch->origin : watch->next_origins.back();
  if (last.stream == origin.stream && last.thread == origin.thread) return;
  watch->next_origins.push_back(origin);
  if (!watch->hand_over) {
    watch->hand_over = [this, &shared = *watch] {
      const std::lock_guard in_callback(mutex_);
      collect(shared);
      shared.origin = shared.next_origins.front();
      shared.next_origins.pop_front();
    };
  }
  lock.unlock();
  stream.queue().call(watch->hand_over);
}

void Watches::add_standing(const std::shared_ptr<Watch>& watch) {
  const std::lock_guard lock(mutex_);
  watch->is_standing = true;
  open(watch);
}

void Watches::collect(const Watch& watch, const Wait* only) {
  for (const Check& check : watch.checks) {
    if (check.has_failed() && (only == nullptr || only->covers(watch.origin, check.written())))
      failures_.add(watch.origin, check.written(), check.take_error());
  }
}

void Watches::sweep(Closed& closed) {
  std::erase_if(open_, [&](const std::shared_ptr<Watch>& watch) {
    if (is_running(*watch) || (watch->is_standing && watch.use_count() > 1)) return false;
    collect(*watch);
    watch->is_open = false;
    closed.runs.push_back(std::exchange(watch->last_run, {}));
    closed.watches.push_back(watch);
    return true;
  });
}

void Watches::close_finished() {
  std::map<std::shared_ptr<StreamState>, std::uint64_t> newest;
  Closed closed;
  std::unique_lock lock(mutex_);
  for (const auto& watch : open_) {
    if (is_running(*watch)) newest[watch->last_run.stream] = watch->last_run.ticket;
  }
  lock.unlock();
  for (const auto& [stream, ticket] : newest) stream->poll(ticket);
  lock.lock();
  sweep(closed);
}

std::exception_ptr Watches::take_failure(const Wait& wait) {
  const bool has_records = device_->backend().is_usable();
  Closed closed;
  const std::lock_guard lock(mutex_);
  if (has_records) {
    sweep(closed);
    // Work can be known to have ended although its own stream was never asked.
    for (const auto& watch : open_) {
      if (wait.reach != Wait::Reach::stream || watch->origin.stream.is(wait.stream))
        collect(*watch, &wait);
    }
  }
  std::exception_ptr error = failures_.take(wait);
  is_empty_ = (open_.empty() || !has_records) && failures_.empty();
  return error;
}

void Watches::throw_from_any(const Wait& wait) {
  for (Watches* each = first_; each != nullptr; each = each->next_) {
    if (each->is_empty_ || (wait.device != nullptr && wait.device != each->device_)) continue;
    if (const std::exception_ptr error = each->take_failure(wait)) std::rethrow_exception(error);
  }
}

}  // namespace kjit::detail
