// The adjoints of single kernels, held to finite differences and to known values.

#include <kjit/kernel/matrix.hpp>

#include "tests/gradients/checked.hpp"
#include "tests/harness/warnings.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(Adjoints);

/// Of the sum of `y`.
template <class T = double>
std::vector<T> gradient_at(const std::string& source, const std::vector<T>& values) {
  const auto x = kjit::from_vector(values);
  const auto y = kjit::zeros<T>(x.size());
  x.enable_grad();
  y.enable_grad();
  const kjit::Kernel kernel = kjit::Module::from_dialect(source).kernel("k");
  const kjit::Tape tape = kjit::record([&] { kernel.launch(x.size(), x, y); });
  y.grad().fill(T(1.0F));
  tape.backward();
  return x.grad().to_vector();
}

TEST_P(Adjoints, ACubeByALoopHasTheSlopeTwelveAtTwo) {
  EXPECT_THAT(
      gradient_at(kernel_with("T p = 1; for (int j = 0; j < n + 2; ++j) p *= x[i]; y[i] = p;"),
                  {2}),
      ElementsAre(12));
  EXPECT_THAT(
      gradient_at(kernel_with("y[i] = 1; for (int j = 0; j < n + 2; ++j) y[i] *= x[i];"), {2}),
      ElementsAre(12));
}

TEST_P(Adjoints, FollowBranchesAndLoops) {
  for (const char* body : {
           "if (x[i] > 0.5) y[i] = x[i] * x[i]; else if (i % 2) y[i] *= x[(i + 1) % n];",
           "T s = x[i]; for (int j = 0; j < n; ++j) { if (j == i) continue; s = sin(s * x[j]) + s;"
           "  if (s > 1.5) break; if (s < 0.25) return; } y[i] = s;",
           "T a = x[i], b = 1; for (int j = 0; j < i; ++j) for (int l = j; l < n; l += 2) {"
           "  std::swap(a, b); a = tanh(a + b * x[l]); if (a > 0.93) break; } y[i] = a * b;",
           "int j = i; T s = 1; while (x[j] < 0.7 && j > 0) --j; do { s *= x[j]; j /= 2; } while "
           "(j > 0); y[i] = s;",
           "T s = x[i]; for (int j = 0; j < n; ++j) switch ((i + j) % 4) { case 0: s *= x[j]; case "
           "1: s += 1; break;"
           "  case 2: continue; default: s = sqrt(s); } y[i] = s;",
           "T s = x[i]; int j = 0; switch (i % 2) { case 0: for (; j < n; ++j) { s = cos(s); case "
           "1: s *= x[j]; } } y[i] = s;",
       })
    expect_right_gradient(kernel_with(body));
}

TEST_P(Adjoints, FollowLocalArraysStructsAndPointers) {
  const char* types =
      "struct P { T a; int id; float f; T b[3]; bool on; };"
      "template <class F> T twice(F f, T v) { return f(f(v)); }";
  for (const char* body : {
           "T a[8]; for (int j = 0; j < n; ++j) a[j] = x[j] * x[i]; std::sort(a, a + n); y[i] = "
           "a[1] - a[n - 2] * a[i];",
           "P p[4]{}; for (int j = 0; j < n; ++j) { p[j % 4].b[j % 3] += x[j]; p[j % 4].id += j; "
           "p[j % 4].on = j > i; }"
           "P q = p[i % 4]; p[(i + 1) % 4] = q; y[i] = p[n - 7].b[q.id % 3] * (q.on ? x[i] : "
           "q.b[0]);",
           "union { T f; long n; } u; if (i & 1) u.f = x[i]; else u.n = i; y[i] = i & 1 ? u.f : "
           "T(u.n + 1);",
           "volatile int m = 2; volatile T a = x[i]; y[i] = a * m;",
           "T w = x[i]; y[i] = twice([&](T v) { w *= v; return w + x[0]; }, x[1]);",
           "T own[2] = {x[i] * 2, x[0]}; const T* all[] = {own, &x[i], own + 1, &x[1]}; y[i] = "
           "*all[i % 4] * *all[(i + n / 8) % 4];",
           "kjit::View<const T> both[] = {x, y}; y[i] = both[i % 2][i] * both[n % 2][i];",
           "T a[8], b[8]; for (int j = 0; j < n; ++j) a[j] = x[j]; memcpy(b, a, n * sizeof(T)); "
           "memmove(b + 1, b, i * sizeof(T)); y[i] = b[i] * b[1];",
           "y[i] = std::max(x[i], x[0]) * std::clamp(x[i], 0.4, 0.6) + std::lerp(x[0], x[0], "
           "x[i]);",
       })
    expect_right_gradient(kernel_with(body, types));
}

