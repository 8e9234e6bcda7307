// The benchmark's kernels as one would write them in CUDA, for nvcc.

extern "C" __global__ void axpy(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}

extern "C" __global__ void bump(float* y) { y[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

using In = const float*;
extern "C" __global__ void gather(float* y, In a, In b, In c, In d, In e, In f, In g, In h, In j,
                                  In k, In l, In m, In n, In o, In p) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] += a[i] + b[i] + c[i] + d[i] + e[i] + f[i] + g[i] + h[i] + j[i] + k[i] + l[i] + m[i] + n[i] +
          o[i] + p[i];
}

__device__ float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(0xffffffff, value, step);
  return value;
}

// For blocks of 256 threads.
extern "C" __global__ void sum(const float* x, float* total, int n) {
  __shared__ float warps[8];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float part = warp_sum(i < n ? x[i] : 0.0f);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = part;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  const float whole = warp_sum(threadIdx.x < 8 ? warps[threadIdx.x] : 0.0f);
  if (threadIdx.x == 0) atomicAdd(total, whole);
}

extern "C" __global__ void stencil(const float* x, float* y, int side) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y + 1;
  const int col = blockIdx.x * blockDim.x + threadIdx.x + 1;
  if (row >= side - 1 || col >= side - 1) return;
  const int i = row * side + col;
  y[i] = x[i - side] + x[i - 1] + x[i + 1] + x[i + side] - 4 * x[i];
}

// For blocks of 16 by 16 threads.
extern "C" __global__ void product(const float* a, const float* b, float* out, int side) {
  __shared__ float left[16][16];
  __shared__ float right[16][16];
  const int r = threadIdx.y;
  const int c = threadIdx.x;
  const int row = blockIdx.y * 16 + r;
  const int col = blockIdx.x * 16 + c;
  float total = 0;
  for (int start = 0; start < side; start += 16) {
    left[r][c] = a[row * side + start + c];
    right[r][c] = b[(start + r) * side + col];
    __syncthreads();
    for (int k = 0; k < 16; ++k) total += left[r][k] * right[k][c];
    __syncthreads();
  }
  out[row * side + col] = total;
}

extern "C" __global__ void gather_vectors(const int* at, const float4* x, float4* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[at[i]];
}

extern "C" __global__ void add_vectors(const int* at, const float4* x, float4* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float4 value = x[i];
  float4* to = y + at[i];
#if __CUDA_ARCH__ >= 900
  atomicAdd(to, value);
#else
  atomicAdd(&to->x, value.x);
  atomicAdd(&to->y, value.y);
  atomicAdd(&to->z, value.z);
  atomicAdd(&to->w, value.w);
#endif
}

// For blocks of 256 threads. A body's `w` is its mass.
extern "C" __global__ void attract(const float4* bodies, float4* pull, int n) {
  __shared__ float4 tile[256];
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 own = bodies[i];
  float4 sum = {};
  for (int start = 0; start < n; start += 256) {
    tile[threadIdx.x] = bodies[start + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < 256; ++k) {
      const float4 other = tile[k];
      const float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
      const float inverse = rsqrtf(x * x + y * y + z * z + 0.01f);
      const float weight = other.w * inverse * inverse * inverse;
      sum.x += x * weight;
      sum.y += y * weight;
      sum.z += z * weight;
    }
    __syncthreads();
  }
  pull[i] = sum;
}
