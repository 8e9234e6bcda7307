#pragma once

// What a device reads to steer a graph, and writes to time work. nvcc compiles this file too.

#include "kjit/kernel/abi.hpp"

namespace kjit::detail {

/// A number in a device's memory that decides whether some work runs.
struct BranchFlag {
  const unsigned char* address;
  int bytes;
  /// The last byte's top bit is a floating-point sign, which does not count: -0.0 is 0.
  bool has_sign_bit;
};

KJIT_ABI_FUNCTION bool is_raised(const BranchFlag& flag) {
  int bits = flag.address[flag.bytes - 1] & (flag.has_sign_bit ? 0x7f : 0xff);
  for (int i = 0; i + 1 < flag.bytes; ++i) bits |= flag.address[i];
  return bits != 0;
}

/// When a piece of work ran, in nanoseconds on its device's clock. It lies in host memory. Work in
/// a graph may run many times.
struct Stamps {
  /// Of the last run.
  abi::Int64 start;
  abi::Int64 end;
  abi::Int64 total;
  /// Written last.
  abi::Int64 runs;
};

}  // namespace kjit::detail
