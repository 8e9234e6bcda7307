#include "benchmarks/cublas.hpp"

#include <filesystem>
#include <stdexcept>

#include "support/shared_library.hpp"

namespace bench {
namespace {

const kjit::SharedLibrary& cublas_library() {
  static const kjit::SharedLibrary library = [] {
    const std::filesystem::path nvrtc = kjit::installation().nvrtc.path;
    for (const std::filesystem::path& folder : {nvrtc.parent_path(), std::filesystem::path()}) {
      for (const char* name : {"libcublas.so.13", "libcublas.so.12"}) {
        if (kjit::SharedLibrary found(folder / name); found) return found;
      }
    }
    return kjit::SharedLibrary("libcublas.so");
  }();
  return library;
}

/// The arguments must have exactly the function's types, with `int` for its enums.
template <class... A>
void call_cublas(const char* name, A... arguments) {
  auto* const function = cublas_library().find<int(A...)>(name);
  if (function == nullptr) throw std::runtime_error(std::string("cuBLAS has no ") + name);
  if (const int status = function(arguments...); status != 0)
    throw std::runtime_error(std::string(name) + " failed with " + std::to_string(status));
}

}  // namespace

bool Cublas::is_installed() { return static_cast<bool>(cublas_library()); }

Cublas::Cublas(const kjit::Stream& stream) {
  call_cublas("cublasCreate_v2", &handle_);
  call_cublas("cublasSetStream_v2", handle_, stream.native_handle());
}

Cublas::~Cublas() { cublas_library().find<int(void*)>("cublasDestroy_v2")(handle_); }

void Cublas::product(const kjit::Half* a, const kjit::Half* b, kjit::Half* c, int side) const {
  constexpr int as_it_is = 0;            // CUBLAS_OP_N
  constexpr int half = 2;                // CUDA_R_16F
  constexpr int sums_in_float = 68;      // CUBLAS_COMPUTE_32F
  constexpr int default_algorithm = -1;  // CUBLAS_GEMM_DEFAULT
  const float one = 1;
  const float zero = 0;
  // cuBLAS is column-major, so it sees each matrix transposed, and the factors swap places.
  call_cublas("cublasGemmEx", handle_, as_it_is, as_it_is, side, side, side, &one, b, half, side, a,
              half, side, &zero, c, half, side, sums_in_float, default_algorithm);
}

}  // namespace bench
