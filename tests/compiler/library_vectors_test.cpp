// The functions of small vectors and matrices, in kernels and on the host.

#include <kjit/kernel/matrix.hpp>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(SmallVectors);

/// `zero` keeps the compiler from folding it all. Gives the elements of the Vec `result`.
std::vector<float> elements_of(const std::string& code,
                               const std::string& before = "using namespace kjit;") {
  const auto module =
      dialect(before + "\n[[kjit::kernel]] void k(float zero, kjit::View<float> out) {\n" + code +
              "\nout[0] = result.size(); for (int i = 0; i < result.size(); ++i) out[i + 1] = "
              "result[i]; }");
  const auto out = kjit::zeros<float>(17);
  module.kernel("k").launch(1, 0, out);
  const std::vector<float> all = out.to_vector();
  return {all.begin() + 1, all.begin() + 1 + static_cast<std::ptrdiff_t>(all[0])};
}

auto are_near(const std::vector<float>& values) {
  return testing::Pointwise(testing::FloatNear(2e-6F), values);
}

TEST_P(SmallVectors, FunctionsWorkElementByElement) {
  EXPECT_THAT(elements_of(R"(
    const kjit::vec2 a(zero - 1.5f, 2.25f);
    const kjit::Vec<float, 16> result(min(a, {0, 1}), kjit::max(a, 0), abs(a), floor(a), kjit::ceil(a),
                                      clamp(a, -1, kjit::vec2(5, 2)), lerp(a, -a, 0.25), rsqrt(a * a));)",
                          ""),
              are_near({-1.5F, 1, 0, 2.25F, 1.5F, 2.25F, -2, 2, -1, 3, -1, 2, -0.75F, 1.125F,
                        1 / 1.5F, 1 / 2.25F}));
  EXPECT_THAT(elements_of(R"(
    const Vec<half, 2> h(zero - 2.5f, 3);
    const Vec<float, 8> result(abs(vec2i(-3, int(zero))), floor(h), clamp(h, 0, 1), max(Vec<unsigned char, 2>(1, 200), 7));)"),
              ElementsAre(3, 0, -3, 3, 0, 1, 7, 200));
}

TEST_P(SmallVectors, ConvertBetweenSizesAndTypes) {
  EXPECT_THAT(elements_of(R"(
    static_assert(__is_trivial(vec4) && __is_trivial(mat3));
    const vec4 point(vec3i(1, 2, int(zero) + 3), 4);
    const mat4d large(mat2{{5, 6}, {7, zero}});
    const Vec<float, 16> result(vec2(point), vec4d(vec3(point)), vec3(9, vec2(8)), large[1], mat3(large)[2]);)"),
              ElementsAre(1, 2, 1, 2, 3, 0, 9, 8, 8, 7, 0, 0, 0, 0, 0, 1));
  static_assert(kjit::vec4(kjit::vec2(1, 2), 3, 4) == kjit::vec4(1, 2, 3, 4));
  static_assert(!std::is_constructible_v<kjit::vec4, kjit::vec2, float>);
  static_assert(!std::is_convertible_v<kjit::vec4, kjit::vec3>);
  static_assert(clamp(kjit::vec2i(-4, 9), 0, 5) == kjit::vec2i(0, 5));
}

TEST_P(SmallVectors, RsqrtAndSincosTakeAnyNumber) {
  EXPECT_THAT(elements_of(R"(
    static_assert(__is_same(decltype(rsqrt(4)), double) && __is_same(decltype(rsqrt(kjit::half(4))), float));
    const auto [s, c] = kjit::sincos(zero + 0.5f);
    double sine, cosine;
    sincos(zero + 2.0, &sine, &cosine);
    const kjit::Vec<float, 7> result(rsqrtf(zero + 4), rsqrt(zero + 16.0), kjit::rsqrt(kjit::half(64)), s, c, sine, cosine);)",
                          ""),
              are_near({0.5F, 0.25F, 0.125F, std::sin(0.5F), std::cos(0.5F), std::sin(2.0F),
                        std::cos(2.0F)}));
}

