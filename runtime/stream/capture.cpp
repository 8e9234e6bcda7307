#include "runtime/stream/capture.hpp"

#include <algorithm>

#include "runtime/stream/recorder.hpp"
#include "runtime/stream/release.hpp"
#include "support/mutex.hpp"
#include "support/process_local.hpp"

namespace kjit::detail {
namespace {

/// Captures by the driver's id, since other code can fork any stream into any of them.
struct Directory {
  Mutex mutex;
  std::map<std::uint64_t, std::weak_ptr<Capture>> captures;

  void add(std::uint64_t id, const std::shared_ptr<Capture>& capture) {
    std::erase_if(captures, [](const auto& each) { return each.second.expired(); });
    captures[id] = capture;
  }
};

/// Holds back releases until another library's capture has ended. Its stream may be destroyed by
/// then, so an idle stream of ours goes along as a witness, and leaves the capture when it ends.
void watch(DeviceBackend& backend, Queue& capturing, std::uint64_t id) {
  const std::shared_ptr<Queue> witness = backend.create_queue(0);
  const auto marker = backend.create_marker(false);
  capturing.record(*marker, false);
  witness->wait(*marker);
  witness->record(*marker, false);
  capturing.wait(*marker);
  hold_back_releases_while([witness, id] {
    try {
      return witness->capture_id() == id;
    } catch (const DeviceError&) {
      return false;  // Broken already.
    }
  });
}

}  // namespace

void Capture::begin(StreamState& origin, bool is_update) {
  refuse_if_recording("a capture");
  const auto capture = std::make_shared<Capture>(false);
  capture->streams_.push_back(origin.shared_from_this());
  const bool is_cuda = origin.device().is_cuda();
  if (is_cuda) hold_back_releases();
  try {
    const std::lock_guard lock(origin.mutex_);
    if (origin.capture_ || (origin.exposed_ && origin.queue_->capture_id() != 0))
      fail<UnsupportedError>("this stream is capturing already");
    origin.catch_up(false);
    origin.fence(origin.submitted_);  // Others may need to wait for its earlier work meanwhile.
    origin.queue_->begin_capture(is_update && !origin.exposed_);
    origin.set_capture(capture);
    if (origin.exposed_) capture->register_id(origin);
  } catch (...) {
    if (is_cuda) resume_releases();
    throw;
  }
}

void Capture::register_id(StreamState& stream) {
  if (!stream.device().is_cuda()) return;
  Directory& directory = ProcessLocal<Directory>::get();
  const std::uint64_t id = stream.queue_->capture_id();
  const std::lock_guard lock(directory.mutex);
  directory.add(id, shared_from_this());
}

CapturedWork Capture::end(StreamState& origin) {
  std::unique_lock lock(origin.mutex_);
  const std::shared_ptr<Capture> capture = origin.capture_;
  if (capture) origin.catch_up(true);
  lock.unlock();
  if (!capture || capture->streams().front().get() != &origin)
    fail<ArgumentError>("no capture of kjit's began on this stream");

  const std::unique_ptr<DeviceState, void (*)(DeviceState*)> resume(&origin.device(),
                                                                    [](DeviceState* device) {
                                                                      if (device->is_cuda())
                                                                        resume_releases();
                                                                    });
  return capture->finish(origin);
}

std::vector<std::unique_lock<Mutex>> Capture::lock_all(
    const std::vector<std::shared_ptr<StreamState>>& members) {
  std::vector<std::unique_lock<Mutex>> locks;
  locks.reserve(members.size());
  for (const auto& member : members) locks.emplace_back(member->mutex_);
  return locks;
}

void Capture::end_piece(const std::vector<std::shared_ptr<StreamState>>& members) {
  StreamState& origin = *members.front();
  try {
    for (const auto& member : members) join(origin, *member);
  } catch (const DeviceError&) {  // NOLINT(bugprone-empty-catch): ending it says what broke it.
  }
  const std::lock_guard lock(mutex_);
  try {
    open_bodies_.back().push_back({.recording = origin.queue_->end_capture()});
  } catch (const Error&) {
    if (!failure_) failure_ = std::current_exception();
  }
}

CapturedWork Capture::finish(StreamState& origin) {
  const std::vector<std::shared_ptr<StreamState>> members = streams();
  const std::vector<std::unique_lock<Mutex>> locks = lock_all(members);
  for (const auto& member : members) member->set_capture(nullptr);
  end_piece(members);

  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  if (open_bodies_.size() > 1)
    fail<UnsupportedError>("a capture cannot end inside the body of capture_while or capture_if");
  CapturedWork work{.kept = std::move(kept_),
                    .checks = std::move(replayed_checks_),
                    .timers = std::move(replayed_timers_),
                    .pieces = std::move(open_bodies_.front())};
  for (auto& [resource, held] : held_) {
    work.needs.push_back({resource, held.writer != nullptr});
    work.kept.push_back(std::move(held.resource));
  }
  held_.clear();
  dropped_blocks_.clear();
  if (!checks_.empty()) {
    Watch& own = *work.checks.emplace_back(std::make_shared<Watch>());
    own.checks = std::move(checks_);
    own.origin = origin_on(origin, 0);
  }
  if (!timers_.empty()) work.timers.push_back(std::make_shared<ReplayTimers>(std::move(timers_)));
  return work;
}

void Capture::cancel(StreamState& origin) noexcept try {
  if (!origin.in_own_capture_) return;  // With no lock, whose holder may be waiting for the GPU.
  std::unique_lock lock(origin.mutex_);
  const bool began_here = origin.capture_ && origin.capture_->streams().front().get() == &origin;
  lock.unlock();
  if (began_here) hold_work(end(origin), origin.device(), std::make_shared<Resource>());
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the graph was not wanted.
}

std::shared_ptr<Capture> Capture::discover(StreamState& stream, std::uint64_t id) {
  Directory& directory = ProcessLocal<Directory>::get();
  const std::lock_guard lock(directory.mutex);
  std::shared_ptr<Capture> capture = directory.captures[id].lock();
  if (!capture) {
    capture = std::make_shared<Capture>(true);
    stream.queue_->attach_to_capture([capture]() mutable { release_later(std::move(capture)); });
    directory.add(id, capture);
    watch(stream.device().backend(), *stream.queue_, id);
  }
  return capture;
}

void Capture::admit(StreamState& stream) {
  if (is_foreign_) {
    stream.exposed_ = true;
    return;
  }
  if (stream.exposed_) register_id(stream);
  stream.set_capture(shared_from_this());
  const std::lock_guard lock(mutex_);
  streams_.push_back(stream.shared_from_this());
}

std::optional<Use> Capture::unfinished_before_foreign_replay(StreamState& stream,
                                                             std::span<const Need> needs) {
  if (!is_foreign_) return std::nullopt;
  for (const Need& need : needs) {
    for (Use& use : need.resource->conflicts(need.writes)) {
      if (use.stream.get() != &stream) return std::move(use);
    }
  }
  return std::nullopt;
}

void Capture::join(StreamState& waiter, StreamState& other) {
  if (&waiter == &other) return;
  const auto marker = other.device().backend().create_marker(false);
  other.queue_->record(*marker, false);
  waiter.queue_->wait(*marker);
}

void Capture::add(StreamState& stream, std::span<const Need> needs) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::count(streams_, &stream, &std::shared_ptr<StreamState>::get) == 0)
    streams_.push_back(stream.shared_from_this());
  for (const auto& [resource, writes] : needs) {
    Held& held = held_[resource];
    if (!held.resource) held.resource = resource->shared_from_this();
    const bool has_read = std::ranges::count(held.readers, &stream) > 0;
    if (held.writer != nullptr && !has_read) join(stream, *held.writer);
    if (writes) {
      for (StreamState* reader : std::exchange(held.readers, {})) join(stream, *reader);
      held.writer = &stream;
      resource->note_write();
    } else if (!has_read) {
      held.readers.push_back(&stream);
    }
    if (stream.capture_) resource->note_claim_in(stream.captured_run_, writes);
  }
}

