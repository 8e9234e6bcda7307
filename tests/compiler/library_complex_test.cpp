#include <complex>
#include <kjit/kernel/random.hpp>
#include <limits>

#include "tests/compiler/as_on_the_host.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(Complex);

// The same list is text for kjit, and code for the host, which computes it in long double.
#define OPERATIONS                                                                                \
  z *w, z / w, std::sqrt(z), std::log(z), std::log10(z), std::exp(z), std::sin(z), std::cos(z),   \
      std::tan(z), std::sinh(z), std::cosh(z), std::tanh(z), std::asin(z), std::acos(z),          \
      std::atan(z), std::asinh(z), std::acosh(z), std::atanh(z), std::pow(z, 3), std::pow(z, -2), \
      std::pow(z, T(1.5)), std::pow(z, T(-0.75))
#define TEXT_OF_EXPANDED(...) #__VA_ARGS__
#define TEXT_OF(...) TEXT_OF_EXPANDED(__VA_ARGS__)

using Exact = std::complex<long double>;

std::vector<Exact> exact_results(Exact z, Exact w) {
  using T = long double;
  return {OPERATIONS};
}

/// Parts of every size, and often near 1, near overflow and where `exp` overflows.
template <class T>
std::complex<T> draw(kjit::Random& rng) {
  using Limits = std::numeric_limits<T>;
  const auto part = [&]() -> T {
    const T fraction = rng.uniform<T>(1, 2);
    const int lowest = Limits::min_exponent - Limits::digits;
    switch (rng.below(8)) {
      case 0:
        return T(rng.below(2));
      case 1:
        return Limits::max() / fraction;
      case 2:
        return std::sqrt(Limits::max()) * (fraction - T(0.5));
      case 3:
        return std::log(Limits::max()) + (4 * fraction) - 5;
      case 4:
        return std::ldexp(fraction, rng.below(8) - 5);
      case 5:
        return std::ldexp(fraction, lowest + rng.below(40));
      default:
        return std::ldexp(fraction, lowest + rng.below(Limits::max_exponent - lowest));
    }
  };
  if (rng.below(10) == 0) return std::polar(T(1), rng.uniform<T>(-3, 3));
  const auto with_sign = [&](T size) { return rng.below(2) == 0 ? size : -size; };
  return {with_sign(part()), with_sign(part())};
}

/// Within a few roundings of `scale`, or infinite where the exact part is out of range.
template <class T>
bool is_close(T got, long double exact, long double scale) {
  using Limits = std::numeric_limits<T>;
  if (std::isinf(exact)) return got == exact;
  const long double slack = 16 * ((Limits::epsilon() * scale) + Limits::denorm_min());
  if (std::isinf(got)) return (got < 0 ? -exact : exact) + slack >= Limits::max();
  return std::abs(got - exact) <= slack;
}

template <class T>
void check_whole_range(const std::string& type) {
  constexpr std::size_t count = 4000;
  kjit::Random rng(sizeof(T));
  std::vector<std::complex<T>> in(count + 1);
  for (auto& z : in) z = draw<T>(rng);
  const kjit::Module module = library_module({}, "using T = " + type +
                                                     R"(;
    [[kjit::kernel]] void k(kjit::View<const std::complex<T>> in, kjit::View<std::complex<T>> out) {
      const std::complex<T> z = in[kjit::tid()], w = in[kjit::tid() + 1], all[] = {)" TEXT_OF(
                                                         OPERATIONS) R"(};
      auto at = kjit::tid() * (sizeof all / sizeof z);
      for (const auto result : all) out[at++] = result;
    })");
  const std::size_t width = exact_results(1, 1).size();
  const auto out = kjit::zeros<std::complex<T>>(count * width);
  module.kernel("k").launch(count, kjit::from_vector(in), out);
  const std::vector<std::complex<T>> got = out.to_vector();
  std::vector<int> failures(width);
  for (std::size_t i = 0; i < count; ++i) {
    if (in[i] == T(0) || in[i + 1] == T(0)) continue;
    const std::vector<Exact> expected = exact_results(in[i], in[i + 1]);
    for (std::size_t j = 0; j < width; ++j) {
      const std::complex<T> result = got[(i * width) + j];
      const Exact exact = expected[j];
      // The parts of a product, a quotient or a power may cancel; the others' are right one by one.
      const bool may_cancel = j < 2 || j >= width - 4;
      if (is_close(result.real(), exact.real(),
                   may_cancel ? std::abs(exact) : std::abs(exact.real())) &&
          is_close(result.imag(), exact.imag(),
                   may_cancel ? std::abs(exact) : std::abs(exact.imag())))
        continue;
      if (++failures[j] <= 3)
        ADD_FAILURE() << "operation " << j << " of " << in[i] << " and " << in[i + 1] << " gave "
                      << result << " for " << exact;
    }
  }
}

TEST_P(Complex, FloatsAreRightOverTheWholeRange) { check_whole_range<float>("float"); }
TEST_P(Complex, DoublesAreRightOverTheWholeRange) { check_whole_range<double>("double"); }

// clang-format off
TEST_P(Complex, MixedArgumentsGiveTheHostsTypes) {
  EXPECT_AS_ON_THE_HOST(Headers{"complex"}, 1e-6,
    using namespace std::complex_literals;
    const auto parts = [&](auto... z) { (put(sizeof z, z.real(), z.imag()), ...); };
    std::complex<float> z(float(one), 2);
    parts(std::pow(z, 0.5), std::pow(0.5, z), std::pow(z, 0.5F), std::pow(z, 2), std::pow(z, 1.0 + 2i),
          std::pow(2i, z), std::proj(z), 1.5if);
    z = std::pow(z, 0.5);
    parts(z);
    put(std::real(one), std::imag(2.5F), std::norm(-3 * one), std::arg(-one)));
}
// clang-format on

TEST_P(Complex, ExtremeResultsKeepBothParts) {
  EXPECT_EQ(result_of(library_module({}, R"(
    using F = std::complex<float>;
    using D = std::complex<double>;
    static_assert(F(2e38f, 2e38f) / F(2, 2) == F(1e38f) && F(1, 2) * F(3, 4) == F(-5, 10));
    static_assert(D(0x1p1023, 0x1p-1023) / D(0x1p677, 0x1p-677) == D(0x1p346, -0x1p-1008));
    [[kjit::kernel]] void k(kjit::View<int> out) {
      const float big = 0x1p70f + out[0];
      out[0] = ((F(big, big) * F(big, big)).real() == 0) + (std::pow(F(big), -2) == F(0x1p-140f)) +
               (std::pow(F(big), 2.5f) == F(INFINITY)) + (std::pow(F(1 / big, 1 / big), F(3e38f)) == F()) +
               (std::pow(F(0, big), 1L << 62) == F(INFINITY)) + (std::sinh(F(big)) == F(INFINITY));
    })")),
            6);
}

}  // namespace
}  // namespace testing_kjit
