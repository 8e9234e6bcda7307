// Compiled by nvcc at build time, into relocatable code for the linker's tests.

__device__ int triple(int x) { return 3 * x; }
