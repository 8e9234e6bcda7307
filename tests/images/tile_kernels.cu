// Tile kernels and an ordinary one, in one file.

#include <cuda_tile.h>

namespace ct = cuda::tiles;

constexpr int width = 64;

__tile__ int tile_offset = 5;
__device__ int thread_offset = 7;

template <class T>
__tile_global__ void add(const T* x, T* y, int n) {
  const ct::partition_view xs{ct::tensor_span{x, ct::extents{n}}, ct::shape<width>{}};
  const ct::partition_view ys{ct::tensor_span{y, ct::extents{n}}, ct::shape<width>{}};
  ys.store_masked(xs.load_masked(ct::bid().x) + ys.load_masked(ct::bid().x), ct::bid().x);
}
template __tile_global__ void add<float>(const float*, float*, int);

extern "C" [[cutile::hint(0, num_cta_in_cga = 2)]] __tile_global__ void number_tiles(int* y) {
  y[ct::bid().x] = ct::bid().x + tile_offset;
}

__global__ void number_threads(int* y) { y[threadIdx.x] = threadIdx.x + thread_offset; }
