#pragma once

#include <random>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {

/// Different for each seed, and between 0.2 and 0.9.
template <class T = double>
kjit::Array<T> samples(int count, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::vector<T> values(static_cast<std::size_t>(count));
  for (T& each : values)
    each = static_cast<T>(0.2 + (0.7 * static_cast<double>(random()) / 0x1p32));
  return kjit::from_vector(values);
}

/// A loss to which each element matters differently.
template <class T>
kjit::AnyArray weighed(const kjit::Array<T>& y) {
  return kjit::dot(y.reshape(y.size()), samples<T>(static_cast<int>(y.size()), 99));
}

#define EXPECT_AGREES(...)                                               \
  do {                                                                   \
    const kjit::GradientCheck check = kjit::check_gradient(__VA_ARGS__); \
    EXPECT_TRUE(check) << check.to_string();                             \
  } while (false)

/// A kernel `k` over `x` and `y`, of T, in which `i` is the thread's number and `n` the size of
/// `x`.
inline std::string kernel_with(const std::string& body, const std::string& before = "",
                               const std::string& type = "double", int block = 0) {
  return "#include <algorithm>\n#include <bit>\n#include <cstring>\nusing T = " + type + ";\n" +
         before + "\n[[kjit::kernel" +
         (block > 0 ? ", kjit::block(" + std::to_string(block) + ")" : "") +
         "]] void k(kjit::View<const T> x, kjit::View<T> y) {\nconst int i = kjit::tid(), n = "
         "x.size();\n" +
         body + "\n}";
}

template <class T = double>
void expect_right_gradient(const std::string& source, int count = 8,
                           const kjit::CompileOptions& options = {}) {
  SCOPED_TRACE(source);
  const kjit::Kernel kernel = kjit::Module::from_dialect(source, options).kernel("k");
  const auto x = samples<T>(count);
  const auto y = samples<T>(count, 2);
  EXPECT_AGREES(
      [&] {
        kernel.launch(count, x, y);
        return weighed(y);
      },
      {x, y}, {.most_numbers = 12});
}

}  // namespace testing_kjit
