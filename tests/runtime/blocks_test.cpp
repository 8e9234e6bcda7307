#include <numeric>
#include <random>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(Blocks);

TEST_P(Blocks, PositionsAgreeAtEachRank) {
  const auto module = dialect(R"(
    [[kjit::kernel, kjit::block(2, 3, 4)]] void three(kjit::View<long, 2> out) {
      auto [i, j, k] = kjit::tid<3>();
      auto [a, b, c] = kjit::block_id<3>();
      auto [x, y, z] = kjit::local_id<3>();
      const bool fits = i == a * 2 + x && j == b * 3 + y && k == c * 4 + z && kjit::block_count() == 12 &&
                        kjit::block_size() == 24 && kjit::tid() == (i * 9 + j) * 8 + k;
      out(kjit::tid(), 0) = fits ? kjit::block_id() : -1;
      out(kjit::tid(), 1) = kjit::local_id();
    })");
  const auto out = kjit::zeros<long>({4 * 9 * 8, 2});
  module.kernel("three").launch({4, 9, 8}, out);
  std::vector<long> expected;
  for (long id = 0; id < out.shape(0); ++id) {
    const long i = id / 72, j = id / 8 % 9, k = id % 8;
    expected.insert(expected.end(), {(((i / 2 * 3) + (j / 3)) * 2) + (k / 4),
                                     (((i % 2 * 3) + (j % 3)) * 4) + (k % 4)});
  }
  EXPECT_EQ(out.to_vector(), expected);
}

TEST_P(Blocks, MoreRowsThanAGridHasEachRunOnce) {
  const auto module = dialect(R"(
    [[kjit::kernel, kjit::block(1, 2)]] void blocked(kjit::View<int, 2> y) { auto [r, c] = kjit::tid<2>(); y(r, c) += r; }
    [[kjit::kernel]] void plain(kjit::View<int, 2> y) { auto [r, c] = kjit::tid<2>(); kjit::atomic_add(y(r, c), r); })");
  for (const auto& [name, rows, columns] :
       {std::tuple("blocked", 70'001, 2), {"plain", 270'001, 33}}) {
    const auto y = kjit::zeros<int>({rows, columns});
    module.kernel(name).launch({rows, columns}, y);
    EXPECT_EQ(y.select(1, columns - 1).to_vector(), kjit::arange<int>(rows).to_vector());
  }
}

TEST_P(Blocks, AnExtentThatDoesNotFitIsRefused) {
  const kjit::Kernel k = dialect("[[kjit::kernel, kjit::block(4, 8)]] void k() {}").kernel("k");
  EXPECT_REFUSED(ArgumentError, "blocks of [4, 8], and so needs an extent", k.launch({4, 12}));
  EXPECT_REFUSED(ArgumentError, "got [32]", k.launch(32));
  k.launch({0, 8});
}

constexpr const char* collectives = R"(
  template <int Size, class T> [[kjit::kernel, kjit::block(Size)]]
  void all(kjit::View<const T> x, kjit::View<T, 2> out) {
    const auto i = kjit::tid();
    out(0, i) = kjit::block_sum(x[i]);
    out(1, i) = kjit::block_min(x[i]);
    out(2, i) = kjit::block_max(x[i]);
    out(3, i) = kjit::block_scan(x[i]);
    out(4, i) = kjit::block_exclusive_scan(x[i]);
  })";

template <class T>
void check_collectives(const kjit::Module& module, std::size_t size) {
  std::vector<T> x(size * 3);
  for (std::size_t i = 0; i < x.size(); ++i)
    x[i] = static_cast<T>(static_cast<int>(i * 37 % 23) - 11);
  const auto out = kjit::zeros<T>({5, x.size()});
  module.kernel("all<" + std::to_string(size) + ">").launch(x.size(), kjit::from_vector(x), out);
  std::vector<T> expected(5 * x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    const std::span block(&x[i / size * size], size);
    const T before = std::accumulate(block.data(), &x[i], T());
    std::size_t row = 0;
    for (const T value : {std::accumulate(block.begin(), block.end(), T()), std::ranges::min(block),
                          std::ranges::max(block), static_cast<T>(before + x[i]), before})
      expected[(row++ * x.size()) + i] = value;
  }
  EXPECT_EQ(out.to_vector(), expected) << size;
}

TEST_P(Blocks, CollectivesWorkAtAnySizeAndType) {
  const auto module = dialect(collectives, {.name_expressions = {"all<33, double>"}});
  check_collectives<int>(module, 1);
  check_collectives<short>(module, 20);
  check_collectives<double>(module, 33);
  check_collectives<float>(module, 1024);
}

using BlocksOnGpu = GpuTest;
TEST_F(BlocksOnGpu, CollectivesRoundAsOnTheCpu) {
  std::mt19937 random(3);
  std::vector<float> x(1000);
  for (float& value : x) value = std::normal_distribution<float>()(random);
  const kjit::Kernel all = kjit::Module::from_dialect(collectives).kernel("all<200>");
  const auto on = [&](kjit::Device device) {
    const auto out = kjit::zeros<float>({5, x.size()}, device);
    all.launch(x.size(), kjit::from_vector(x, device), out);
    return out.to_vector();
  };
  EXPECT_EQ(on(here()), on(cpu()));
}