TEST_P(Adjoints, KnowAllOfCmath) {
  std::string body = "const T a = x[i], b = x[(i + 1) % n]; int e; T whole; y[i] = 0";
  int weight = 0;
  for (const char* term : {"acos(a)",
                           "asin(a)",
                           "atan(a)",
                           "acosh(1 + a)",
                           "asinh(a)",
                           "atanh(a)",
                           "cbrt(a)",
                           "cos(a)",
                           "sin(a)",
                           "tan(a)",
                           "cosh(a)",
                           "sinh(a)",
                           "tanh(a)",
                           "erf(a)",
                           "erfc(b)",
                           "exp(a)",
                           "exp2(a)",
                           "expm1(a)",
                           "fabs(a - b)",
                           "lgamma(a)",
                           "lgamma(-b)",
                           "tgamma(a * 5)",
                           "log(a)",
                           "log2(a)",
                           "log10(a)",
                           "log1p(a)",
                           "sqrt(a)",
                           "kjit::rsqrt(a)",
                           "floor(a * 3) * a",
                           "round(a) * b",
                           "logb(a)",
                           "atan2(a, b)",
                           "pow(a, b)",
                           "hypot(a, b)",
                           "std::hypot(a, b, a)",
                           "fmod(5 * a, b)",
                           "remainder(5 * a, b)",
                           "fdim(a, b)",
                           "fmin(a, b)",
                           "fmax(a, b)",
                           "copysign(a, 0.5 - b)",
                           "fma(a, b, a)",
                           "ldexp(a, i)",
                           "scalbn(a, 2)",
                           "frexp(a, &e)",
                           "modf(4 * a, &whole)",
                           "whole",
                           "nextafter(a, b)",
                           "remquo(3 * a, b, &e)",
                           "(signbit(a - b) ? a : b)",
                           "kjit::sincos(a).cos"})
    body += "; y[i] += " + std::to_string(1 + (weight++ % 5)) + " * " + term;
  expect_right_gradient(kernel_with(body + ';'));
  expect_right_gradient<float>(
      kernel_with("y[i] = sinf(x[i]) * expf(-x[i]) + powf(x[i], x[0]) + erff(x[i]) * rsqrtf(x[1]) "
                  "+ 0.5 * x[i];",
                  "", "float"));
}

TEST_P(Adjoints, KnowVectorsMatricesAndComplexNumbers) {
  const char* vectors = "using V = kjit::Vec<T, 3>; using M = kjit::Mat<T, 3, 3>;";
  expect_right_gradient(kernel_with(
      "V a(x[i], x[0], x[1]), b(x[2], -x[3], x[i]); M m(a, b, cross(a, b)); m(i % 3, 1) += x[4];"
      "y[i] = dot(inverse(m) * a, normalize(b)) + determinant(m * transpose(m)) + length(a) * a[i "
      "% 3];",
      vectors));
  const std::string source = kernel_with(
      "using C = std::complex<T>; const C z(x[i], y[i]), u(x[0], x[1]);"
      "const C w = u / z + exp(z) * log(z) + sqrt(z) + sin(z) * cos(z) + tan(z) + sinh(z) * "
      "cosh(z) + tanh(z) + asin(z)"
      " + 2.0 * acos(z) + atan(z) + asinh(z) + acosh(z + 2.0) + atanh(z) + pow(z, u) + pow(z, 3) + "
      "pow(z, x[2]) + log10(z);"
      "y[i] = w.real() + 3 * w.imag() + abs(z) + arg(z) + norm(u);");
  const kjit::Kernel kernel = kjit::Module::from_dialect(source).kernel("k");
  const auto x = samples(4);
  // The real axis takes other ways through the library.
  for (const auto& y : {samples(4, 2), kjit::zeros<double>(4)})
    EXPECT_AGREES(
        [&] {
          kernel.launch(4, x, y);
          return weighed(y);
        },
        {x, y});
}

TEST_P(Adjoints, AValueThatIsNotChosenSpoilsNothing) {
  EXPECT_THAT(
      gradient_at(kernel_with("const T r = sqrt(x[i]) + 1 / x[i]; y[i] = x[i] > 0 ? r : 3 * x[i];"),
                  {0, -1, 1}),
      ElementsAre(3, 3, -0.5));
  EXPECT_THAT(gradient_at(kernel_with("y[i] = length(kjit::Vec<T, 2>(x[i], 0.0));"), {0, 2}),
              ElementsAre(0, 1));
}

