#pragma once

// A CUDA driver in host memory, for what one real GPU cannot show. It never stands in for a run on
// the GPU: it runs none of a user's kernels, and imitates kjit's own copy and fill.
//
// It has three devices. 0 and 1 have pools and are peers; 2 has neither. Work runs as late as the
// rules allow, so a missing wait gives wrong data every time. It is strict about contexts, handles,
// addresses, captures, and which images a GPU takes.
//
// Variables make it another machine's:
//
//   FAKE_DRIVER_VERSION         13000 for CUDA 13.0
//   FAKE_DRIVER_CAPABILITIES    each device's, as in "90 90 80"; the last serves for the rest
//   FAKE_DRIVER_NO_DEVICE       it sees no GPU
//   FAKE_DRIVER_MISMATCH        it does not match the kernel's module
//   FAKE_DRIVER_STUB            it is the toolkit's stub
//   FAKE_DRIVER_REFUSES_CUBINS  it loads only PTX

#include <cstddef>
#include <string>
#include <vector>

namespace fake {

inline constexpr int device_count = 3;
inline constexpr std::size_t device_memory = std::size_t{64} << 20;

struct Control {
  /// Each breach of the rules so far.
  std::vector<std::string> violations;
  /// The next call of this name fails with `injected_error`.
  std::string failing_call;
  int injected_error = 0;

  int modules = 0;
  /// Each image that was loaded: its target, or "fatbin".
  std::vector<std::string> images;
  int launches = 0;
  std::string last_kernel;
  /// Launches of a copy kernel that claimed each element before writing it.
  int copies_with_claims = 0;
  /// Transfers that were given pageable memory.
  int pageable_transfers = 0;
  /// Live device memory, on all devices.
  std::size_t bytes = 0;
};

}  // namespace fake

extern "C" [[gnu::visibility("default")]] fake::Control* fake_control();
