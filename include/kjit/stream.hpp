#pragma once

#include <memory>

#include "kjit/device.hpp"

struct CUstream_st;

namespace kjit {

/// A queue of work on one device. On the CPU, work runs at once. A Stream is a shared handle.
/// Dropping the last one does not wait for its work or cancel it, but does cancel a capture that
/// began on it.
class KJIT_API Stream {
 public:
  /// A new non-blocking stream. As in CUDA, a lower number is a higher priority, and one outside
  /// the device's range is clamped.
  explicit Stream(Device device = current_device(), int priority = 0);

  /// A CUstream or cudaStream_t of `device`'s context, null included. kjit never destroys it, and
  /// touches it only in calls that are given this Stream. Throws ArgumentError for another
  /// context's.
  static Stream wrap(CUstream_st* stream, Device device = current_device());

  /// The device that runs its work.
  Device device() const;
  /// Its priority, after clamping.
  int priority() const;
  /// The CUstream; null on the CPU.
  CUstream_st* native_handle() const;

  /// Waits for the queued work. Throws any error that work on this stream has reported, and
  /// UnsupportedError during a capture.
  void synchronize() const;
  /// Whether the queued work has finished. It does not wait. Throws UnsupportedError during a
  /// capture.
  bool is_idle() const;

  /// Makes later work on this stream wait for an event of any device. On a GPU, the caller does not
  /// wait. An event from an open capture brings this stream into that capture. Throws ArgumentError
  /// if the event was never recorded.
  void wait(const Event& event) const;
  /// The same, for the work that is queued on `other` now.
  void wait(const Stream& other) const;

  /// Whether work goes into a graph, kjit's or another library's, instead of running.
  bool is_capturing() const;

  /// Whether both are handles to one stream.
  friend bool operator==(const Stream&, const Stream&) = default;

 private:
  friend detail::Access;
  explicit Stream(std::shared_ptr<detail::StreamState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::StreamState> state_;
};

/// This thread's stream on a device: the one last chosen, else the device's default stream.
KJIT_API Stream current_stream(Device device = current_device());

/// Makes a stream this thread's current one on its device. The current device stays.
KJIT_API void set_stream(const Stream& stream);

/// Makes a stream, and its device, current on this thread until the scope ends.
class KJIT_API StreamScope {
 public:
  /// Makes `stream` and its device current.
  explicit StreamScope(const Stream& stream);
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  ~StreamScope();

 private:
  DeviceScope device_;
  Stream previous_;
};

}  // namespace kjit
