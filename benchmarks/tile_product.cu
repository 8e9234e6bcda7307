// c = a b, for row-major matrices of halves whose sides are multiples of 512.

#include <cuda_fp16.h>
#include <cuda_tile.h>

namespace ct = cuda::tiles;
using namespace ct::literals;

constexpr int rows = 256, columns = 128, depth = 64;
// Blocks take the tiles column by column within a band of this many rows of them, so that those
// which run together read the same parts of a and b.
constexpr int band = 2;

// The sums of so large a tile fit in registers only when a cluster of two shares them.
extern "C" [[cutile::hint(0, num_cta_in_cga = 2, occupancy = 2)]] __tile_global__ void product(
    const __half* __restrict__ a, const __half* __restrict__ b, __half* __restrict__ c, int size) {
  const int n = ct::assume_divisible(size, 16_ic);
  const ct::extents square{n, n};
  const ct::partition_view as{ct::tensor_span{ct::assume_aligned(a, 16_ic), square},
                              ct::shape<rows, depth>{}};
  const ct::partition_view bs{ct::tensor_span{ct::assume_aligned(b, 16_ic), square},
                              ct::shape<depth, columns>{}};
  const ct::partition_view cs{ct::tensor_span{ct::assume_aligned(c, 16_ic), square},
                              ct::shape<rows, columns>{}};

  const int block = ct::bid().x;
  const int blocks_in_band = band * (n / columns);
  const int row = block / blocks_in_band * band + block % band;
  const int column = block % blocks_in_band / band;
  auto sum = ct::zeros<ct::tile<float, ct::shape<rows, columns>>>();
  for (int step : ct::irange(0, n / depth))
    sum = ct::mma(as.load(row, step), bs.load(step, column), sum);
  cs.store(ct::element_cast<__half>(sum), row, column);
}
