// Kernels as people write them, each against a plain loop on the host. Most inputs are small whole
// numbers, whose sums are exact in any order.

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <kjit/kernel/random.hpp>
#include <kjit/kernel/vector.hpp>
#include <numeric>
#include <random>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

using Floats = std::vector<float>;
using Ints = std::vector<int>;
using kjit::from_vector, kjit::zeros, std::size_t;

ON_EVERY_BACK_END(RealKernels);

/// On the CPU it builds the source for a GPU too, so that NVRTC sees it everywhere.
kjit::Module build(const std::string& source, const Words& instantiations = {}) {
  const std::string text = "#include <algorithm>\nusing kjit::View;\n" + source;
  if (kjit::current_device().is_cpu()) {
    kjit::Module::from_dialect(text, {.name_expressions = instantiations, .specialize = false})
        .compile(kjit::Target("sm_90"));
  }
  return kjit::Module::from_dialect(text);
}

kjit::Kernel kernel(const std::string& source) { return build(source).kernel("k"); }

/// `element(0)`, `element(1)` and so on.
template <class Element>
auto table(size_t count, Element element) {
  std::vector<decltype(element(count))> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = element(i);
  return values;
}

/// Whole numbers from 0 to below `limit`.
template <class T = float>
std::vector<T> noise(size_t count, unsigned limit = 16, unsigned seed = 1) {
  std::mt19937 random(seed);
  return table(count, [&](size_t) { return T(float(random() % limit)); });
}

template <class Term>
float sum_of(size_t count, Term term) {
  const auto terms = table(count, term);
  return float(std::accumulate(terms.begin(), terms.end(), 0.0));
}

/// Expects `reference(i)` at each place, in row-major order.
template <class T, class Reference>
void expect_each(const kjit::Array<T>& array, Reference reference, double error = 1e-4) {
  const std::vector<T> got = array.to_vector();
  for (size_t i = 0; i < got.size(); ++i) ASSERT_NEAR(got[i], reference(i), error) << "at " << i;
}

TEST_P(RealKernels, TreeSumInSharedMemory) {
  const Floats x = noise(1000);
  const auto sum = zeros<float>(1);
  const char* source = R"(
    template <int B> [[kjit::kernel, kjit::block(B)]] void k(View<const float> x, View<float> sum) {
      [[kjit::shared]] float part[B];
      auto i = kjit::tid(), t = kjit::local_id();
      part[t] = i < x.size() ? x[i] : 0;
      for (int step = B / 2; step > 0; step /= 2) {
        kjit::barrier();
        if (t < step) part[t] += part[t + step];
      }
      if (t == 0) kjit::atomic_add(sum[0], part[0]);
    })";
  build(source, {"k<128>"}).kernel("k<128>").launch(1024, from_vector(x), sum);
  EXPECT_THAT(sum.to_vector(), ElementsAre(std::accumulate(x.begin(), x.end(), 0.0F)));
}

TEST_P(RealKernels, DotProductWithAGridStride) {
  const auto x = noise<double>(1000), y = noise<double>(1000, 16, 2);
  const auto dot = zeros<double>(1);
  const char* source = R"(
    template <class T> [[kjit::kernel, kjit::block(64)]] void k(View<const T> x, View<const T> y, View<T> dot) {
      T sum = 0;
      for (auto i = kjit::tid(); i < x.size(); i += kjit::block_size() * kjit::block_count()) sum += x[i] * y[i];
      if (T all = kjit::block_sum(sum); kjit::local_id() == 0) kjit::atomic_add(dot[0], all);
    })";
  build(source, {"k<double>"}).kernel("k").launch(192, from_vector(x), from_vector(y), dot);
  EXPECT_THAT(dot.to_vector(), ElementsAre(std::inner_product(x.begin(), x.end(), y.begin(), 0.0)));
}

TEST_P(RealKernels, MinimumAndMaximum) {
  const Floats x = table(500, [](size_t i) { return std::sin(float(i)); });
  const auto range = from_vector<float>({INFINITY, -INFINITY});
  kernel(R"(
    #include <limits>
    [[kjit::kernel, kjit::block(128)]] void k(View<const float> x, View<float> range) {
      constexpr float most = std::numeric_limits<float>::max();
      auto i = kjit::tid();
      float low = kjit::block_min(i < x.size() ? x[i] : most), high = kjit::block_max(i < x.size() ? x[i] : -most);
      if (kjit::local_id() == 0) { kjit::atomic_min(range[0], low); kjit::atomic_max(range[1], high); }
    })")
      .launch(512, from_vector(x), range);
  EXPECT_THAT(range.to_vector(), ElementsAre(std::ranges::min(x), std::ranges::max(x)));
}

