// Tracks thousands of targets at once with a Kalman filter in plain CUDA. The element type and the
// matrix sizes are template arguments, chosen through name expressions, so each thread keeps its
// matrices in registers.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <kjit/kjit.hpp>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr const char* source = R"(
// One thread for each track. The track is the last index of every batch, so that reads coalesce.
template <class T, int N>
struct Estimate {
  T x[N], P[N][N];

  __device__ Estimate(const T* states, const T* covariances, int track, int tracks) {
    for (int i = 0; i < N; ++i) {
      x[i] = states[i * tracks + track];
      for (int j = 0; j < N; ++j) P[i][j] = covariances[(i * N + j) * tracks + track];
    }
  }
};

// x = F x, and P = F P F' + Q.
template <class T, int N>
__global__ void predict(T* states, T* covariances, const T* F, const T* Q, int tracks) {
  const int track = blockIdx.x * blockDim.x + threadIdx.x;
  if (track >= tracks) return;
  const Estimate<T, N> old(states, covariances, track, tracks);
  for (int i = 0; i < N; ++i) {
    T x = 0, FP[N] = {};
    for (int k = 0; k < N; ++k) {
      x += F[i * N + k] * old.x[k];
      for (int j = 0; j < N; ++j) FP[j] += F[i * N + k] * old.P[k][j];
    }
    states[i * tracks + track] = x;
    for (int j = 0; j < N; ++j) {
      T p = Q[i * N + j];
      for (int k = 0; k < N; ++k) p += FP[k] * F[j * N + k];
      covariances[(i * N + j) * tracks + track] = p;
    }
  }
}

// Takes in z = H x + noise. The M noises are independent, so the measurements go in one at a time,
// and no matrix is inverted.
template <class T, int N, int M>
__global__ void update(T* states, T* covariances, const T* H, T variance, const T* z, int tracks) {
  const int track = blockIdx.x * blockDim.x + threadIdx.x;
  if (track >= tracks) return;
  Estimate<T, N> now(states, covariances, track, tracks);
  for (int m = 0; m < M; ++m) {
    const T* h = H + m * N;
    T Ph[N] = {}, innovation = z[m * tracks + track], spread = variance;
    for (int i = 0; i < N; ++i) {
      for (int j = 0; j < N; ++j) Ph[i] += now.P[i][j] * h[j];
      innovation -= h[i] * now.x[i];
      spread += h[i] * Ph[i];
    }
    for (int i = 0; i < N; ++i) {
      now.x[i] += Ph[i] * innovation / spread;
      for (int j = 0; j < N; ++j) now.P[i][j] -= Ph[i] * Ph[j] / spread;
    }
  }
  for (int i = 0; i < N; ++i) {
    states[i * tracks + track] = now.x[i];
    for (int j = 0; j < N; ++j) covariances[(i * N + j) * tracks + track] = now.P[i][j];
  }
}
)";

// A state is a position on each axis, then a velocity on each. In each step of one second, a target
// accelerates at random, and its position is measured with noise.
constexpr std::size_t tracks = 5000;
constexpr std::size_t steps = 40;
constexpr double acceleration_variance = 0.01;
constexpr double noise_variance = 4;
constexpr double first_variance = 100;

struct Flights {
  std::vector<double> measured;  // Step, axis, track.
  std::vector<double> ends;      // Axis, track.
};

Flights simulate(std::size_t axes) {
  std::mt19937 random(1);
  std::normal_distribution normal;
  Flights flights{std::vector<double>(steps * axes * tracks), {}};
  for (std::size_t line = 0; line < axes * tracks; ++line) {
    double position = 10 * normal(random);
    double velocity = normal(random);
    for (std::size_t step = 0; step < steps; ++step) {
      const double acceleration = std::sqrt(acceleration_variance) * normal(random);
      position += velocity + (acceleration / 2);
      velocity += acceleration;
      flights.measured[(step * axes * tracks) + line] =
          position + (std::sqrt(noise_variance) * normal(random));
    }
    flights.ends.push_back(position);
  }
  return flights;
}

