#pragma once

#include <cstddef>

#include "runtime/backend/backend.hpp"
#include "runtime/backend/cuda/context.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

/// Pinned buffers for large transfers to and from pageable memory. The driver copies those on one
/// core; here all cores copy one chunk while the GPU moves another. The buffers are pinned on first
/// use and last as long as the context, since unpinning waits for every stream and breaks captures.
class PinnedRing {
 public:
  static constexpr std::size_t chunk_bytes = std::size_t{8} << 20;
  static constexpr std::size_t slots = 3;
  /// With fewer than two chunks, nothing overlaps.
  static constexpr std::size_t least_bytes = 2 * chunk_bytes;

  explicit PinnedRing(Context& context) : context_(&context) {}

  /// Makes a transfer between the host and this context, in stream order, and waits for it. False,
  /// with nothing done, if the driver should: another thread has the ring, no memory can be pinned,
  /// or the host's side is pinned after all. Needs a RelaxedScope, and a stream in no capture.
  bool try_transfer(const Transfer& transfer, CUstream stream);

 private:
  Context* context_;
  Mutex mutex_;
  /// No work uses it while the mutex is free, so no stream ever waits for another's chunks.
  std::byte* buffers_ = nullptr;
};

}  // namespace kjit::detail