TEST_P(Adjoints, GoThroughBarriersBlocksAndGroupsWithoutARace) {
  for (const char* body : {
           "[[kjit::shared]] T tile[64]; const int l = kjit::local_id(); tile[l] = x[i];"
           "for (int step = 32; step > 0; step /= 2) { kjit::barrier(); if (l < step) tile[l] = "
           "sin(tile[l]) * tile[l + step] + 0.5; }"
           "kjit::barrier(); y[i] = tile[l / 8] * x[i];",
           "y[i] = x[i] / kjit::block_sum(x[i] * x[i]) + kjit::block_max(x[i]) * "
           "kjit::block_min(x[i]);",
           "y[i] = sin(kjit::block_scan(x[i])) + x[i] * kjit::block_exclusive_scan(x[i]);",
           "auto g = kjit::group<8>(); if (i / 8 == 3) return; y[i] = g.sum(x[i]) * "
           "g.shuffle(x[i], i * i) + g.scan(x[i]) * g.max(x[i]) + g.exclusive_scan(x[i]);",
           "auto v = kjit::block_sum(kjit::Vec<T, 3>(x[i], x[i] * x[0], 1.0)); y[i] = v.x * v.y / "
           "v.z;",
           "[[kjit::shared]] T s; if (kjit::local_id() == 0) s = x[i]; kjit::barrier(); "
           "kjit::atomic_add(s, x[i] * x[i]); kjit::barrier();"
           "kjit::atomic_sub(y[i % 5], s * x[i]);",
       })
    expect_right_gradient(kernel_with(body, "", "double", 64), 128,
                          {.checks = kjit::Checks{.races = here().is_cpu()}});
  expect_right_gradient<float>(
      kernel_with("y[i] = kjit::block_sum(x[i]) * x[i] + kjit::block_scan(x[i]);", "", "float", 40),
      40);
}

TEST_P(Adjoints, TakeHalvesAndBfloats) {
  const auto check = [&]<class T>(T, const char* type) {
    const auto slopes = gradient_at<T>(
        kernel_with(
            "T a[2] = {x[i], x[0]}; a[i % 2] *= x[i]; kjit::atomic_add(y[0], T(a[0] + a[1]));", "",
            type),
        {T(2.0F), T(3.0F)});
    EXPECT_THAT(std::vector<float>(slopes.begin(), slopes.end()), ElementsAre(5 + 3, 1 + 2));
  };
  check(kjit::Half(), "kjit::half");
  check(kjit::BFloat16(), "kjit::bfloat16");
}

TEST_P(Adjoints, TakeStructsPacksPointersAndVariables) {
  struct Body {
    kjit::vec2 at;
    int ids[2];
    double mass;
  };
  const kjit::Module module = kjit::Module::from_dialect(R"(
    struct Body { kjit::vec2 at; int ids[2]; double mass; };
    struct World { kjit::View<Body> bodies; double dt; };
    [[kjit::global]] int calls;
    [[kjit::global]] double gains[2] = {2, 3};
    [[kjit::kernel]] void k(World w, const double* scale, kjit::View<Body> copies, kjit::View<double> y) {
      const int i = kjit::tid();
      Body b = w.bodies[i];
      b.at *= float(gains[w.bodies[i].ids[i % 2]]);
      copies[i] = b;
      y[i] = b.mass * b.mass * scale[i] * gains[i % 2] * w.dt;
      kjit::atomic_add(calls, 1);
    })");
  const auto bodies = kjit::from_vector<Body>({{{1, 2}, {1, 0}, 3}, {{4, 5}, {1, 0}, 6}});
  const auto copies = kjit::empty<Body>(2);
  const auto scale = kjit::from_vector<double>({1, 10});
  const auto y = kjit::empty<double>(2);
  const auto gains = module.global<double>("gains");
  for (const kjit::AnyArray& each : std::vector<kjit::AnyArray>{bodies, copies, scale, y, gains})
    each.enable_grad();
  const kjit::Tape tape = kjit::record(
      [&] { module.kernel("k").launch(2, kjit::pack(bodies, 0.5), scale, copies, y); });
  y.grad().fill(1);
  copies.grad().fill({{1, 100}, {}, 1000});
  tape.backward();
  const std::vector<Body> got = bodies.grad().to_vector();
  EXPECT_THAT(
      (std::vector<double>{got[0].at.x, got[0].at.y, got[0].mass, got[1].at.y, got[1].mass}),
      ElementsAre(3, 300, 1006, 200, 1180));
  EXPECT_THAT(scale.grad().to_vector(), ElementsAre(9, 54));
  EXPECT_THAT(gains.grad().to_vector(), ElementsAre(4.5 + 504, 180 + 201));
  EXPECT_THAT(module.global<int>("calls").to_vector(), ElementsAre(2));
}

