#include <numeric>
#include <random>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(Groups);

constexpr const char* group_source = R"(
  template <int N, class T> [[kjit::kernel, kjit::block(N * 3)]]
  void all(kjit::View<const T> x, kjit::View<T, 2> out) {
    const auto group = kjit::group<N>();
    const auto i = kjit::tid();
    const auto own = out.row(i);
    own[0] = group.sum(x[i]);
    own[1] = group.min(x[i]);
    own[2] = group.max(x[i]);
    own[3] = group.scan(x[i]);
    own[4] = group.exclusive_scan(x[i]);
    own[5] = group.shuffle(x[i], group.lane() * 3 - 1);
    own[6] = group.reduce(kjit::Vec<T, 3>(1, 2, x[i]), [](auto a, auto b) { return a + b; }).z;
    own[7] = group.ballot(x[i] > 0) % 1009 + 2000 * group.any(x[i] > 9) + 4000 * group.all(x[i] > -10);
  })";

template <class T>
void check_group(const kjit::Module& module, std::size_t size) {
  std::vector<T> x(size * 6);
  for (std::size_t i = 0; i < x.size(); ++i)
    x[i] = static_cast<T>(static_cast<int>(i * 37 % 23) - 11);
  const auto out = kjit::zeros<T>({x.size(), 8});
  module.kernel("all<" + std::to_string(size) + ">").launch(x.size(), kjit::from_vector(x), out);
  std::vector<T> expected;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const std::span group(&x[i / size * size], size);
    const T sum = std::accumulate(group.begin(), group.end(), T());
    const T before = std::accumulate(group.data(), &x[i], T());
    unsigned votes = 0;
    for (std::size_t lane = 0; lane < size; ++lane) votes |= group[lane] > 0 ? 1U << lane : 0;
    const unsigned tests =
        (std::ranges::max(group) > 9 ? 2000U : 0U) + (std::ranges::min(group) > -10 ? 4000U : 0U);
    expected.insert(
        expected.end(),
        {sum, std::ranges::min(group), std::ranges::max(group), static_cast<T>(before + x[i]),
         before, group[((i * 3) - 1) % size], sum, static_cast<T>((votes % 1009) + tests)});
  }
  EXPECT_EQ(out.to_vector(), expected) << size;
}

TEST_P(Groups, OperationsWorkAtAnySizeAndType) {
  const auto module = kjit::Module::from_dialect(group_source);
  check_group<int>(module, 1);
  check_group<short>(module, 2);
  check_group<double>(module, 8);
  check_group<float>(module, 32);
}

using GroupsOnGpu = GpuTest;
TEST_F(GroupsOnGpu, RoundAsOnTheCpu) {
  std::mt19937 random(3);
  std::vector<float> x(960);
  for (float& value : x) value = std::normal_distribution<float>()(random);
  const kjit::Kernel all = kjit::Module::from_dialect(group_source).kernel("all<16>");
  const auto on = [&](kjit::Device device) {
    const auto out = kjit::zeros<float>({x.size(), 8}, device);
    all.launch(x.size(), kjit::from_vector(x, device), out);
    return out.to_vector();
  };
  EXPECT_EQ(on(here()), on(cpu()));
}

constexpr const char* wandering_source = R"(
  [[kjit::kernel, kjit::block(64)]] void k(kjit::View<int> out) {
    const auto group = kjit::group<4>();
    const int number = kjit::tid() / 4;
    int value = group.lane();
    for (int round = 0; round < number % 5; ++round) value = group.sum(value) + group.lane();
    if (number % 2 == 0) value = group.shuffle(value, 3); else value += kjit::group<2>().max(value);
    value += kjit::block_sum(1);
    if (number % 3 == 0) return;
    out[kjit::tid()] = group.scan(value);
  })";

std::vector<int> after_wandering() {
  std::vector<int> all;
  for (int number = 0; number < 32; ++number) {
    std::array values = {0, 1, 2, 3};
    for (int round = 0; round < number % 5; ++round)
      std::iota(values.begin(), values.end(), std::reduce(values.begin(), values.end()));
    int sum = 0;
    for (std::size_t lane = 0; lane < 4; ++lane) {
      sum += 64 + (number % 2 == 0 ? values[3] : values[lane] + values[lane | 1]);
      all.push_back(number % 3 == 0 ? 0 : sum);
    }
  }
  return all;
}

TEST_P(Groups, EachGoesItsOwnWay) {
  for (const kjit::CompileOptions& options :
       {kjit::CompileOptions(),
        {.checks = {.bounds = true, .races = true, .nan = true}},
        {.debug = true}}) {
    const auto out = kjit::zeros<int>(128);
    dialect(wandering_source, options).kernel("k").launch(128, out);
    EXPECT_EQ(out.to_vector(), after_wandering());
  }
}

