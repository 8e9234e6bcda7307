// Drops a block of balls into a box. Each step sorts them by the cell of a grid, so that a ball
// finds those that it touches in nine cells. A step is captured once and replayed.
//
//   particles [OUT.png]

#include <algorithm>
#include <cstdio>
#include <kjit/kernel/vector.hpp>
#include <kjit/kjit.hpp>

#include "png_file.hpp"

namespace {

using kjit::vec2;

// Lengths are in diameters, and a cell is one wide.
constexpr int box_width = 160;
constexpr int box_height = 100;
constexpr int columns = 50;
constexpr int count = columns * 70;
constexpr int steps = 3000;
constexpr int pixels_a_cell = 5;
constexpr float stiffness = 4000;

constexpr const char* source = R"(
using namespace kjit;

vec2i cell_of(vec2 place) { return clamp(vec2i(floor(place)), 0, {WIDTH - 1, HEIGHT - 1}); }

[[kjit::kernel]] void scatter(int columns, View<vec2> x) {
  Random random(1, tid());
  const vec2 jitter = {random.uniform(), random.uniform()};
  x[tid()] = vec2(tid() % columns, tid() / columns) * 1.1f + jitter * 0.1f + 0.6f;
}

[[kjit::kernel]] void bin(View<const vec2> x, View<int> cells, View<int> balls, View<int> counts) {
  const vec2i cell = cell_of(x[tid()]);
  cells[tid()] = cell.y * WIDTH + cell.x;
  balls[tid()] = tid();
  atomic_add(counts[cells[tid()]], 1);
}

// The balls of cell c are balls[starts[c]] up to balls[starts[c + 1]].
[[kjit::kernel]] void push(View<const int> starts, View<const int> balls, View<const vec2> x,
                           View<const vec2> v, View<vec2> springs, View<vec2> drag) {
  const int own = balls[tid()];
  const vec2i low = cell_of(x[own] - 1), high = cell_of(x[own] + 1);
  vec2 spring{}, friction{};
  for (int row = low.y; row <= high.y; ++row) {
    for (int k = starts[row * WIDTH + low.x]; k < starts[row * WIDTH + high.x + 1]; ++k) {
      const int other = balls[k];
      const vec2 away = x[own] - x[other];
      if (other == own || length_squared(away) >= 1) continue;
      spring += away * (rsqrt(length_squared(away)) - 1) * STIFFNESS;
      friction += (v[other] - v[own]) * 1.5f;
    }
  }
  springs[own] = spring;
  drag[own] = friction;
}

[[kjit::kernel]] void move(View<const vec2> springs, View<const vec2> drag, View<vec2> x, View<vec2> v) {
  const auto i = tid();
  const vec2 walls = (clamp(x[i], 0.5f, vec2(WIDTH, HEIGHT) - 0.5f) - x[i]) * STIFFNESS;
  constexpr float dt = 0.003f;
  v[i] += (springs[i] + drag[i] + walls + vec2(0, -3)) * dt;
  x[i] += v[i] * dt;
}

// Where balls overlap, the brighter one shows.
[[kjit::kernel]] void paint(int scale, View<const vec2> x, View<const vec2> v, View<vec3i, 2> picture) {
  const vec3i colour(lerp(vec3(40, 110, 230), vec3(255, 235, 160), std::fmin(length(v[tid()]) / 20, 1.0f)));
  const vec2i centre(x[tid()] * scale);
  for (int down = -2; down <= 2; ++down) {
    for (int right = -2; right <= 2; ++right) {
      const vec2i at = clamp(centre + vec2i(right, down), 0, vec2i(WIDTH, HEIGHT) * scale - 1);
      if (down * down + right * right <= 5) atomic_max(picture(HEIGHT * scale - 1 - at.y, at.x), colour);
    }
  }
}
)";

/// Beside a sum over all pairs, as a part of the largest force.
float worst_error(const std::vector<vec2>& x, const std::vector<vec2>& springs) {
  float worst = 0;
  float largest = 0;
  for (std::size_t own = 0; own < x.size(); ++own) {
    vec2 expected{};
    for (std::size_t other = 0; other < x.size(); ++other) {
      const vec2 away = x[own] - x[other];
      if (other != own && length_squared(away) < 1)
        expected += (normalize(away) - away) * stiffness;
    }
    worst = std::max(worst, length(springs[own] - expected));
    largest = std::max(largest, length(expected));
  }
  return worst / largest;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string path = argc > 1 ? argv[1] : "kjit-particles.png";
  const kjit::Module module = kjit::Module::from_dialect(
      source, {.defines = {{"WIDTH", std::to_string(box_width)},
                           {"HEIGHT", std::to_string(box_height)},
                           {"STIFFNESS", std::to_string(stiffness) + 'f'}}});
  const auto x = kjit::empty<vec2>(count);
  const auto v = kjit::zeros<vec2>(count);
  const auto springs = kjit::empty<vec2>(count);
  const auto drag = kjit::empty<vec2>(count);
  const auto cells = kjit::empty<int>(count);
  const auto balls = kjit::empty<int>(count);
  const auto starts = kjit::empty<int>((box_width * box_height) + 1);
  module.kernel("scatter").launch(count, columns, x);

  const auto find_forces = [&] {
    starts.zero();
    module.kernel("bin").launch(count, x, cells, balls, starts);
    kjit::exclusive_scan(starts, starts);
    kjit::sort(cells, balls);
    module.kernel("push").launch(count, starts, balls, x, v, springs, drag);
  };
  const kjit::Graph step = kjit::capture([&] {
    find_forces();
    module.kernel("move").launch(count, springs, drag, x, v);
  });
  for (int i = 0; i < steps; ++i) step.launch();

  Image image{
      .height = box_height * pixels_a_cell, .width = box_width * pixels_a_cell, .channels = 3};
  const auto picture = kjit::full<kjit::vec3i>({image.height, image.width}, {12, 14, 24});
  module.kernel("paint").launch(count, pixels_a_cell, x, v, picture);
  for (const int sample : picture.reinterpret<int>().to_vector())
    image.samples.push_back(static_cast<std::uint16_t>(sample));
  PngFile::write(path, image);

  find_forces();
  const kjit::Array<float> speeds = v.reinterpret<float>();
  const float energy = kjit::dot(speeds, speeds).to_vector()[0] / 2 / count;
  const float front = kjit::maximum(x.reinterpret<float>().select(1, 0)).to_vector()[0];
  const float error = worst_error(x.to_vector(), springs.to_vector());
  const bool is_right = error < 1e-4F && front > columns * 1.5F && front < box_width + 2;
  std::printf(
      "%s: %d balls after %d steps on %s, front at %.1f, mean energy %.1f, error against all pairs "
      "%.1e: %s\n",
      path.c_str(), count, steps, x.device().id().c_str(), front, energy, error,
      is_right ? "ok" : "WRONG");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