TEST_P(RealKernels, ArgmaxByCompareExchangeFindsTheFirst) {
  const Floats x = noise(500, 100);
  const auto best = zeros<int>(1);
  kernel(R"(
    [[kjit::kernel]] void k(View<const float> x, View<int> best) {
      int i = int(kjit::tid()), seen = 0;
      while (x[i] > x[seen] || (x[i] == x[seen] && i < seen)) {
        int before = kjit::atomic_compare_exchange(best[0], seen, i);
        if (before == seen) break;
        seen = before;
      }
    })")
      .launch(500, from_vector(x), best);
  EXPECT_THAT(best.to_vector(), ElementsAre(std::ranges::max_element(x) - x.begin()));
}

TEST_P(RealKernels, VarianceSoftmaxAndLayerNormOfRows) {
  const auto module = build(R"(
    float mean(float v) { return kjit::block_sum(v) / kjit::block_size(); }
    [[kjit::kernel, kjit::block(64)]] void variance(View<const float> x, View<float> out) {
      float v = x[kjit::tid()], d = v - mean(v), result = mean(d * d);
      if (kjit::local_id() == 0) out[kjit::block_id()] = result;
    }
    [[kjit::kernel, kjit::block(64)]] void softmax(View<const float> x, View<float> out) {
      float v = x[kjit::tid()], e = std::exp(v - kjit::block_max(v));
      out[kjit::tid()] = e / kjit::block_sum(e);
    }
    [[kjit::kernel, kjit::block(1, 64)]] void layer_norm(View<const float, 2> x, View<float, 2> out) {
      auto [r, c] = kjit::tid<2>();
      float d = x(r, c) - mean(x(r, c));
      out(r, c) = d / std::sqrt(mean(d * d) + 1);
    })");
  const Floats x = noise(192);
  const auto row_sums = [&](auto term) {
    return table(3,
                 [&](size_t r) { return sum_of(64, [&](size_t c) { return term(r * 64 + c); }); });
  };
  const Floats mean = row_sums([&](size_t i) { return x[i] / 64; });
  const Floats var = row_sums([&](size_t i) { return std::pow(x[i] - mean[i / 64], 2) / 64; });
  const Floats total = row_sums([&](size_t i) { return std::exp(x[i]); });
  const auto in = from_vector(x), out = zeros<float>(192), each = zeros<float>(3);
  module.kernel("variance").launch(192, in, each);
  expect_each(each, [&](size_t i) { return var[i]; });
  module.kernel("softmax").launch(192, in, out);
  expect_each(out, [&](size_t i) { return std::exp(x[i]) / total[i / 64]; }, 1e-6);
  module.kernel("layer_norm").launch({3, 64}, in.reshape({3, 64}), out.reshape({3, 64}));
  expect_each(out, [&](size_t i) { return (x[i] - mean[i / 64]) / std::sqrt(var[i / 64] + 1); });
}

TEST_P(RealKernels, PrefixScanAndStableCompaction) {
  const auto module = build(R"(
    [[kjit::kernel, kjit::block(96)]] void scan_blocks(View<int> x, View<int> totals) {
      int sum = x[kjit::tid()] = kjit::block_scan(x[kjit::tid()]);
      if (kjit::local_id() == 95) totals[kjit::block_id()] = sum;
    }
    [[kjit::kernel]] void add_totals(View<int> x, View<const int> totals) {
      for (int b = 0; b < kjit::tid() / 96; ++b) x[kjit::tid()] += totals[b];
    }
    [[kjit::kernel, kjit::block(96)]] void keep_odd(View<const int> x, View<int> out) {
      int kept = 0;
      for (auto i = kjit::local_id(); i < x.size(); i += 96) {
        int odd = x[i] & 1, at = kept + kjit::block_exclusive_scan(odd);
        if (odd) out[at] = x[i];
        kept += kjit::block_sum(odd);
      }
    })");
  Ints x = noise<int>(384), sums(384);
  const auto scanned = from_vector(x), totals = zeros<int>(4), kept = zeros<int>(384);
  module.kernel("scan_blocks").launch(384, scanned, totals);
  module.kernel("add_totals").launch(384, scanned, totals);
  std::partial_sum(x.begin(), x.end(), sums.begin());
  EXPECT_EQ(scanned.to_vector(), sums);
  module.kernel("keep_odd").launch(96, from_vector(x), kept);
  std::erase_if(x, [](int value) { return value % 2 == 0; });
  x.resize(384);
  EXPECT_EQ(kept.to_vector(), x);
}