void Capture::keep(std::shared_ptr<const void> object) {
  const std::lock_guard lock(mutex_);
  kept_.push_back(std::move(object));
}

void Capture::add_check(Check check, StreamState& stream) {
  if (!is_foreign_) {
    const std::lock_guard lock(mutex_);
    checks_.push_back(std::move(check));
    return;
  }
  const auto watch = std::make_shared<Watch>();
  watch->checks.push_back(std::move(check));
  watch->origin = origin_on(stream, 0);
  keep(watch);
  stream.device().watches().add_standing(watch);
}

void Capture::add_timer(ReplayTimer timer) {
  const std::lock_guard lock(mutex_);
  timers_.push_back(std::move(timer));
}

std::shared_ptr<Resource> Capture::lend(std::shared_ptr<Resource> block, BlockSize size) {
  Resource* address = block.get();
  std::unique_lock own_lock(mutex_);
  const std::size_t depth = open_bodies_.size();
  own_lock.unlock();
  auto give_back = [owner = weak_from_this(), lent = std::move(block), size,
                    depth](Resource* dropped) mutable {
    lent = nullptr;
    const std::shared_ptr<Capture> capture = owner.lock();
    if (!capture) return;
    const std::lock_guard lock(capture->mutex_);
    // A loop's next turn still reads what was made before the loop.
    if (capture->open_bodies_.size() > depth) return;
    if (capture->held_.contains(dropped)) capture->dropped_blocks_.emplace(size, dropped);
  };
  return {address, std::move(give_back)};
}

std::shared_ptr<Resource> Capture::adopt(const std::shared_ptr<Resource>& block,
                                         const DeviceState& device, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  held_[block.get()].resource = block;
  lock.unlock();
  return lend(block, {&device, bytes});
}

std::shared_ptr<Resource> Capture::reuse(const DeviceState& device, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  for (;;) {
    const auto fit = dropped_blocks_.lower_bound({&device, bytes});
    if (fit == dropped_blocks_.end() || fit->first.first != &device ||
        fit->first.second / 2 > bytes)
      return nullptr;
    const auto [size, address] = *fit;
    dropped_blocks_.erase(fit);
    std::shared_ptr<Resource> block = held_[address].resource;
    if (block.use_count() > 2) continue;  // Another graph holds it.
    lock.unlock();
    return lend(std::move(block), size);
  }
}

StreamState& Capture::helper_stream(DeviceState& device) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<StreamState>& helper = helpers_[&device];
  if (!helper) helper = device.add_stream(device.backend().create_queue(0));
  return *helper;
}

bool Capture::is_open_on(StreamState& stream) { return stream.capture().get() == this; }

std::vector<std::shared_ptr<StreamState>> Capture::streams() {
  const std::lock_guard lock(mutex_);
  return streams_;
}

}  // namespace kjit::detail