TEST_P(Adjoints, TakeViewsOfEveryLayoutAndOverlap) {
  const kjit::Module module =
      kjit::Module::from_dialect(kernel_with("y[i] = y[i] * x[i] + sin(x[i]); y[i] *= x[i];") + R"(
    [[kjit::kernel]] void rows(kjit::View<const T, 2> x, kjit::View<T, 2> y) {
      auto [i, j] = kjit::tid<2>();
      y(i, j) = x.row(i)[j] * x(0, j);
    })");
  const auto x = samples(12);
  const auto y = samples(12, 2);
  const auto picks = kjit::from_vector<int>({3, 3, 0, 7});
  const auto buckets = kjit::bucketed<double>({x.slice({8, 11}), x.slice({0, 1})});
  EXPECT_AGREES(
      [&] {
        module.kernel("k").launch(4, x.slice({1, 12, 3}), y.slice({4, 8}));
        module.kernel("k").launch(4, x.indexed({picks}), y.slice({0, 8, 2}));
        module.kernel("k").launch(4, y.slice({4, 8}), buckets);
        module.kernel("k").launch(12, y, y);
        const auto z = kjit::empty<double>({3, 4});
        module.kernel("rows").launch({3, 4}, y.reshape({4, 3}).transpose(), z);
        module.kernel("k").launch(12, z.reshape(12), x);
        return weighed(x);
      },
      {x, y});
}

TEST_P(Adjoints, UseAFunctionsOwnDerivativeAndStopAGradient) {
  EXPECT_THAT(
      gradient_at(kernel_with("y[i] = x[i] * kjit::stop_gradient(kjit::Vec<T, 3>(x[i] * 5)).y;"),
                  {2}),
      ElementsAre(10));
  const char* rounded = R"(
    kjit::Vec<T, 2> rounded(T a, kjit::Vec<T, 2> b, T scale) {
      return kjit::with_derivative(
          [=](T a, auto b) { return kjit::Vec<T, 2>(std::bit_cast<T>(std::bit_cast<long>(a) & -4096L), floor(b.y) * scale); },
          [](auto result, T a, auto, T& d_a, auto& d_b) { d_a = a * result.x, d_b.y = 7 * result.y; }, a, b);
    })";
  EXPECT_THAT(
      gradient_at(
          kernel_with(
              "if (i == 0) { auto r = rounded(x[0], {x[1], x[2]}, x[3]); y[0] = r.x + 10 * r.y; }",
              rounded),
          {2, 3, 4.5, 5}),
      ElementsAre(2, 0, 70, 40));
}

TEST_P(Adjoints, RefuseWhatTheyCannotDifferentiateAtItsLine) {
  for (const auto& [body, reason] : {
           std::pair("y[i] = std::bit_cast<T>(std::bit_cast<long>(x[i]) ^ 1);", "bit cast"),
           {"y[i] = std::bit_cast<long>(x[i]);", "bit cast"},
           {"y[i] = std::bit_cast<kjit::vec2>(x[i]).y;", "bit cast"},
           {"y[i] = kjit::atomic_add(y[0], x[i]);", "result of this atomic"},
           {"kjit::atomic_max(y[0], x[i]);", "only additions"},
       }) {
    EXPECT_THAT(
        message_of<kjit::CompileError>([&, text = body] { gradient_at(kernel_with(text), {1}); }),
        AllOf(HasSubstr(":8:"), HasSubstr("cannot differentiate 'k'"), HasSubstr(reason)));
  }
  EXPECT_THAT(
      message_of<kjit::UnsupportedError>([&] {
        gradient_at(
            kernel_with(
                "T a[2] = {x[0], x[1]}; reinterpret_cast<long*>(a)[i] ^= 1; y[i] = a[n % 2];"),
            {1, 2});
      }),
      AllOf(HasSubstr(":8"), HasSubstr("bit cast")));
}

