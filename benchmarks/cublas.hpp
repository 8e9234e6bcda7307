#pragma once

#include <kjit/kjit.hpp>

namespace bench {

/// cuBLAS, opened at run time, since the build does not need it. Members throw std::runtime_error.
class Cublas {
 public:
  /// False if it is neither beside NVRTC nor on the loader's path.
  static bool is_installed();

  explicit Cublas(const kjit::Stream& stream);
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;
  ~Cublas();

  /// Queues c = a b for row-major matrices with that side, summed in float.
  void product(const kjit::Half* a, const kjit::Half* b, kjit::Half* c, int side) const;

 private:
  void* handle_ = nullptr;
};

}  // namespace bench