/// The axes do not affect each other, so the host filters each alone, with the 2 by 2 algebra
/// written out.
std::vector<double> filter_on_host(const Flights& flights) {
  const std::size_t lines = flights.ends.size();
  std::vector<double> states(2 * lines);
  for (std::size_t line = 0; line < lines; ++line) {
    double& position = states[line];
    double& velocity = states[lines + line];
    double pp = first_variance;
    double pv = 0;
    double vv = first_variance;
    for (std::size_t step = 0; step < steps; ++step) {
      position += velocity;
      pp += (2 * pv) + vv + (acceleration_variance / 4);
      pv += vv + (acceleration_variance / 2);
      vv += acceleration_variance;
      const double spread = pp + noise_variance;
      const double innovation = flights.measured[(step * lines) + line] - position;
      position += pp / spread * innovation;
      velocity += pv / spread * innovation;
      vv -= pv * pv / spread;
      pv *= noise_variance / spread;
      pp *= noise_variance / spread;
    }
  }
  return states;
}

template <class T>
std::vector<T> filter(const kjit::Module& module, const Flights& flights, std::size_t axes) {
  const std::size_t n = 2 * axes;
  std::vector<double> motion(n * n);
  std::vector<double> disturbance(n * n);
  std::vector<double> sensor(axes * n);
  for (std::size_t p = 0, v = axes; p < axes; ++p, ++v) {
    motion[(p * n) + p] = motion[(p * n) + v] = motion[(v * n) + v] = 1;
    disturbance[(p * n) + p] = acceleration_variance / 4;
    disturbance[(p * n) + v] = disturbance[(v * n) + p] = acceleration_variance / 2;
    disturbance[(v * n) + v] = acceleration_variance;
    sensor[(p * n) + p] = 1;
  }
  const auto upload = [](const std::vector<double>& values) {
    return kjit::from_vector(std::vector<T>(values.begin(), values.end()));
  };
  const kjit::Array<T> f = upload(motion);
  const kjit::Array<T> q = upload(disturbance);
  const kjit::Array<T> h = upload(sensor);
  const kjit::Array<T> z = upload(flights.measured).reshape({steps, axes, tracks});
  const kjit::Array<T> states = kjit::zeros<T>({n, tracks});
  const kjit::Array<T> covariances = kjit::zeros<T>({n * n, tracks});
  covariances.slice({.step = n + 1}).fill(static_cast<T>(first_variance));  // The diagonals.

  const kjit::Kernel predict = module.kernel(kjit::name_expression<T>("predict", n));
  const kjit::Kernel update = module.kernel(kjit::name_expression<T>("update", n, axes));
  const kjit::Grid grid{.blocks = {(tracks + 127) / 128}, .threads = {128}};
  for (std::int64_t step = 0; step < z.shape(0); ++step) {
    predict.launch(grid, states, covariances, f, q, tracks);
    update.launch(grid, states, covariances, h, noise_variance, z.select(0, step), tracks);
  }
  return states.to_vector();
}

template <class T>
bool run(const kjit::Module& module, std::size_t axes, double tolerance) {
  const Flights flights = simulate(axes);
  const std::vector<T> states = filter<T>(module, flights, axes);
  const std::vector<double> expected = filter_on_host(flights);
  double worst = 0;
  for (std::size_t i = 0; i < states.size(); ++i) {
    const double error = std::abs(states[i] - expected[i]);
    worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
  }
  double squares = 0;
  for (std::size_t i = 0; i < flights.ends.size(); ++i)
    squares += std::pow(states[i] - flights.ends[i], 2);
  const double miss = std::sqrt(squares / static_cast<double>(flights.ends.size()));
  const bool is_right = worst < tolerance && miss < 0.6 * std::sqrt(noise_variance);
  std::printf("%-6s %zu-D: off by %.2f (the sensor by %.2f), error against the host %.1e: %s\n",
              kjit::dtype_of<T>().name().c_str(), axes, miss, std::sqrt(noise_variance), worst,
              is_right ? "ok" : "WRONG");
  return is_right;
}

}  // namespace

int main() try {
  // Declared instantiations share one compile. Any other is compiled when it is first asked for.
  const kjit::Module module = kjit::Module::from_cuda(
      source, {.name_expressions = {"predict<float, 4>", "update<float, 4, 2>",
                                    "predict<double, 6>", "update<double, 6, 3>"},
               .name = "kalman.cu"});
  const bool float_is_right = run<float>(module, 2, 2e-3);
  return run<double>(module, 3, 1e-10) && float_is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