TEST(GroupsOnCpu, AnOperationThatOnlySomeThreadsReachIsAnError) {
  const kjit::DeviceScope scope(kjit::device("cpu"));
  dialect(R"([[kjit::kernel, kjit::block(16)]] void k(kjit::View<int> y) {
    if (kjit::tid() != 25) y[0] = kjit::group<8>().sum(1);
    kjit::barrier();
  })")
      .kernel("k")
      .launch(32, kjit::zeros<int>(1));
  EXPECT_REFUSED(DeviceError, "only 7 of the 8 threads of a group in block 1", kjit::synchronize());
}

TEST(Group, MustFitTheBlock) {
  const auto compile = [](const std::string& attribute, const std::string& size) {
    dialect("[[kjit::kernel" + attribute + "]] void k(kjit::View<int> y) { y[0] = kjit::group<" +
            size + ">().sum(1); }");
  };
  EXPECT_REFUSED(CompileError, "needs a block of threads", compile("", "8"));
  EXPECT_REFUSED(CompileError, "20 threads, which do not divide into groups of 8",
                 compile(", kjit::block(20)", "8"));
  EXPECT_REFUSED(CompileError, "1, 2, 4, 8, 16 or 32", compile(", kjit::block(24)", "6"));
}

TEST_P(Groups, SharedMemoryGoesUpToTheDevicesLimit) {
  const auto module = dialect(R"(
    template <int N> [[kjit::kernel, kjit::block(128)]] void k(kjit::View<long> out) {
      [[kjit::shared]] char first[3];
      [[kjit::shared]] long many[N];
      for (int i = kjit::local_id(); i < N; i += 128) many[i] = i + kjit::block_id();
      if (kjit::local_id() < 3) first[kjit::local_id()] = 1;
      kjit::barrier();
      long sum = 0;
      for (int i = kjit::local_id(); i < N; i += 128) sum += many[N - 1 - i] * first[i % 3];
      kjit::atomic_add(out[kjit::block_id()], sum);
    })");
  for (const long size : {8000, 29'000}) {
    const kjit::Kernel kernel = module.kernel("k<" + std::to_string(size) + ">");
    const auto out = kjit::zeros<long>(2);
    if (here().is_cuda() && module.kernel("k<1>").attributes().dynamic_shared_capacity < 8 * size) {
      EXPECT_REFUSED(ArgumentError, "shared memory is beyond the limit", kernel.launch(256, out));
      continue;
    }
    kernel.launch(256, out);
    EXPECT_THAT(out.to_vector(), ElementsAre(size * (size - 1) / 2, size * (size + 1) / 2));
  }
}

TEST_P(Groups, ARowOfAViewIsAViewInAnyLayout) {
  const char* source = R"(
    template <class T> T total(kjit::View<const T> x) { T sum = 0; for (int i = 0; i < x.size(); ++i) sum += x[i]; return sum; }
    [[kjit::kernel]] void k(int more, kjit::View<const int, 3> x, kjit::View<int, 2> y) {
      const auto [i, j] = kjit::tid<2>();
      const kjit::View<const int, 2> plane = x.row(i);
      y.row(i)[j] = total(plane.row(j)) + plane(j, more);
    })";
  const kjit::Kernel kernel = dialect(source).kernel("k");
  const auto all = kjit::arange<int>(60).reshape({3, 4, 5});
  for (const kjit::Array<int>& x :
       {all, all.transpose(), all.slice({}, {3, 0, -1}, {0, 5, 2}),
        all.indexed({kjit::from_vector<int>({2, 0}), {}, kjit::from_vector<int>({4, 4, 1})})}) {
    const auto y = kjit::zeros<int>({x.shape(1), x.shape(0)}).transpose();
    kernel.launch(y.shape(), 1, x, y);
    const std::vector<int> values = x.to_vector();
    std::vector<int> expected;
    for (auto row = values.begin(); row != values.end(); row += x.shape(2))
      expected.push_back(std::reduce(row, row + x.shape(2), row[1]));
    EXPECT_EQ(y.to_vector(), expected);
  }
  const kjit::Kernel checked = dialect(source, {.check_bounds = true}).kernel("k");
  checked.launch({1, 1}, 5, all, kjit::zeros<int>({4, 4}));
  EXPECT_REFUSED(BoundsError, "[0, 5] is out of range for x, of shape [4, 5]", kjit::synchronize());
  checked.launch({4, 1}, 0, all, kjit::zeros<int>({4, 4}));
  EXPECT_REFUSED(BoundsError, "[3] is out of range for x, of shape [3]", kjit::synchronize());
}

}  // namespace
}  // namespace testing_kjit