TEST_P(RealKernels, ThreePointStencilDirectAndThroughAHalo) {
  const auto module = build(R"(
    float at(View<const float> x, std::int64_t i) { return x[std::clamp<std::int64_t>(i, 0, x.size() - 1)]; }
    [[kjit::kernel]] void direct(View<const float> x, View<float> out) {
      out[kjit::tid()] = at(x, kjit::tid() - 1) + 2 * x[kjit::tid()] + 3 * at(x, kjit::tid() + 1);
    }
    [[kjit::kernel, kjit::block(32)]] void halo(View<const float> x, View<float> out) {
      [[kjit::shared]] float tile[34];
      auto t = kjit::local_id();
      for (auto j = t; j < 34; j += 32) tile[j] = at(x, kjit::block_id() * 32 + j - 1);
      kjit::barrier();
      out[kjit::tid()] = tile[t] + 2 * tile[t + 1] + 3 * tile[t + 2];
    })");
  const Floats x = noise(128);
  for (const char* name : {"direct", "halo"}) {
    SCOPED_TRACE(name);
    const auto out = zeros<float>(128);
    module.kernel(name).launch(128, from_vector(x), out);
    expect_each(out, [&](size_t i) {
      return x[i == 0 ? i : i - 1] + 2 * x[i] + 3 * x[i == 127 ? i : i + 1];
    });
  }
}

TEST_P(RealKernels, FivePointStencil) {
  const Floats x = noise(200);
  const auto out = zeros<float>({10, 20});
  kernel(R"(
    [[kjit::kernel]] void k(View<const float, 2> x, View<float, 2> out) {
      auto [r, c] = kjit::tid<2>();
      if (r == 0 || c == 0 || r == x.shape(0) - 1 || c == x.shape(1) - 1) return;
      out(r, c) = x(r - 1, c) + x(r + 1, c) + x(r, c - 1) + x(r, c + 1) - 4 * x(r, c);
    })")
      .launch({10, 20}, from_vector(x).reshape({10, 20}), out);
  expect_each(out, [&](size_t i) {
    const bool is_edge = i / 20 % 9 == 0 || i % 20 % 19 == 0;
    return is_edge ? 0 : x[i - 20] + x[i + 20] + x[i - 1] + x[i + 1] - 4 * x[i];
  });
}

TEST_P(RealKernels, SevenPointStencilInBlocksOfThreeDimensions) {
  const Floats x = noise(size_t{10} * 18 * 10);
  const auto out = zeros<float>({8, 16, 8});
  kernel(R"(
    [[kjit::kernel, kjit::block(4, 8, 8)]] void k(View<const float, 3> x, View<float, 3> out) {
      auto [a, b, c] = kjit::tid<3>();
      out(a, b, c) = x(a, b + 1, c + 1) + x(a + 2, b + 1, c + 1) + x(a + 1, b, c + 1) + x(a + 1, b + 2, c + 1) +
                     x(a + 1, b + 1, c) + x(a + 1, b + 1, c + 2) - 6 * x(a + 1, b + 1, c + 1);
    })")
      .launch({8, 16, 8}, from_vector(x).reshape({10, 18, 10}), out);
  expect_each(out, [&](size_t point) {
    const size_t i = (point / 128 + 1) * 180 + (point / 8 % 16 + 1) * 10 + point % 8 + 1;
    return x[i - 180] + x[i + 180] + x[i - 10] + x[i + 10] + x[i - 1] + x[i + 1] - 6 * x[i];
  });
}

