#pragma once

#include <map>

#include "kjit/texture.hpp"
#include "runtime/memory/allocation.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

struct CudaArrayState {
  Texels texels;
  /// Its deleter owns `storage`.
  std::shared_ptr<Allocation> memory;
  TexelStorage* storage;

  Mutex mutex;
  /// No options stand for the surface.
  std::map<std::optional<TextureOptions>, std::uint64_t> objects;
};

inline CudaArrayState& state_of(const CudaArray& array) {
  return Access::state(array, "CudaArray");
}

}  // namespace kjit::detail
