#pragma once

#include <exception>
#include <limits>
#include <span>
#include <vector>

#include "runtime/stream/identity.hpp"
#include "runtime/stream/resource.hpp"

namespace kjit::detail {

/// Where a piece of work came from.
struct Origin {
  Identity<StreamState> stream;
  std::uint64_t ticket = 0;
  std::uint64_t thread = 0;
};

using Written = std::vector<Identity<Resource>>;

/// What a call has waited for.
struct Wait {
  /// From the narrowest.
  enum class Reach : std::uint8_t { arrays, stream, device, beyond };
  static constexpr std::uint64_t all_tickets = std::numeric_limits<std::uint64_t>::max();

  static Wait for_arrays(std::span<const Need> needs) { return {Reach::arrays, needs}; }
  static Wait for_stream(const StreamState& stream, std::uint64_t ticket) {
    return {Reach::stream, {}, &stream, ticket};
  }
  static Wait for_device(const DeviceState& device) {
    return {Reach::device, {}, nullptr, 0, &device};
  }

  /// For work that is of `device`, if the wait is for one.
  bool covers(const Origin& origin, const Written& written) const;

  Reach reach;
  std::span<const Need> arrays;
  const StreamState* stream = nullptr;
  std::uint64_t ticket = 0;
  const DeviceState* device = nullptr;
};

/// The errors of a device's finished work that are still to be thrown. It has no lock of its own.
class Failures {
 public:
  void add(const Origin& origin, Written written, std::exception_ptr error);

  /// The error that this thread's wait must throw, or null. It stands for the stream's other
  /// failures that the wait covers. One that another thread queued stays for that thread's
  /// narrower waits, so that sharing a stream or a device with others cannot hide it.
  std::exception_ptr take(const Wait& wait);

  bool empty() const { return list_.empty(); }

 private:
  struct Failure {
    Origin origin;
    /// Of the last work that this stands for.
    std::uint64_t last_ticket;
    Written written;
    std::exception_ptr error;
    /// The reach of the wait at which another thread got it.
    Wait::Reach taken_at = Wait::Reach::beyond;

    bool is_taken() const { return taken_at != Wait::Reach::beyond; }
  };

  void drop_repeats();

  std::vector<Failure> list_;
};

}  // namespace kjit::detail