TEST_P(RealKernels, GameOfLifeOnATorusInSharedMemory) {
  Ints cells = noise<int>(128, 2);
  const auto board = from_vector(cells).reshape({8, 16});
  kernel(R"(
    [[kjit::kernel, kjit::block(8, 16)]] void k(View<int, 2> board, int steps) {
      [[kjit::shared]] int old[8][16];
      auto [r, c] = kjit::local_id<2>();
      for (int step = 0; step < steps; ++step) {
        old[r][c] = board(r, c);
        kjit::barrier();
        int around = -old[r][c];
        for (int i = 7; i <= 9; ++i) for (int j = 15; j <= 17; ++j) around += old[(r + i) % 8][(c + j) % 16];
        board(r, c) = around == 3 || (around == 2 && old[r][c]);
        kjit::barrier();
      }
    })")
      .launch({8, 16}, board, kjit::specialize(3));
  for (int step = 0; step < 3; ++step) {
    cells = table(128, [&](size_t i) {
      int alive = 0;
      for (size_t j = 0; j < 9; ++j)
        alive += cells[(i / 16 + 7 + j / 3) % 8 * 16 + (i + 15 + j % 3) % 16];
      return int(alive == 3 || (alive == 4 && cells[i] == 1));
    });
  }
  EXPECT_EQ(board.to_vector(), cells);
}

TEST_P(RealKernels, HistogramsWithGlobalAndSharedAtomics) {
  const auto module = build(R"(
    [[kjit::kernel]] void direct(View<const int> x, View<int> bins) { kjit::atomic_add(bins[x[kjit::tid()]], 1); }
    [[kjit::kernel, kjit::block(256)]] void staged(View<const int> x, View<int> bins) {
      [[kjit::shared]] int mine[16];
      auto t = kjit::local_id();
      if (t < 16) mine[t] = 0;
      kjit::barrier();
      kjit::atomic_add(mine[x[kjit::tid()]], 1);
      kjit::barrier();
      if (t < 16) kjit::atomic_add(bins[t], mine[t]);
    })");
  const Ints x = noise<int>(4096);
  for (const char* name : {"direct", "staged"}) {
    const auto bins = zeros<int>(16);
    module.kernel(name).launch(4096, from_vector(x), bins);
    expect_each(bins, [&](size_t bin) { return int(std::ranges::count(x, int(bin))); });
  }
}

TEST_P(RealKernels, TiledMatrixProductAndTranspose) {
  const auto module = build(R"(
    [[kjit::kernel, kjit::block(16, 16)]] void product(View<const float, 2> a, View<const float, 2> b, View<float, 2> out) {
      [[kjit::shared]] float left[16][16];
      [[kjit::shared]] float right[16][16];
      auto [row, col] = kjit::tid<2>();
      auto [r, c] = kjit::local_id<2>();
      float sum = 0;
      for (int at = 0; at < a.shape(1); at += 16) {
        left[r][c] = at + c < a.shape(1) ? a(row, at + c) : 0;
        right[r][c] = at + r < b.shape(0) ? b(at + r, col) : 0;
        kjit::barrier();
        for (int i = 0; i < 16; ++i) sum += left[r][i] * right[i][c];
        kjit::barrier();
      }
      out(row, col) = sum;
    }
    [[kjit::kernel, kjit::block(8, 8)]] void transpose(View<const float, 2> in, View<float, 2> out) {
      [[kjit::shared]] float tile[8][9];
      auto [r, c] = kjit::local_id<2>();
      auto [down, across] = kjit::block_id<2>();
      tile[r][c] = in(down * 8 + r, across * 8 + c);
      kjit::barrier();
      out(across * 8 + r, down * 8 + c) = tile[c][r];
    })");
  const Floats a = noise(1280), b = noise(1920, 16, 2);
  const auto left = from_vector(a).reshape({32, 40}), right = from_vector(b).reshape({40, 48});
  const auto product = zeros<float>({32, 48}), transposed = zeros<float>({40, 32});
  module.kernel("product").launch({32, 48}, left, right, product);
  expect_each(product, [&](size_t i) {
    return sum_of(40, [&](size_t j) { return a[i / 48 * 40 + j] * b[j * 48 + i % 48]; });
  });
  module.kernel("transpose").launch({32, 40}, left, transposed);
  expect_each(transposed, [&](size_t i) { return a[i % 32 * 40 + i / 32]; });
}

