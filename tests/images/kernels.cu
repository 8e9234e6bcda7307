// Compiled by nvcc at build time, into the prebuilt images that the tests load.

__constant__ float gain = 2;

extern "C" __global__ void scale(float* y, int n) {
  if (threadIdx.x < n) y[threadIdx.x] *= gain;
}

namespace ns {
struct Pair {
  int a, b;
};

template <class T, unsigned N>
__global__ void add(const T* x, T* y, T offset, Pair pair) {
  y[threadIdx.x] = x[threadIdx.x] + offset + N + pair.b;
}
template __global__ void add<double, 4>(const double*, double*, double, Pair);
}  // namespace ns