TEST_P(Adjoints, ALongLoopsStorageGrowsButNotInAGraph) {
  const auto x = kjit::full<double>(64, 1);
  const auto y = kjit::zeros<double>(64);
  x.enable_grad();
  const kjit::Kernel slow =
      kjit::Module::from_dialect(
          kernel_with(
              "T s = x[i]; for (int j = 0; j < n * 500; ++j) s = sqrt(s * s); y[i] = s * s;"))
          .kernel("k");
  const auto run = [&] {
    kjit::AnyArray loss;
    kjit::record(
        [&] {
          slow.launch(64, x, y);
          loss = kjit::sum(y);
        },
        {.loop_bytes = 4096})
        .backward(loss);
  };
  const kjit::Graph graph = kjit::capture(run);
  EXPECT_REFUSED(OutOfMemoryError, "loop_bytes", graph.launch(), kjit::synchronize());
  x.grad().fill(5);
  run();
  EXPECT_THAT(x.grad().to_vector(), Each(7));
}

TEST_P(Adjoints, RunUnderEveryCheckAndTheDebugger) {
  const std::string source =
      kernel_with("T s = 1; for (int j = 0; j < i; ++j) s *= x[j]; y[i] = s;");
  const kjit::Checks checks{.bounds = true, .races = here().is_cpu(), .nan = true};
  expect_right_gradient(source, 8, {.checks = checks});
  kjit::CompileOptions options{.checks = checks};
  options.debug = true;
  expect_right_gradient(source, 8, options);
}

TEST_P(Adjoints, BitsThatPassBetweenKernelsAreRefusedButKeysAreNot) {
  const kjit::Module module = kjit::Module::from_dialect(R"(
    #include <bit>
    [[kjit::kernel]] void hide(kjit::View<const float> x, kjit::View<int> bits) { bits[0] = std::bit_cast<int>(x[0]) ^ 1; }
    [[kjit::kernel]] void show(kjit::View<const int> bits, kjit::View<float> y) { y[0] = std::bit_cast<float>(bits[0]); }
    [[kjit::kernel]] void pick(kjit::View<const int> bits, kjit::View<float> y) { y[0] *= 2 + (bits[0] & 1); })");
  const auto x = kjit::full<float>(1, 1);
  x.enable_grad();
  const auto through = [&](const char* reader) {
    const auto bits = kjit::empty<int>(1);
    kjit::record([&] {
      module.kernel("hide").launch(1, x, bits);
      module.kernel(reader).launch(1, bits.clone(), x);
    }).backward(x);
  };
  through("pick");
  EXPECT_THAT(x.grad().to_vector(), ElementsAre(3));
  EXPECT_REFUSED(UnsupportedError, "launch of show: it reads an Array<int>", through("show"));
}

TEST_P(Adjoints, ABroadcastInputGetsEveryThreadsShareWithNoWarning) {
  constexpr int count = 100'000;
  const auto x = kjit::full<double>(1, 3);
  const auto y = kjit::empty<double>(count);
  x.enable_grad();
  const kjit::Kernel kernel =
      kjit::Module::from_dialect(kernel_with("y[i] = x[i] * x[i];")).kernel("k");
  CaughtWarnings warnings;
  kjit::AnyArray loss;
  kjit::record([&] {
    kernel.launch(count, kjit::wrap(x.data(), {count}, {0}, here()), y);
    loss = kjit::sum(y);
  }).backward(loss);
  EXPECT_THAT(x.grad().to_vector(), ElementsAre(6 * count));
  EXPECT_THAT(warnings.take(), IsEmpty());
}

TEST_P(Adjoints, ACountedLoopOfSumsNeedsNoStorage) {
  const kjit::Kernel kernel =
      kjit::Module::from_dialect(kernel_with("T s = 0; for (int j = 0; j < n; ++j) { if (j == i || "
                                             "x[j] > 5) continue; s += x[j] * x[i]; } y[i] = s;"))
          .kernel("k");
  const auto x = kjit::full<double>(500, 1);
  const auto y = kjit::zeros<double>(500);
  x.enable_grad();
  kjit::capture([&] {
    kjit::AnyArray loss;
    kjit::record(
        [&] {
          kernel.launch(500, x, y);
          loss = kjit::sum(y);
        },
        {.loop_bytes = 0})
        .backward(loss);
  }).launch();
  EXPECT_THAT(x.grad().to_vector(), Each(998));
}

}  // namespace
}  // namespace testing_kjit