TEST_P(RealKernels, BitonicSortOfEachBlock) {
  Ints x = noise<int>(256, 1000);
  const auto sorted = from_vector(x);
  kernel(R"(
    [[kjit::kernel, kjit::block(128)]] void k(View<int> x) {
      [[kjit::shared]] int keys[128];
      int t = int(kjit::local_id()), mine = x[kjit::tid()];
      for (int size = 2; size <= 128; size *= 2) for (int step = size / 2; step > 0; step /= 2) {
        keys[t] = mine;
        kjit::barrier();
        mine = !(t & size) == !(t & step) ? std::min(mine, keys[t ^ step]) : std::max(mine, keys[t ^ step]);
        kjit::barrier();
      }
      x[kjit::tid()] = mine;
    })")
      .launch(256, sorted);
  for (auto block = x.begin(); block != x.end(); block += 128) std::sort(block, block + 128);
  EXPECT_EQ(sorted.to_vector(), x);
}

TEST_P(RealKernels, SparseMatrixTimesVector) {
  Ints starts = noise<int>(51, 6);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  const Ints columns = noise<int>(250, 40, 2);
  const Floats values = noise(250, 16, 3), x = noise(40, 16, 4);
  const auto y = zeros<float>(50);
  kernel(R"(
    struct Csr { View<const int> starts, columns; View<const float> values; };
    [[kjit::kernel]] void k(Csr a, View<const float> x, View<float> y) {
      auto row = kjit::tid();
      for (int i = a.starts[row]; i < a.starts[row + 1]; ++i) y[row] += a.values[i] * x[a.columns[i]];
    })")
      .launch(50, kjit::pack(from_vector(starts), from_vector(columns), from_vector(values)),
              from_vector(x), y);
  expect_each(y, [&](size_t row) {
    const auto term = [&](size_t i) { return values[i] * x[size_t(columns[i])]; };
    return sum_of(size_t(starts[row + 1]), term) - sum_of(size_t(starts[row]), term);
  });
}

TEST_P(RealKernels, NBodyAccelerations) {
  const Floats p = noise(192);
  std::vector<kjit::vec3> bodies(64);
  for (size_t i = 0; i < 64; ++i) bodies[i] = {p[3 * i], p[3 * i + 1], p[3 * i + 2]};
  const auto pull = zeros<float>({64, 3});
  kernel(R"(
    [[kjit::kernel]] void k(View<const kjit::vec3> at, View<float, 2> pull) {
      auto i = kjit::tid();
      kjit::vec3 sum{0.0f, 0.0f, 0.0f};
      for (int j = 0; j < at.size(); ++j) {
        kjit::vec3 d = at[j] - at[i];
        sum = sum + d / ((dot(d, d) + 1) * (length(d) + 1));
      }
      pull(i, 0) = sum.x, pull(i, 1) = sum.y, pull(i, 2) = sum.z;
    })")
      .launch(64, from_vector(bodies), pull);
  expect_each(pull, [&](size_t i) {
    return sum_of(64, [&](size_t j) {
      const auto d = [&](size_t axis) { return p[j * 3 + axis] - p[i / 3 * 3 + axis]; };
      const float distance = std::hypot(d(0), d(1), d(2));
      return d(i % 3) / ((distance * distance + 1) * (distance + 1));
    });
  });
}

TEST_P(RealKernels, ParticlesOnSpringsThroughAPack) {
  Floats x = noise(100), v = noise(100, 16, 2);
  const auto positions = from_vector(x), speeds = from_vector(v);
  const kjit::Kernel step = kernel(R"(
    struct Particles { View<float> x, v; float dt; };
    [[kjit::kernel]] void k(Particles p) { auto i = kjit::tid(); p.v[i] -= p.x[i] * p.dt; p.x[i] += p.v[i] * p.dt; })");
  for (int steps = 0; steps < 4; ++steps) {
    step.launch(100, kjit::pack(positions, speeds, 0.1F));
    v = table(100, [&](size_t i) { return v[i] - x[i] * 0.1F; });
    x = table(100, [&](size_t i) { return x[i] + v[i] * 0.1F; });
  }
  expect_each(positions, [&](size_t i) { return x[i]; });
  expect_each(speeds, [&](size_t i) { return v[i]; });
}

