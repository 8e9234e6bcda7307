// What the passes make of kernels as people first write them: beside PyTorch, beside the same
// kernels with the passes off, and beside CUDA with its vector types.

#include <array>

#include "benchmarks/dialect_kernels.hpp"

namespace bench {
namespace {

class Passes : DialectKernels {
 public:
  explicit Passes(Results& results) : results_(&results) {}

  void reductions() {
    constexpr std::int64_t size = 1 << 28;
    const kjit::Array<float> x = noise<float>(size, 1, 1);
    const auto one = kjit::zeros<float>(1);
    const auto row = [&](const std::string& name, std::int64_t threads, const auto& out,
                         const auto& expected, double speed) {
      const kjit::Kernel kernel = module.kernel(name);
      out.zero();
      kernel.launch(threads, x, out);
      require_close(name == "histogram" ? kjit::sum(out) : out, expected, name.c_str());
      results_->push_back({name + ", 2^28 floats", "PyTorch",
                           alone([&] { kernel.launch(threads, x, out); }), NAN, at_least(speed)});
    };
    row("total", size, one, kjit::sum(x), 0.95);
    row("top", size, one, kjit::maximum(x), 0.95);
    row("total_by_loop", 1 << 20, one, kjit::sum(x), 0.95);
    row("histogram", size, kjit::zeros<int>(256), kjit::full<int>(1, size), 1.5);
  }

  void beside_plain(int bits) {
    const std::int64_t size = std::int64_t{1} << bits;
    suffix_ = ", 2^" + std::to_string(bits) + " elements";
    const auto x = noise<float>(size + 2, 1, 1).slice({0, size});
    // Sums of these are exact in any order.
    const auto ones = pattern<float>(size + 2, 2);
    const auto y = kjit::zeros<float>(size);
    const auto one = kjit::zeros<float>(1);
    const auto bins = kjit::zeros<int>(256);
    against_plain("total", size, one, ones, one);
    against_plain("top", size, one, x, one);
    against_plain("histogram", size, bins, x, bins);
    against_plain("total_by_loop", std::min<std::int64_t>(size, 1 << 20), one, ones, one);
    const std::int64_t side = std::int64_t{1} << (bits / 2);
    against_plain("stencil", {side - 2, side - 2}, y,
                  pattern<float>(size, 11).reshape({side, side}), y.reshape({side, side}));
    const auto at = noise<int>(size, 2, static_cast<float>(size));
    against_plain("take", size, y, at, x, y);
    against_plain("slope", size, y, noise<float>(size + 2, 1, 1), y);
    against_plain("threshold", size, y, pattern<float>(size, 11), y);
    const auto halves = pattern<kjit::Half>(size, 11);
    against_plain("gain", size, halves, -1.0F, halves);
    const auto forces = structs<kjit::vec3>(size);
    const auto places = structs<kjit::vec3>(size);
    against_plain("masked", size, places, pattern<std::uint8_t>(size, 3), forces, places);
    against_plain("integrate", size, places, x, forces, places, structs<kjit::vec3>(size));
    against_plain("volume", size, y, structs<kjit::mat3>(size), y);
    y.zero();
    against_plain("splat", size, y, at, ones, y);
  }

  void vectors() {
    constexpr int size = 1 << 23;
    const auto at = noise<int>(size, 1, size);
    const auto x = structs<kjit::vec4>(size);
    for (const char* name : {"gather_vectors", "add_vectors"}) {
      const kjit::Kernel kernel = module.kernel(name);
      CUfunction function = by_hand_.function(name);
      against_cuda(
          name[0] == 'g' ? "gather of vec4" : "atomic add of vec4", size,
          [&](const auto& y) { kernel.launch(size, at, x, y); },
          [&](const auto& y) {
            bare_launch(function, stream.native_handle(), {size / 256, 1}, {256, 1}, at.data(),
                        x.data(), y.data(), size);
          });
    }
    constexpr int count = 1 << 16;
    const auto bodies = noise<float>(std::int64_t{4} * count, 3, 1).reinterpret<kjit::vec4>();
    const kjit::Kernel kernel = module.kernel("attract");
    CUfunction function = by_hand_.function("attract");
    against_cuda(
        "n-body, 65,536 bodies", count, [&](const auto& y) { kernel.launch(count, bodies, y); },
        [&](const auto& y) {
          bare_launch(function, stream.native_handle(), {count / 256, 1}, {256, 1}, bodies.data(),
                      y.data(), count);
        });
  }

 private:
  using OnVectors = std::function<void(const kjit::Array<kjit::vec4>&)>;

  template <class T>
  kjit::Array<T> structs(std::int64_t size) const {
    return pattern<float>(size * std::int64_t{sizeof(T) / sizeof(float)}, 11).reinterpret<T>();
  }

  void against_plain(const std::string& name, const kjit::Extent& extent,
                     const kjit::AnyArray& output, const auto&... arguments) {
    const kjit::Kernel kernel = module.kernel(name);
    const kjit::Kernel plain = plain_module_.kernel(name);
    const auto result = [&](const kjit::Kernel& which) {
      const kjit::AnyArray before = output.clone();
      const auto own = [&]<class T>(const T& argument) {
        if constexpr (std::is_base_of_v<kjit::AnyArray, T>) {
          return argument.data() == output.data() ? argument : argument.clone();
        } else {
          return argument;
        }
      };
      which.launch(extent, own(arguments)...);
      std::vector<std::byte> bytes(output.size_bytes());
      output.read_bytes(bytes);
      kjit::copy(output, before);
      return bytes;
    };
    if (output.size() == 1) output.zero();
    require(result(kernel) == result(plain), "the plain kernel's result");
    const auto [ours, theirs] = queued([&] { kernel.launch(extent, arguments...); },
                                       [&] { plain.launch(extent, arguments...); });
    results_->push_back({name + suffix_, "passes off", ours, theirs, {1.03}});
  }

  void against_cuda(const char* name, std::int64_t size, const OnVectors& kernel,
                    const OnVectors& by_hand) {
    const auto ours = kjit::zeros<kjit::vec4>(size);
    const auto theirs = kjit::zeros<kjit::vec4>(size);
    kernel(ours);
    by_hand(theirs);
    const auto are_close = [](kjit::vec4 a, kjit::vec4 b) {
      return length(a - b) <= 1e-3F * length(b);
    };
    require(std::ranges::equal(ours.to_vector(), theirs.to_vector(), are_close), name);
    const auto [kjit, cuda] = queued([&] { kernel(ours); }, [&] { by_hand(ours); });
    results_->push_back({name, "CUDA by hand", kjit, cuda, {1.05}});
  }

  Results* results_;
  ByHand by_hand_;
  std::string suffix_;
  kjit::Module plain_module_ =
      kjit::Module::from_dialect(baseline_file("kernels"), {.widen = kjit::Widen::never});
};

}  // namespace

void measure_passes(Results& results) {
  Passes work(results);
  attempt("reductions", [&] { work.reductions(); });
  for (const int bits : {16, 20, 24}) attempt("passes off", [&] { work.beside_plain(bits); });
  attempt("vectors", [&] { work.vectors(); });
}

}  // namespace bench
