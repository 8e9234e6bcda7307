#pragma once

#include <memory>

#include "kjit/device.hpp"

struct CUstream_st;

namespace kjit {

/// A queue of work on one device. On the CPU, work runs at once. A Stream is a shared handle;
/// dropping the last one neither waits for nor cancels its work.
class KJIT_API Stream {
 public:
  /// A new non-blocking stream. As in CUDA, a lower number is a higher priority, and one outside
  /// the device's range is clamped.
  explicit Stream(Device device = current_device(), int priority = 0);

  /// A CUstream or cudaStream_t of `device`'s context, null included. kjit never destroys it, and
  /// touches it only in calls that are given this Stream. Throws ArgumentError for another
  /// context's.
  static Stream wrap(CUstream_st* stream, Device device = current_device());

  Device device() const;
  int priority() const;
  /// Null on the CPU.
  CUstream_st* native_handle() const;

  /// Waits for the queued work, and throws what that work reported. UnsupportedError in a capture.
  void synchronize() const;
  /// Whether the queued work has ended. Does not wait.
  bool is_idle() const;

  /// Makes later work here wait for the event, or for what `other` holds now, on any device.
  /// Waiting for a capturing stream forks this one into its capture.
  void wait(const Event& event) const;
  void wait(const Stream& other) const;

  /// Whether work goes into a graph, kjit's or another library's, instead of running.
  bool is_capturing() const;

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
  explicit StreamScope(const Stream& stream);
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  ~StreamScope();

 private:
  DeviceScope device_;
  Stream previous_;
};

}  // namespace kjit