TEST_P(RealKernels, MonteCarloPiCountsTheSameHitsAsTheHost) {
  // Squares are exact in double, so fusing them with the sum changes nothing.
  const auto module = build(R"(
    [[kjit::global]] int hits[1] = {0};
    [[kjit::kernel, kjit::block(64)]] void k(unsigned seed) {
      kjit::Random random(seed, kjit::tid());
      int mine = 0;
      for (int i = 0; i < 64; ++i) { double x = random.uniform<float>(), y = random.uniform<float>(); mine += x * x + y * y < 1; }
      if (int all = kjit::block_sum(mine); kjit::local_id() == 0) kjit::atomic_add(hits[0], all);
    })");
  module.kernel("k").launch(256, 7);
  int hits = 0;
  for (unsigned stream = 0; stream < 256; ++stream) {
    kjit::Random random(7, stream);
    for (int i = 0; i < 64; ++i) {
      const double x = random.uniform<float>(), y = random.uniform<float>();
      hits += int(x * x + y * y < 1);
    }
  }
  EXPECT_THAT(module.global<int>("hits").to_vector(), ElementsAre(hits));
  EXPECT_NEAR(4.0 * hits / (256 * 64), M_PI, 0.06);
}

TEST_P(RealKernels, Mandelbrot) {
  const auto steps = zeros<int>({16, 24});
  kernel(R"(
    #include <complex>
    [[kjit::kernel]] void k(View<int, 2> steps) {
      auto [row, col] = kjit::tid<2>();
      std::complex<double> c(col / 8.0 - 2, row / 8.0 - 1), z;
      for (int& n = steps(row, col); n < 16 && std::norm(z) < 4.1; ++n) z = z * z + c;
    })")
      .launch({16, 24}, steps);
  expect_each(steps, [](size_t i) {
    const std::complex<double> c(double(i % 24) / 8 - 2, std::floor(double(i) / 24) / 8 - 1);
    int n = 0;
    for (std::complex<double> z; n < 16 && std::norm(z) < 4.1; ++n) z = z * z + c;
    return n;
  });
}

template <class T>
void check_axpy(const kjit::Kernel& axpy) {
  const auto x = noise<T>(100, 100), y = noise<T>(100, 5000, 2);
  const auto out = from_vector(y);
  axpy.launch(100, 0.5, from_vector(x), out);
  expect_each(out, [&](size_t i) { return T(y[i] + 0.5F * x[i]); });
}

TEST_P(RealKernels, AxpyRoundsAsHalfAndBfloat16Do) {
  const auto module = build(axpy_source, {"axpy<kjit::half>", "axpy<kjit::bfloat16>"});
  check_axpy<kjit::Half>(module.kernel("axpy"));
  check_axpy<kjit::BFloat16>(module.kernel("axpy"));
}

TEST_P(RealKernels, HammingDistancesAndAChecksum) {
  const auto x = table(100, [](size_t i) { return unsigned(i * 2654435761U); });
  const auto distances = zeros<int>(100);
  const auto checksum = zeros<unsigned>(1);
  kernel(R"(
    [[kjit::kernel]] void k(View<const unsigned> x, unsigned key, View<int> distances, View<unsigned> checksum) {
      distances[kjit::tid()] = kjit::popcount(x[kjit::tid()] ^ key);
      kjit::atomic_xor(checksum[0], x[kjit::tid()]);
    })")
      .launch(100, from_vector(x), 0xf00dU, distances, checksum);
  expect_each(distances, [&](size_t i) { return std::popcount(x[i] ^ 0xf00dU); });
  EXPECT_EQ(checksum.to_vector()[0], std::accumulate(x.begin(), x.end(), 0U, std::bit_xor()));
}

TEST_P(RealKernels, FirFilterWithWeightsInAModuleVariable) {
  const auto module = build(R"(
    #include <array>
    [[kjit::global]] float weights[4] = {1, 2, 3, 4};
    [[kjit::kernel]] void k(View<const float> x, View<float> y) {
      std::array<float, 4> terms;
      for (int j = 0; j < 4; ++j) terms[j] = weights[j] * x[kjit::tid() + j];
      for (float term : terms) y[kjit::tid()] += term;
    })");
  const Floats x = noise(103);
  const auto check = [&](const Floats& weights) {
    const auto y = zeros<float>(100);
    module.kernel("k").launch(100, from_vector(x), y);
    expect_each(
        y, [&](size_t i) { return sum_of(4, [&](size_t j) { return weights[j] * x[i + j]; }); });
  };
  check({1, 2, 3, 4});
  kjit::copy(module.global<float>("weights"), from_vector<float>({-1, 0, 5, 2}));
  check({-1, 0, 5, 2});
}

}  // namespace
}  // namespace testing_kjit
