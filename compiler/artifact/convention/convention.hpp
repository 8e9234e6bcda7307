#pragma once

#include <cstdint>
#include <vector>

#include "compiler/artifact/artifact.hpp"
#include "kjit/kernel/abi.hpp"
#include "kjit/shape.hpp"

namespace kjit {

/// Plain CUDA's kernels have no launch context and no Views.
inline constexpr int plain_convention = 0;

/// How the kernels of one release take a launch's context and its Views. It turns today's types
/// into the bytes that they expect.
struct Convention {
  using Array = abi::Descriptor<max_array_rank>;

  int version;
  std::size_t context_bytes;
  std::size_t (*general_view_bytes)(std::size_t rank);
  std::size_t (*dense_view_bytes)(std::size_t rank);
  void (*write_context)(std::byte* bytes, const abi::LaunchContext& launch);
  void (*write_general_view)(std::byte* bytes, const Array& array, int rank);
  /// Every convention writes a pointer and then the extents; launches rely on it.
  void (*write_dense_view)(std::byte* bytes, const Array& array, int rank);
  bool takes_byte_strides = false;
  bool aligns_dense_views = false;
};

/// The convention of an EntryPoint's `abi`. Throws LoadError if this release does not know it.
const Convention& convention_of(int version);

std::size_t packed_size(const Parameter& leaf, const Convention& convention, Variant variant);
std::size_t packed_alignment(const Parameter& leaf);

/// Where each leaf of an entry point lies in one packed buffer. The launch context of a
/// dialect kernel comes first, at offset 0, and is not among `offsets`.
struct ParameterLayout {
  std::vector<std::uint32_t> offsets;
  std::size_t size = 0;
  std::size_t alignment = 1;
};

ParameterLayout layout_parameters(const Signature& signature, const Convention& convention,
                                  Variant variant);

/// An entry point on the CPU. It runs the threads [begin, end) on the packed arguments; or, for a
/// kernel that has blocks, those blocks.
using CpuEntry = void (*)(const void* arguments, std::int64_t begin, std::int64_t end);

}  // namespace kjit