TEST_P(SmallVectors, SolvePivots) {
  EXPECT_THAT(elements_of(R"(
    const mat3 a = {{zero, 2, 1}, {1, 1e-8f, 3}, {4, 1, zero}};
    const Mat<float, 3, 2> both = solve(a, a * Mat<float, 3, 2>{{1, 2}, {3, 4}, {5, 6}});
    const vec2 singular = kjit::solve(mat2{{1, 2}, {2, 4 + zero}}, vec2(1, 1));
    const Vec<float, 7> result(solve(a, a * vec3(1, -2, 3)), both.column(1), std::isfinite(singular.x + singular.y));)"),
              are_near({1, -2, 3, 2, 4, 6, 0}));
  static_assert(solve(kjit::mat2d{{0, 2}, {4, 0}}, kjit::vec2d(2, 8)) == kjit::vec2d(2, 1));
}

TEST_P(SmallVectors, AtomicsChangeEachElement) {
  const auto module = dialect(R"(
    using namespace kjit;
    [[kjit::kernel]] void k(View<vec3> sums, View<vec3> old, View<mat2d> matrix) {
      const float i = tid();
      old[tid()] = atomic_add(sums[0], {1, 0, 2});
      atomic_sub(sums[1], vec3(i));
      atomic_min(sums[2], vec3(i, -i, 5));
      atomic_max(sums[3], vec3(i, -i, 5));
      atomic_add(matrix[0], mat2d::identity());
    })");
  const auto sums = kjit::zeros<kjit::vec3>(4);
  const auto old = kjit::zeros<kjit::vec3>(10);
  const auto matrix = kjit::zeros<kjit::mat2d>(1);
  module.kernel("k").launch(10, sums, old, matrix);
  EXPECT_THAT(sums.reinterpret<float>().to_vector(),
              ElementsAre(10, 0, 20, -45, -45, -45, 0, -9, 0, 9, 0, 5));
  EXPECT_THAT(kjit::sum(old.reinterpret<float>()).to_vector(), ElementsAre(3 * 45));
  EXPECT_THAT(matrix.reinterpret<double>().to_vector(), ElementsAre(10, 0, 0, 10));
}

TEST_P(SmallVectors, TheSourcesOwnFunctionsOfTheseNamesWin) {
  EXPECT_THAT(elements_of(R"(
    const vec2 a(zero);
    const Vec<float, 9> result(min(a, a).x, max(a, a).x, lerp(a, a, 0.5).x, clamp(a, 0, 1).x, abs(a), floor(a).x,
                               rsqrt(4.0), solve(mat2{}, a).x, group);)",
                          R"(
    using namespace kjit;
    template <class T> T min(T, T) { return T(1); }
    template <class T, int N> Vec<T, N> max(const Vec<T, N>&, const Vec<T, N>&) { return Vec<T, N>(2); }
    vec2 lerp(vec2, vec2, float) { return vec2(3); }
    template <int N> Vec<float, N> clamp(Vec<float, N>, float, float) { return Vec<float, N>(4); }
    template <class T, int N> T abs(Vec<T, N>) { return 5; }
    template <class V> V floor(const V&) requires (V::size() > 0) { return V(6); }
    float rsqrt(float) { return 7; }
    template <class M, class V> V solve(const M&, const V&) { return V(8); }
    constexpr int group = 9;)"),
              ElementsAre(1, 2, 3, 4, 5, 6, 7, 8, 9));
}

TEST_P(SmallVectors, TheyWinAfterConversionsAndWhenPassedByName) {
  EXPECT_THAT(elements_of(R"(
    const auto root = rsqrt;
    const auto both = &sincos;
    float sine, cosine;
    both(zero, &sine, &cosine);
    const Vec<float, 7> result(abs(vec3(zero)), solve(mat2::identity(), Point{}).x, rsqrt(half(4)), root(zero), sine,
                               apply(max), floor(vec2(zero)));)",
                          R"(
    using namespace kjit;
    struct Colour { Colour(vec3) {} };
    struct Point : vec2 {};
    float abs(Colour) { return 1; }
    vec2 solve(mat2, vec2) { return vec2(2); }
    float rsqrt(float x) { return x > 0 ? 3 : 4; }
    void sincos(float, float* sine, float*) { *sine = 5; }
    float max(float, float) { return 6; }
    template <class... Any> float floor(Any...) { return 7; }
    template <class Function> float apply(Function function) { return function(0, 0); })"),
              ElementsAre(1, 2, 3, 4, 5, 6, 7));
  static_assert(kjit::Vec<kjit::vec3, 2>(kjit::vec3(1, 2, 3)).y == kjit::vec3(1, 2, 3));
}

}  // namespace
}  // namespace testing_kjit
