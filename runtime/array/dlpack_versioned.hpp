#pragma once

// <dlpack/dlpack.h>, and what later versions add to it, so that kjit builds with any from 0.6 on.

#include <dlpack/dlpack.h>

#include <cstdint>

#ifndef DLPACK_MAJOR_VERSION
struct DLPackVersion {
  std::uint32_t major;
  std::uint32_t minor;
};

struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif

namespace kjit::dlpack {

/// The first with fp8. Later minor versions have the same layout.
inline constexpr DLPackVersion version{1, 1};

inline constexpr std::uint64_t read_only_flag = 1;

inline constexpr std::uint8_t bool_code = 6;
inline constexpr std::uint8_t e4m3_code = 10;  // kDLFloat8_e4m3fn
inline constexpr std::uint8_t e5m2_code = 12;

}  // namespace kjit::dlpack
