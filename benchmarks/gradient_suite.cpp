// Backward passes beside a copy and beside their forward kernels, and what recording costs.

#include "benchmarks/dialect_kernels.hpp"

namespace bench {
namespace {

constexpr const char* differentiated_source = R"(
using kjit::vec3, kjit::View;

[[kjit::kernel]] void decay(View<const float> x, View<float> y) {
  auto i = kjit::tid();
  y[i] = sinf(x[i]) * expf(-x[i]);
}

[[kjit::kernel]] void tie(int row, View<kjit::vec2i> ends) {
  const int i = kjit::tid();
  ends[i] = {i / 2, i / 2 + (i % 2 == 0 ? 1 : row)};
}

[[kjit::kernel]] void springs(View<const kjit::vec2i> ends, View<const vec3> x, View<const vec3> v, View<vec3> force) {
  const kjit::vec2i e = ends[kjit::tid()];
  const vec3 along = x[e.y] - x[e.x], unit = normalize(along);
  const vec3 pull = (100 * (length(along) - 0.5f) + 2 * dot(v[e.y] - v[e.x], unit)) * unit;
  kjit::atomic_add(force[e.x], pull);
  kjit::atomic_sub(force[e.y], pull);
}

[[kjit::kernel]] void particles(View<const vec3> x, View<const vec3> v, View<vec3> next_x, View<vec3> next_v) {
  auto i = kjit::tid();
  const vec3 pull = -x[i] / powf(dot(x[i], x[i]) + 0.01f, 1.5f) - 0.1f * length(v[i]) * v[i];
  const vec3 speed = v[i] + 0.01f * pull;
  next_v[i] = speed;
  next_x[i] = x[i] + 0.01f * speed;
})";

class GradientRows : DialectKernels {
 public:
  explicit GradientRows(Results& results) : results_(&results) {}

  void element_wise() {
    constexpr std::int64_t size = 1 << 28;
    const auto x = with_gradient(noise<float>(size, 1, 2));
    const auto y = with_gradient(kjit::empty<float>(size));
    const auto from = kjit::zeros<float>(size);
    const auto to = kjit::empty<float>(size);
    const kjit::Tape tape = kjit::record([&] { own_.kernel("decay").launch(size, x, y); });
    y.grad().fill(1);
    tape.backward();
    const float last = x.slice({size - 1, size}).to_vector()[0];
    require(std::abs(x.grad().slice({size - 1, size}).to_vector()[0] -
                     ((std::cos(last) - std::sin(last)) * std::exp(-last))) < 1e-5,
            "the gradient");
    const auto [ours, copying] =
        compare(10, 2, backward_of(tape, {y}), timed_on(stream, [&] { kjit::copy(to, from); }));
    // It reads x, and reads and writes both gradients.
    results_->push_back({"backward of sin(x) * exp(-x), 2^28 floats", "device copy", ours, copying,
                         at_least(0.9), 20.0 * size, 8.0 * size});
  }

  void steps() {
    constexpr int row = 2048;
    constexpr int points = row * row;
    const auto vectors = [&](int seed) {
      return with_gradient(noise<float>(3L * (points + row), seed, 1).reinterpret<kjit::vec3>());
    };
    const auto x = vectors(1);
    const auto v = vectors(2);
    const auto first = vectors(3);
    const auto second = vectors(4);
    const auto ends = kjit::empty<kjit::vec2i>(2 * points);
    own_.kernel("tie").launch(2 * points, row, ends);
    beside_forward("backward of 2^23 springs",
                   [&] { own_.kernel("springs").launch(2 * points, ends, x, v, first); }, {first});
    beside_forward("backward of a step of 2^22 particles",
                   [&] { own_.kernel("particles").launch(points, x, v, first, second); },
                   {first, second});
  }

  void recording() {
    constexpr int size = 10'000;
    constexpr int launches = 100;
    const auto x = with_gradient(kjit::zeros<float>(size));
    const auto y = kjit::empty<float>(size);
    const kjit::Kernel decay = own_.kernel("decay");
    const Work work = [&] {
      for (int i = 0; i < launches; ++i) decay.launch(size, x, y);
    };
    const auto each_launch = [](const Work& all) -> Sample {
      return [all] {
        kjit::synchronize();
        return time_of(all) / launches;
      };
    };
    const auto [recorded, plain] =
        compare(200, 10, each_launch([&] { kjit::record(work); }), each_launch(work));
    results_->push_back({"recorded launch", "a plain launch", recorded, plain, {1, 1}});
  }

 private:
  template <class T>
  static kjit::Array<T> with_gradient(kjit::Array<T> array) {
    array.enable_grad();
    return array;
  }

  /// The results' gradients are set anew each time, as a GPU's memory moves zeros faster.
  Sample backward_of(const kjit::Tape& tape, const std::vector<kjit::AnyArray>& outputs) const {
    return timed_after(
        stream,
        [=] {
          for (const kjit::AnyArray& each : outputs) kjit::copy(each.grad(), each);
        },
        [=] { tape.backward(); });
  }

  void beside_forward(const std::string& name, const Work& work,
                      const std::vector<kjit::AnyArray>& outputs) {
    const double forward = alone(work);
    const Sample backward = backward_of(kjit::record(work), outputs);
    std::vector<double> samples(20);
    std::ranges::generate(samples, backward);
    results_->push_back({name, "the forward launch", middle_mean(samples), forward, {3}});
  }

  Results* results_;
  kjit::Module own_ = kjit::Module::from_dialect(differentiated_source);
};

}  // namespace

void measure_gradients(Results& results) {
  GradientRows rows(results);
  attempt("the element-wise gradient", [&] { rows.element_wise(); });
  attempt("the steps' gradients", [&] { rows.steps(); });
  attempt("recording", [&] { rows.recording(); });
}

}  // namespace bench
