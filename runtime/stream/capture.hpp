#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "runtime/stream/graph_state.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

/// A capture in progress: its streams, and all that its work needs. kjit may have begun it, or
/// another library; then that library's graph owns this object.
class Capture : public std::enable_shared_from_this<Capture> {
 public:
  explicit Capture(bool is_foreign) : is_foreign_(is_foreign) {}

  static void begin(StreamState& origin, bool is_update = false);
  /// Throws ArgumentError unless a capture began on `origin`. Otherwise the capture has ended, even
  /// if this throws.
  static CapturedWork end(StreamState& origin);
  static void cancel(StreamState& origin) noexcept;

  // The caller of these five has locked `stream`.

  /// The capture with the driver's `id`, which `stream` turned out to be in.
  static std::shared_ptr<Capture> discover(StreamState& stream, std::uint64_t id);
  /// Lets `discover` find it, for when other code forks a stream from one of ours.
  void register_id(StreamState& stream);
  /// Takes in a stream that has just been forked from one of ours.
  void admit(StreamState& stream);
  /// kjit will not see another library's replays, so real work that conflicts must end beforehand.
  std::optional<Use> unfinished_before_foreign_replay(StreamState& stream,
                                                      std::span<const Need> needs);
  /// Keeps the resources, and orders `stream` after conflicting work in other branches.
  void add(StreamState& stream, std::span<const Need> needs);

  bool is_foreign() const { return is_foreign_; }
  void keep(std::shared_ptr<const void> object);
  /// For work that has just been captured on `stream`.
  void add_check(Check check, StreamState& stream);
  /// Only in a capture of kjit's.
  void add_timer(ReplayTimer timer);

  // The caller of these two has locked no stream.

  /// Captures `body` as that of `branch`, whose flag has these needs. If it throws, the capture
  /// goes on without the branch.
  void add_branch(StreamState& stream, Piece branch, std::span<const Need> needs,
                  FunctionRef<void()> body);
  void add_replay(StreamState& stream, const std::shared_ptr<const CapturedWork>& work);

  /// For the marker of an Event, which streams may wait for at any later point of the capture.
  void add_fork(const std::shared_ptr<Marker>& marker);

  /// Memory made in the capture belongs to it. Once the program has dropped a block, later
  /// allocations in the capture may have it, as they would from a pool. Both return a handle to
  /// use in the block's place; `reuse` returns null if no block fits.
  std::shared_ptr<Resource> adopt(const std::shared_ptr<Resource>& block, const DeviceState& device,
                                  std::size_t bytes);
  std::shared_ptr<Resource> reuse(const DeviceState& device, std::size_t bytes);

  /// A stream on `device` for this capture alone.
  StreamState& helper_stream(DeviceState& device);

  /// False once `end` has been called or, for another library's capture, once `stream` has left it.
  bool is_open_on(StreamState& stream);

 private:
  struct Held {
    std::shared_ptr<Resource> resource;
    StreamState* writer = nullptr;
    std::vector<StreamState*> readers;
  };

  using BlockSize = std::pair<const DeviceState*, std::size_t>;

  std::shared_ptr<Resource> lend(std::shared_ptr<Resource> block, BlockSize size);
  static void join(StreamState& waiter, StreamState& other);
  static std::vector<std::unique_lock<Mutex>> lock_all(
      const std::vector<std::shared_ptr<StreamState>>& members);
  /// Joins the members, which are locked, and ends the back end's capture.
  void end_piece(const std::vector<std::shared_ptr<StreamState>>& members);
  /// Ends a piece, begins the next, and calls `between` under the lock.
  void cut(FunctionRef<void()> between);
  CapturedWork finish(StreamState& origin);
  std::vector<std::shared_ptr<StreamState>> streams();

  const bool is_foreign_;
  Mutex mutex_;
  std::vector<std::shared_ptr<StreamState>> streams_;  // The origin first.
  std::map<DeviceState*, std::shared_ptr<StreamState>> helpers_;
  std::map<Resource*, Held> held_;
  std::multimap<BlockSize, Resource*> dropped_blocks_;
  std::vector<Check> checks_;
  std::vector<ReplayTimer> timers_;
  std::vector<std::shared_ptr<Watch>> replayed_checks_;
  std::vector<std::shared_ptr<ReplayTimers>> replayed_timers_;
  std::vector<std::shared_ptr<const void>> kept_;
  std::vector<std::weak_ptr<Marker>> forks_;
  /// The graph's pieces so far, and then those of each branch that has begun and not ended.
  std::vector<std::vector<Piece>> open_bodies_{1};
  /// Why a piece is missing.
  std::exception_ptr failure_;
};

}  // namespace kjit::detail
