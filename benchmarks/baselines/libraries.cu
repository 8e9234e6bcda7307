// The benchmark's calls of CUB and cuSPARSE. It compiles this file on the machine that it runs on.
// Each function returns 0, or a library's error.

#include <cusparse.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/cub.cuh>

#include "libraries.hpp"

namespace {

using bench::CubCall;

struct Product {
  const float* x;
  const float* y;

  __device__ float operator()(int i) const { return x[i] * y[i]; }
};

template <class T>
int exclusive_scan(CubCall& call) {
  return cub::DeviceScan::ExclusiveSum(
      call.workspace, call.bytes, static_cast<const T*>(call.input), static_cast<T*>(call.output),
      call.count, static_cast<cudaStream_t>(call.stream));
}

template <class T>
int inclusive_scan(CubCall& call) {
  return cub::DeviceScan::InclusiveSum(
      call.workspace, call.bytes, static_cast<const T*>(call.input), static_cast<T*>(call.output),
      call.count, static_cast<cudaStream_t>(call.stream));
}

}  // namespace

#define FLOATS_IN static_cast<const float*>(call.input)
#define FLOATS_OUT static_cast<float*>(call.output)
#define REST call.count, static_cast<cudaStream_t>(call.stream)

extern "C" int sum(CubCall& call) {
  return cub::DeviceReduce::Sum(call.workspace, call.bytes, FLOATS_IN, FLOATS_OUT, REST);
}
extern "C" int minimum(CubCall& call) {
  return cub::DeviceReduce::Min(call.workspace, call.bytes, FLOATS_IN, FLOATS_OUT, REST);
}
extern "C" int maximum(CubCall& call) {
  return cub::DeviceReduce::Max(call.workspace, call.bytes, FLOATS_IN, FLOATS_OUT, REST);
}
extern "C" int dot(CubCall& call) {
  const auto products =
      thrust::make_transform_iterator(thrust::counting_iterator<int>(0),
                                      Product{FLOATS_IN, static_cast<const float*>(call.second)});
  return cub::DeviceReduce::Sum(call.workspace, call.bytes, products, FLOATS_OUT, REST);
}

extern "C" int exclusive_scan_ints(CubCall& call) { return exclusive_scan<int>(call); }
extern "C" int inclusive_scan_ints(CubCall& call) { return inclusive_scan<int>(call); }
extern "C" int exclusive_scan_floats(CubCall& call) { return exclusive_scan<float>(call); }
extern "C" int inclusive_scan_floats(CubCall& call) { return inclusive_scan<float>(call); }

extern "C" int select_flagged(CubCall& call) {
  return cub::DeviceSelect::Flagged(call.workspace, call.bytes, FLOATS_IN,
                                    static_cast<const bool*>(call.second), FLOATS_OUT,
                                    static_cast<int*>(call.second_output), REST);
}

extern "C" int sort_floats(CubCall& call) {
  return cub::DeviceRadixSort::SortKeys(call.workspace, call.bytes, FLOATS_IN, FLOATS_OUT,
                                        call.count, 0, 32, static_cast<cudaStream_t>(call.stream));
}
extern "C" int sort_pairs(CubCall& call) {
  return cub::DeviceRadixSort::SortPairs(
      call.workspace, call.bytes, static_cast<const unsigned*>(call.input),
      static_cast<unsigned*>(call.output), static_cast<const int*>(call.second),
      static_cast<int*>(call.second_output), call.count, 0, 32,
      static_cast<cudaStream_t>(call.stream));
}

/// The first call describes the product, and leaves its state for the end of the process.
extern "C" int sparse_product(bench::SparseCall& call) {
  struct State {
    cusparseHandle_t handle;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t x, y;
    void* workspace;
  };
  const float one = 1;
  const float zero = 0;
  const auto with = [&](auto function, auto last) {
    const State& state = *static_cast<State*>(call.state);
    return function(state.handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, state.matrix, state.x,
                    &zero, state.y, CUDA_R_32F, CUSPARSE_SPMV_ALG_DEFAULT, last);
  };
  if (call.state == nullptr) {
    State& state = *static_cast<State*>(call.state = new State);
    std::size_t bytes = 0;
    if (cusparseCreate(&state.handle) ||
        cusparseSetStream(state.handle, static_cast<cudaStream_t>(call.stream)) ||
        cusparseCreateCsr(&state.matrix, call.rows, call.rows, call.entries, call.starts,
                          call.columns, call.values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                          CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F) ||
        cusparseCreateDnVec(&state.x, call.rows, call.x, CUDA_R_32F) ||
        cusparseCreateDnVec(&state.y, call.rows, call.y, CUDA_R_32F) ||
        with(cusparseSpMV_bufferSize, &bytes) || cudaMalloc(&state.workspace, bytes + 1) ||
        with(cusparseSpMV_preprocess, state.workspace))
      return 1;
  }
  return with(cusparseSpMV, static_cast<State*>(call.state)->workspace);
}
