// Compiled by nvcc at build time, into a fatbin that is three thousand times smaller than its
// cubin.

__device__ float table[1 << 20] = {1.0f};

extern "C" __global__ void look_up(float* y) { y[threadIdx.x] = table[threadIdx.x]; }
