// A branch, or the replay of a graph that has one, interrupts the back end's capture. What came
// before it becomes a piece, and the streams all go on in a new one.

#include <algorithm>

#include "runtime/stream/capture.hpp"

namespace kjit::detail {
namespace {

template <class T>
void add_each_once(std::vector<T>& to, const std::vector<T>& items) {
  for (const T& item : items) {
    if (std::ranges::count(to, item) == 0) to.push_back(item);
  }
}

}  // namespace

void Capture::cut(FunctionRef<void()> between) {
  if (is_foreign_) {
    fail<UnsupportedError>(
        "another library's capture cannot hold capture_while or capture_if; use kjit::capture");
  }
  const std::vector<std::shared_ptr<StreamState>> members = streams();
  StreamState& origin = *members.front();
  const std::vector<std::unique_lock<Mutex>> locks = lock_all(members);
  if (origin.capture_.get() != this)
    fail<UnsupportedError>("the capture ended inside the body of capture_while or capture_if");
  origin.catch_up(true);
  end_piece(members);

  // Even after a failure: work that is meant for the graph must not run.
  origin.queue_->begin_capture(false);
  register_id(origin);
  for (const auto& member : members) join(*member, origin);
  const std::lock_guard lock(mutex_);
  for (const std::weak_ptr<Marker>& fork : forks_) {
    if (const std::shared_ptr<Marker> marker = fork.lock()) origin.queue_->record(*marker, false);
  }
  between();
}

void Capture::add_branch(StreamState& stream, Piece branch, std::span<const Need> needs,
                         FunctionRef<void()> body) {
  const auto read_flag = [&] { stream.submit(needs, [](Queue&, Capture*) {}); };
  read_flag();
  std::size_t checks_before = 0;
  cut([&] {
    open_bodies_.emplace_back();
    checks_before = checks_.size();
  });
  try {
    body();
  } catch (...) {
    if (is_open_on(stream)) {
      cut([&] {
        kept_.push_back(std::make_shared<std::vector<Piece>>(std::move(open_bodies_.back())));
        open_bodies_.pop_back();
      });
    }
    throw;
  }
  cut([&] {
    for (const Check& check : std::span(checks_).subspan(checks_before)) check.interrupt(branch);
    for (const auto& watch : replayed_checks_) {
      for (const Check& check : watch->checks) check.interrupt(branch);
    }
    branch.body = std::move(open_bodies_.back());
    open_bodies_.pop_back();
    open_bodies_.back().push_back(std::move(branch));
  });
  read_flag();
}

void Capture::add_replay(StreamState& stream, const std::shared_ptr<const CapturedWork>& work) {
  const std::vector<Piece>& pieces = work->pieces;
  if (pieces.size() > 1)
    cut([&] { std::ranges::copy(pieces, std::back_inserter(open_bodies_.back())); });
  stream.submit(work->needs, [&](Queue& queue, Capture*) {
    if (pieces.size() == 1) queue.embed(pieces.front().recording);
  });
  keep(work);
  if (is_foreign_) {
    for (const auto& watch : work->checks) stream.device().watches().add_standing(watch);
    return;
  }
  const std::lock_guard lock(mutex_);
  add_each_once(replayed_checks_, work->checks);
  add_each_once(replayed_timers_, work->timers);
}

void Capture::add_fork(const std::shared_ptr<Marker>& marker) {
  const std::lock_guard lock(mutex_);
  forks_.push_back(marker);
}

}  // namespace kjit::detail
