#pragma once

#include <cstdint>

namespace kjit {

/// How NVRTC is made to understand a plain CUDA source.
enum class Reading : std::uint8_t {
  automatic,  ///< As `nvrtc` if that compiles, and else as `nvcc`.
  nvrtc,      ///< As bare NVRTC reads it, given the standard headers that it includes.
  nvcc        ///< With nvcc's macros and implicit headers, and without its host code.
};

/// "automatic", "nvrtc" or "nvcc".
constexpr const char* name_of(Reading reading) {
  if (reading == Reading::automatic) return "automatic";
  return reading == Reading::nvrtc ? "nvrtc" : "nvcc";
}

}  // namespace kjit
