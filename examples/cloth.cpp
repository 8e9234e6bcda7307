// Fits the stiffness and the damping of a cloth to a recorded motion, by gradient descent through
// the whole simulation, and plots the loss.
//
//   cloth [OUT.svg]

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <kjit/kernel/vector.hpp>
#include <kjit/kjit.hpp>

namespace {

constexpr const char* source = R"(
#include <algorithm>

using kjit::vec3, kjit::View;
constexpr float spacing = 0.1f, dt = 0.004f;

[[kjit::kernel]] void lay_flat(View<vec3, 2> x) {
  auto [i, j] = kjit::tid<2>();
  x(i, j) = vec3(j * spacing, 0.0f, i * spacing);
}

// Each point is tied to its eight neighbours. `logs` has the logarithms of stiffness and damping.
[[kjit::kernel]] void pull(View<const float> logs, View<const vec3, 2> x, View<const vec3, 2> v,
                           View<vec3, 2> force) {
  auto [i, j] = kjit::tid<2>();
  vec3 total = vec3(0.0f, -9.81f, 0.0f) - expf(logs[1]) * v(i, j);
  for (long a = std::max(i - 1, 0L); a <= std::min(i + 1, x.shape(0) - 1); ++a) {
    for (long b = std::max(j - 1, 0L); b <= std::min(j + 1, x.shape(1) - 1); ++b) {
      if (a == i && b == j) continue;
      const vec3 along = x(a, b) - x(i, j);
      const float rest = a == i || b == j ? spacing : spacing * sqrtf(2);
      total += expf(logs[0]) * (1 - rest / length(along)) * along;
    }
  }
  force(i, j) = total;
}

[[kjit::kernel]] void move(View<const vec3, 2> force, View<vec3, 2> x, View<vec3, 2> v) {
  auto [i, j] = kjit::tid<2>();
  if (i == 0) return;  // The first row hangs on a rail.
  v(i, j) += dt * force(i, j);
  x(i, j) += dt * v(i, j);
}

[[kjit::kernel]] void compare(View<const vec3, 2> x, View<const vec3, 2> seen, View<float> loss) {
  auto [i, j] = kjit::tid<2>();
  const vec3 error = x(i, j) - seen(i, j);
  kjit::atomic_add(loss[0], dot(error, error));
})";

constexpr int side = 12;
constexpr int frames = 20;
constexpr int steps_a_frame = 10;
constexpr int rounds = 150;

class Cloth {
 public:
  /// Calls `on_frame` with each frame's number and positions.
  template <class OnFrame>
  void simulate(const kjit::Array<float>& logs, const OnFrame& on_frame) const {
    module.kernel("lay_flat").launch({side, side}, x_);
    v_.zero();
    for (int frame = 0; frame < frames; ++frame) {
      for (int step = 0; step < steps_a_frame; ++step) {
        module.kernel("pull").launch({side, side}, logs, x_, v_, force_);
        module.kernel("move").launch({side, side}, force_, x_, v_);
      }
      on_frame(frame, x_);
    }
  }

  kjit::Module module = kjit::Module::from_dialect(source);

 private:
  kjit::Array<kjit::vec3> x_ = kjit::empty<kjit::vec3>({side, side});
  kjit::Array<kjit::vec3> v_ = kjit::empty_like(x_);
  kjit::Array<kjit::vec3> force_ = kjit::empty_like(x_);
};

/// Each number has a step of its own, which grows while its slope keeps its sign.
class SignDescent {
 public:
  void improve(std::vector<float>& values, const std::vector<float>& slopes) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float step = std::abs(steps_.at(i)) * (steps_[i] * slopes[i] < 0 ? 1.2F : 0.5F);
      values[i] += steps_[i] = std::copysign(std::min(step, 0.2F), -slopes[i]);
    }
  }

 private:
  std::array<float, 2> steps_ = {0.1F, 0.1F};
};

/// On a scale of powers of ten.
void plot(const std::string& path, const std::vector<float>& losses) {
  const auto power = [](float loss) { return std::log10(std::max(loss, 1e-12F)); };
  const float top = std::ceil(power(std::ranges::max(losses)));
  const float bottom = std::floor(power(std::ranges::min(losses)));
  const auto y_of = [&](float at) {
    return 20 + (320 * (top - at) / std::max(top - bottom, 1.0F));
  };
  std::ofstream out(path);
  out << "<svg xmlns='http://www.w3.org/2000/svg' width='640' height='380' "
         "font-family='sans-serif' "
         "font-size='12'><rect width='640' height='380' fill='white'/>\n";
  for (auto at = static_cast<int>(bottom); at <= static_cast<int>(top); ++at) {
    const float y = y_of(static_cast<float>(at));
    out << "<path d='M60 " << y << "H620' stroke='#ddd'/><text x='15' y='" << y + 4 << "'>1e" << at
        << "</text>\n";
  }
  out << "<text x='60' y='365'>the loss in each of " << losses.size() << " rounds</text>\n"
      << "<polyline fill='none' stroke='#1f6fb4' stroke-width='2' points='";
  for (std::size_t i = 0; i < losses.size(); ++i)
    out << 60 + (560 * i / losses.size()) << ',' << y_of(power(losses[i])) << ' ';
  if (!(out << "'/></svg>\n" << std::flush)) throw std::runtime_error("cannot write " + path);
}

}  // namespace

int main(int argc, char** argv) try {
  constexpr float stiffness = 2000;
  constexpr float damping = 1.5;
  const Cloth cloth;
  const auto motion = kjit::empty<kjit::vec3>({frames, side, side});
  cloth.simulate(kjit::from_vector<float>({std::log(stiffness), std::log(damping)}),
                 [&](int frame, const auto& x) { kjit::copy(motion.select(0, frame), x); });

  std::vector<float> guess = {std::log(500.0F), std::log(0.3F)};
  const auto logs = kjit::from_vector(guess);
  const auto loss = kjit::empty<float>(1);
  logs.enable_grad();
  std::vector<float> losses;
  for (SignDescent descent;
       std::ssize(losses) < rounds && (losses.empty() || losses.back() > 1e-6F);) {
    const kjit::Tape tape = kjit::record(
        [&] {
          loss.zero();
          cloth.simulate(logs, [&](int frame, const auto& x) {
            cloth.module.kernel("compare").launch({side, side}, x, motion.select(0, frame), loss);
          });
        },
        {.checkpoints = true});
    logs.grad().zero();
    tape.backward(loss);
    losses.push_back(loss.to_vector()[0]);
    descent.improve(guess, logs.grad().to_vector());
    kjit::copy(logs, kjit::from_vector(guess));
  }

  const std::string path = argc > 1 ? argv[1] : "kjit-cloth.svg";
  plot(path, losses);
  const float found_stiffness = std::exp(guess[0]);
  const float found_damping = std::exp(guess[1]);
  const bool is_right = std::abs((found_stiffness / stiffness) - 1) < 0.01F &&
                        std::abs((found_damping / damping) - 1) < 0.01F;
  std::printf(
      "%zu rounds on %s: stiffness %.1f of %g, damping %.4f of %g, loss %.1e to %.1e in %s: %s\n",
      losses.size(), logs.device().id().c_str(), found_stiffness, stiffness, found_damping, damping,
      losses.front(), losses.back(), path.c_str(), is_right ? "ok" : "WRONG");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
