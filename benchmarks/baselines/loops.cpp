// The benchmark's CPU baselines. It compiles this file on the machine that it runs on.

extern "C" void axpy(float a, const float* x, float* y, long n) {
#pragma omp parallel for
  for (long i = 0; i < n; ++i) y[i] += a * x[i];
}
