// The benchmark's CPU baselines. It compiles this file on the machine that it runs on.

#include <cmath>

extern "C" void axpy(float a, const float* x, float* y, long n) {
#pragma omp parallel for
  for (long i = 0; i < n; ++i) y[i] += a * x[i];
}

extern "C" void polynomial(const float* x, float* y, long n) {
#pragma omp parallel for
  for (long i = 0; i < n; ++i) {
    float value = 0;
    for (int term = 1; term <= 16; ++term) value = value * x[i] + static_cast<float>(term);
    y[i] = value;
  }
}

extern "C" void stencil(const float* x, float* y, long side) {
#pragma omp parallel for
  for (long row = 1; row < side - 1; ++row) {
    for (long i = (row * side) + 1; i < ((row + 1) * side) - 1; ++i)
      y[i] = x[i - side] + x[i - 1] + x[i + 1] + x[i + side] - 4 * x[i];
  }
}

extern "C" void wave(const float* x, float* y, long n) {
#pragma omp parallel for
  for (long i = 0; i < n; ++i) y[i] = std::sin(x[i]) * std::exp(-x[i]);
}

extern "C" float total(const float* x, long n) {
  float sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
  for (long i = 0; i < n; ++i) sum += x[i];
  return sum;
}

extern "C" float plain_total(const float* x, long n) {
  float sum = 0;
  for (long i = 0; i < n; ++i) sum += x[i];
  return sum;
}
