// Solves for the temperature of a plate with two heat sources, by conjugate gradients. The whole
// solver is one graph: the device itself tests for convergence, and the host waits once.

#include <cmath>
#include <cstdio>
#include <kjit/kjit.hpp>

namespace {

constexpr int side = 128;
constexpr int most_steps = 2000;
constexpr double tolerance = 1e-9;

constexpr const char* source = R"(
using namespace kjit;
using Number = View<const double>;

// Minus the Laplacian, with the edges held at 0.
[[kjit::kernel]] void apply(View<const double, 2> u, View<double, 2> out) {
  const auto [i, j] = tid<2>();
  const auto at = [&](auto row, auto column) {
    return row < 0 || column < 0 || row >= u.shape(0) || column >= u.shape(1) ? 0.0 : u(row, column);
  };
  out(i, j) = 4 * u(i, j) - at(i - 1, j) - at(i + 1, j) - at(i, j - 1) - at(i, j + 1);
}

[[kjit::kernel]] void advance(Number rr, Number pq, Number p, Number q, View<double> x, View<double> r) {
  const auto i = tid();
  x[i] += rr[0] / pq[0] * p[i];
  r[i] -= rr[0] / pq[0] * q[i];
}

[[kjit::kernel]] void turn(Number rr, Number next_rr, Number r, View<double> p) {
  const auto i = tid();
  p[i] = r[i] + next_rr[0] / rr[0] * p[i];
}

[[kjit::kernel]] void judge(Number next_rr, double limit, int most_steps, View<double> rr,
                            View<int> steps, View<bool> goes_on) {
  rr[0] = next_rr[0];
  goes_on[0] = ++steps[0] < most_steps && rr[0] > limit * limit;
}
)";

/// The largest error in the equation, worked out on the host.
double largest_residual(const std::vector<double>& x, const std::vector<double>& heat) {
  const auto at = [](const std::vector<double>& plate, int i, int j) {
    const int place = (i * side) + j;
    return i < 0 || j < 0 || i >= side || j >= side ? 0 : plate[static_cast<std::size_t>(place)];
  };
  double largest = 0;
  for (int i = 0; i < side; ++i) {
    for (int j = 0; j < side; ++j) {
      const double around = at(x, i - 1, j) + at(x, i + 1, j) + at(x, i, j - 1) + at(x, i, j + 1);
      const double error = std::abs((4 * at(x, i, j)) - around - at(heat, i, j));
      if (!(error <= largest)) largest = error;
    }
  }
  return largest;
}

}  // namespace

int main() try {
  constexpr int n = side * side;
  std::vector<double> heat(n);
  heat[(n / 4) + (side / 3)] = 1;
  heat[(n / 2) + (side * 3 / 4)] = 2;

  const kjit::Module module = kjit::Module::from_dialect(source);
  const kjit::Array<double> b = kjit::from_vector(heat);
  const auto x = kjit::empty<double>(n);
  const auto steps = kjit::empty<int>(1);
  const kjit::Graph solver = kjit::capture([&] {
    x.zero();
    steps.zero();
    const kjit::Array<double> r = b.clone();
    const kjit::Array<double> p = b.clone();
    const kjit::Array<double> rr = kjit::dot(r, r);
    const auto goes_on = kjit::full<bool>(1, true);
    kjit::capture_while(goes_on, [&] {
      const auto q = kjit::empty<double>(n);
      module.kernel("apply").launch({side, side}, p.reshape({side, side}), q.reshape({side, side}));
      module.kernel("advance").launch(n, rr, kjit::dot(p, q), p, q, x, r);
      const kjit::Array<double> next_rr = kjit::dot(r, r);
      module.kernel("turn").launch(n, rr, next_rr, r, p);
      module.kernel("judge").launch(1, next_rr, tolerance, most_steps, rr, steps, goes_on);
    });
  });

  double milliseconds = 0;
  {
    const kjit::ScopedTimer timer("solve", [&](double time) { milliseconds = time; });
    solver.launch();
  }
  const double residual = largest_residual(x.to_vector(), heat);
  const bool is_right = residual < 2 * tolerance;
  std::printf("%d x %d on %s: %d steps in one graph launch, %.1f ms, residual %.1e: %s\n", side,
              side, x.device().id().c_str(), steps.to_vector()[0], milliseconds, residual,
              is_right ? "ok" : "WRONG");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