TEST_P(Blocks, LocalsAndSharedObjectsSurviveBarriersInLoopsAndLambdas) {
  const auto module = dialect(R"(
    [[kjit::kernel, kjit::block(8)]] void k(kjit::View<float> out) {
      [[kjit::shared]] static std::complex<float> ring[8], unused;
      alignas(64) float seen[8];
      const int me = kjit::local_id();
      const auto pass_on = [=](float value) {
        ring[me] = {0, value};
        kjit::barrier();
        value = ring[(me + 1) % 8].imag();
        kjit::barrier();
        return value;
      };
      float value = kjit::tid();
      for (int i = 0; i < out.size() / 2; ++i) seen[i] = value = pass_on(value);
      out[kjit::tid()] = seen[me];
    })");
  const auto out = kjit::zeros<float>(16);
  module.kernel("k").launch(16, out);
  EXPECT_THAT(out.to_vector(), ElementsAre(1, 3, 5, 7, 1, 3, 5, 7, 9, 11, 13, 15, 9, 11, 13, 15));
}

TEST(BlocksOnCpu, ABarrierThatOnlySomeThreadsReachIsAnError) {
  const kjit::DeviceScope scope(kjit::device("cpu"));
  const auto module = dialect(R"(
    [[kjit::kernel, kjit::block(8)]] void early() { if (kjit::tid() > 12) return; kjit::barrier(); }
    [[kjit::kernel, kjit::block(8)]] void split() { if (kjit::tid() < 2) kjit::barrier(); else kjit::barrier(); })");
  module.kernel("early").launch(16);
  EXPECT_REFUSED(DeviceError, "early: only 5 of the 8 threads of block 1 reached a barrier",
                 kjit::synchronize());
  module.kernel("split").launch(8);
  EXPECT_REFUSED(DeviceError, "only 2 of the 8", kjit::synchronize());
  kjit::synchronize();
}

template <class T>
void check_atomics(const kjit::Module& module) {
  const auto cells = kjit::from_vector<T>({T(0), T(100), T(50), T(50), T(7), T(0)});
  const auto olds = kjit::zeros<T>(64);
  module.kernel("k").launch(64, cells, olds);
  std::vector<double> got;
  for (const T value : cells.to_vector()) got.push_back(static_cast<double>(value));
  EXPECT_THAT(got, ElementsAre(128, 36, 1, 64, 9, 5)) << cells.dtype().name();
  got.clear();
  for (const T value : olds.to_vector()) got.push_back(static_cast<double>(value));
  std::ranges::sort(got);
  EXPECT_EQ(got, kjit::arange<double>(0, 128, 2).to_vector());
}

TEST_P(Blocks, AtomicsReturnTheOldValueForEveryType) {
  const auto module = dialect(
      R"(
    template <class T> [[kjit::kernel]] void k(kjit::View<T> cell, kjit::View<T> old) {
      const int i = kjit::tid();
      old[i] = kjit::atomic_add(cell[0], 2);
      kjit::atomic_sub(cell[1], 1);
      kjit::atomic_min(cell[2], i + 1);
      kjit::atomic_max(cell[3], i + 1);
      kjit::atomic_exchange(cell[4], 9);
      kjit::atomic_compare_exchange(cell[5], i == 3 ? 0 : 77, i + 2);
    }
    [[kjit::kernel]] void bits(kjit::View<long> cell, kjit::View<std::complex<double>> z) {
      kjit::atomic_and(cell[0], ~(1L << kjit::tid()));
      kjit::atomic_or(cell[1], 1L << kjit::tid());
      kjit::atomic_xor(cell[2], 3L << kjit::tid());
      kjit::atomic_min(cell[3], -kjit::tid());
      kjit::atomic_add(z[0], {1, 2});
    })",
      {.name_expressions = {"k<kjit::half>", "k<kjit::bfloat16>", "k<unsigned>", "k<double>"}});
  check_atomics<unsigned>(module);
  check_atomics<long>(module);
  check_atomics<short>(module);
  check_atomics<float>(module);
  check_atomics<double>(module);
  check_atomics<kjit::half>(module);
  check_atomics<kjit::bfloat16>(module);
  const auto cells = kjit::from_vector<long>({-1, 0, 0, 0});
  const auto z = kjit::zeros<std::complex<double>>(1);
  module.kernel("bits").launch(40, cells, z);
  EXPECT_THAT(cells.to_vector(), ElementsAre(-(1L << 40), (1L << 40) - 1, (1L << 40) + 1, -39));
  EXPECT_EQ(z.to_vector()[0], std::complex<double>(40, 80));
}

}  // namespace
}  // namespace testing_kjit
