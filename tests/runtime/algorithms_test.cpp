// The whole-array algorithms, beside the standard library's.

#include <cstring>
#include <numeric>
#include <random>

#include "support/numbers.hpp"
#include "tests/harness/gpu.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Algorithms);

template <class T>
constexpr bool is_short_real = sizeof(T) < 4 && !std::is_integral_v<T>;

/// What the standard library adds a T as. A signed sum must be able to wrap.
template <class T>
using Added = typename std::conditional_t<std::is_integral_v<T> && !std::is_same_v<T, bool>,
                                          std::make_unsigned<T>,
                                          std::conditional<is_short_real<T>, float, T>>::type;

template <class T>
std::vector<std::byte> raw_bytes(const std::vector<T>& values) {
  std::vector<std::byte> bytes;
  for (const T value : values) {
    const auto own = std::bit_cast<std::array<std::byte, sizeof(T)>>(value);
    bytes.insert(bytes.end(), own.begin(), own.end());
  }
  return bytes;
}

template <class T>
testing::AssertionResult holds(const kjit::AnyArray& array, const std::vector<T>& expected) {
  std::vector<std::byte> got(array.size_bytes());
  array.read_bytes(got);
  const std::vector<std::byte> wanted = raw_bytes(expected);
  if (got == wanted) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << array.dtype().name() << array.shape().to_string() << " differs at "
         << (std::ranges::mismatch(got, wanted).in1 - got.begin()) / std::int64_t{sizeof(T)};
}

/// At an offset, so that it is not always aligned.
template <class T>
kjit::Array<T> uploaded(const std::vector<T>& values, std::int64_t offset) {
  const auto size = std::ssize(values);
  const kjit::Array<T> part = kjit::zeros<T>(size + offset).slice({offset, offset + size});
  kjit::copy(part, kjit::from_bytes(part.dtype(), size, raw_bytes(values)));
  return part;
}

/// Any integer; or a small whole number, so that sums are exact.
template <class T>
std::vector<T> summands(std::size_t size, std::mt19937_64& random) {
  std::vector<T> values(size);
  const auto small = [&] { return static_cast<float>(random() % 7) - 3; };
  for (std::size_t i = 0; i < size; ++i) {
    if constexpr (std::is_same_v<T, bool>) {
      values[i] = random() % size == 0;
    } else if constexpr (std::is_integral_v<T>) {
      values[i] = static_cast<T>(random());
    } else if constexpr (kjit::Complex<T>) {
      values[i] = {small(), small()};
    } else {
      values[i] = T(small());
    }
  }
  return values;
}

template <class T>
void check_sums(std::size_t size, std::mt19937_64& random) {
  using Wide = Added<T>;
  const std::vector<T> x = summands<T>(size, random);
  const std::vector<T> y = summands<T>(size, random);
  const auto on_device = uploaded(x, size % 3 == 0 ? 1 : 0);
  std::vector<T> inclusive;
  std::vector<T> exclusive;
  Wide sum{};
  Wide products{};
  for (std::size_t i = 0; i < size; ++i) {
    exclusive.push_back(static_cast<T>(sum));
    sum = static_cast<Wide>(sum + static_cast<Wide>(x[i]));
    inclusive.push_back(static_cast<T>(sum));
    using Factor = std::conditional_t<std::is_integral_v<T>, std::uint64_t, Wide>;
    products =
        static_cast<Wide>(products + (static_cast<Factor>(x[i]) * static_cast<Factor>(y[i])));
  }
  ASSERT_TRUE(holds<T>(kjit::sum(on_device), {static_cast<T>(sum)})) << size;
  ASSERT_TRUE(holds<T>(kjit::dot(on_device, uploaded(y, 0)), {static_cast<T>(products)})) << size;
  const auto out = uploaded(y, size % 2 == 0 ? 1 : 0);
  kjit::inclusive_scan(out, on_device);
  ASSERT_TRUE(holds(out, inclusive));
  kjit::exclusive_scan(on_device, on_device);
  ASSERT_TRUE(holds(on_device, exclusive));
}

/// Any bits, with many repeats, and for a floating-point type many zeros and NaNs.
template <class T>
std::vector<T> any_keys(std::size_t size, std::mt19937_64& random) {
  std::vector<T> keys(size);
  for (std::size_t i = 0; i < size; ++i) {
    std::uint64_t bits = std::is_same_v<T, bool> ? random() % 2 : random();
    if (!std::is_same_v<T, bool> && random() % 8 == 0)
      bits = (random() % 2 << ((8 * sizeof(T)) - 1)) - (random() % 2);
    T key{};
    std::memcpy(static_cast<void*>(&key), &bits, sizeof key);
    keys[i] = i > 0 && random() % 4 == 0 ? T(keys[random() % i]) : key;
  }
  return keys;
}

template <class T>
void check_order(std::size_t size, std::mt19937_64& random) {
  const std::vector<T> keys = any_keys<T>(size, random);
  const auto is_nan = [](T key) { return std::isnan(static_cast<double>(key)); };
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  const auto positions = uploaded(order, 0);
  const auto key_at = [&](int i) -> T { return keys[static_cast<std::size_t>(i)]; };
  std::ranges::stable_sort(
      order, [&](T a, T b) { return a < b || (is_nan(b) && !is_nan(a)); }, key_at);
  std::vector<T> sorted(size);
  std::transform(order.begin(), order.end(), sorted.begin(), key_at);

  const auto on_device = uploaded(keys, size % 3 == 0 ? 1 : 0);
  if (const auto numbers = std::ranges::count_if(keys, std::not_fn(is_nan)); numbers > 0) {
    ASSERT_TRUE(T(kjit::minimum(on_device).to_vector()[0]) == T(sorted.front())) << size;
    ASSERT_TRUE(T(kjit::maximum(on_device).to_vector()[0]) ==
                T(sorted[static_cast<std::size_t>(numbers - 1)]))
        << size;
  }
  const auto alone = on_device.clone();
  kjit::sort(alone);
  ASSERT_TRUE(holds(alone, sorted));
  kjit::sort(on_device, positions);
  ASSERT_TRUE(holds(on_device, sorted));
  ASSERT_TRUE(holds(positions, order));
}

TEST_P(Algorithms, AgreeWithTheStandardLibraryForEveryNumberType) {
  std::mt19937_64 random(1);
  kjit::for_each_number_type([&]<class T>(kjit::NumberType<T>) {
    for (const std::size_t size : {0U, 1U, 30U, 999U, 8192U, 40'001U}) {
      check_sums<T>(size, random);
      if constexpr (!kjit::Complex<T>) check_order<T>(size, random);
    }
  });
}

TEST_P(Algorithms, AgreeOverManyTiles) {
  std::mt19937_64 random(2);
  check_sums<float>(300'007, random);
  check_order<float>(300'007, random);
  // More than 32 times 32 tiles.
  constexpr std::int64_t size = 9'000'001;
  const auto x = kjit::full<int>(size, 1);
  kjit::exclusive_scan(x, x);
  const auto expected = kjit::arange<int>(size);
  EXPECT_TRUE(std::ranges::equal(x.to_vector(), expected.to_vector()));
}

template <class Value>
void check_moves(std::size_t size, std::mt19937_64& random) {
  std::vector<Value> values(size);
  for (Value& value : values) {
    for (std::byte& part : std::as_writable_bytes(std::span(&value, 1)))
      part = static_cast<std::byte>(random());
  }
  std::vector<short> keys(size);
  for (short& key : keys) key = static_cast<short>(random() % 3 << 8);
  std::vector<Value> kept;
  std::vector<Value> sorted;
  for (std::size_t i = 0; i < size; ++i) {
    if (keys[i] != 0) kept.push_back(values[i]);
  }
  const auto count = std::ssize(kept);
  kept.insert(kept.end(), values.begin() + count, values.end());
  for (const int key : {0, 256, 512}) {
    for (std::size_t i = 0; i < size; ++i) {
      if (keys[i] == key) sorted.push_back(values[i]);
    }
  }
  const auto x = uploaded(values, 1);
  const auto out = x.clone();
  ASSERT_TRUE(holds<std::int64_t>(kjit::select(out, x, uploaded(keys, 0)), {count}));
  ASSERT_TRUE(holds(out, kept));
  kjit::sort(uploaded(keys, 0), x);
  ASSERT_TRUE(holds(x, sorted));
}

TEST_P(Algorithms, SelectAndSortMoveElementsOfAnyType) {
  std::mt19937_64 random(3);
  for (const std::size_t size : {0U, 1U, 77U, 150'001U}) {
    check_moves<char>(size, random);
    check_moves<float>(size, random);
    check_moves<std::int64_t>(size, random);
    check_moves<std::array<char, 3>>(size, random);
    check_moves<std::array<double, 2>>(size, random);
  }
}

TEST_P(Algorithms, TakeEveryLayoutInRowMajorOrder) {
  const auto fresh = [] {
    const auto all = kjit::from_vector<int>({5, 0, 3, 8, 1, 0, 9, 2, 7, 0, 4, 6});
    return std::vector<kjit::Array<int>>{
        all.clone().reshape({3, 4}),
        all.clone().reshape({3, 4}).transpose(),
        all.clone().slice({11, 0, -2}),
        all.clone().indexed({kjit::from_vector<long>({7, 1, 0, 9, 4})}),
        kjit::Array<int>(kjit::bucketed({all.clone(), all.clone().slice({2, 5})})),
        all.clone().select(0, 3)};
  };
  for (std::size_t layout = 0; layout < fresh().size(); ++layout) {
    const auto next = [&] { return fresh()[layout]; };
    const std::vector<int> x = next().to_vector();
    EXPECT_TRUE(holds<int>(kjit::dot(next(), next().clone()),
                           {std::inner_product(x.begin(), x.end(), x.begin(), 0)}));
    EXPECT_TRUE(holds<int>(kjit::maximum(next()), {std::ranges::max(x)}));
    std::vector<int> expected = x;
    std::inclusive_scan(x.begin(), x.end(), expected.begin());
    kjit::Array<int> out = next();
    kjit::inclusive_scan(out, out);
    EXPECT_TRUE(holds(out, expected)) << layout;
    expected = x;
    std::ranges::copy_if(x, expected.begin(), std::identity());
    out = next();
    kjit::select(out, out, out);
    EXPECT_TRUE(holds(out, expected)) << layout;
    expected = x;
    std::ranges::sort(expected);
    const kjit::Array<int> values = next();
    out = next();
    kjit::sort(out, values);
    EXPECT_TRUE(holds(out, expected)) << layout;
    EXPECT_TRUE(holds(values, expected)) << layout;
  }
  const auto all = kjit::full<int>(100'001, 1);
  kjit::inclusive_scan(all.slice({1, 100'001}), all.slice({0, 100'000}));
  EXPECT_TRUE(holds(all.slice({1, 100'001}), kjit::arange<int>(1, 100'001).to_vector()));
}

TEST_P(Algorithms, BoundsOfNothingAndOfNans) {
  EXPECT_THAT(kjit::minimum(kjit::empty<float>(0)).to_vector(), ElementsAre(INFINITY));
  EXPECT_THAT(kjit::maximum(kjit::empty<kjit::half>({3, 0})).to_vector(), ElementsAre(-INFINITY));
  EXPECT_THAT(kjit::maximum(kjit::empty<short>(0)).to_vector(), ElementsAre(-32768));
  EXPECT_THAT(kjit::minimum(kjit::full<double>(9999, -NAN)).to_vector(),
              ElementsAre(testing::IsNan()));
  EXPECT_THAT(kjit::maximum(kjit::full<float>(9999, NAN)).to_vector(),
              ElementsAre(testing::IsNan()));
}

TEST_P(Algorithms, SumsOfFloatsAreAccurateAndHaveTheSameBitsEveryTime) {
  std::mt19937 random(4);
  std::vector<float> x(3'000'000);
  for (float& value : x) value = std::uniform_real_distribution<float>()(random);
  const double exact = std::accumulate(x.begin(), x.end(), 0.0);
  const auto first = kjit::from_vector(x);
  const auto results = [&](std::int64_t offset) {
    const auto in =
        kjit::empty<float>(first.size() + offset).slice({offset, offset + first.size()});
    kjit::copy(in, first);
    const float sum = kjit::sum(in).to_vector()[0];
    kjit::inclusive_scan(in, in);
    return std::pair(sum, in.to_vector());
  };
  const auto expected = results(0);
  EXPECT_NEAR(expected.first, exact, 1e-6 * exact);
  EXPECT_NEAR(expected.second.back(), exact, 1e-6 * exact);
  for (unsigned round = 1; round < 4; ++round) {
    ::setenv("KJIT_CPU_THREADS", std::to_string(round).c_str(), 1);
    EXPECT_TRUE(results(round) == expected);
  }
  ::unsetenv("KJIT_CPU_THREADS");
}

TEST_P(Algorithms, CanBeCapturedAndReplayed) {
  const auto x = kjit::zeros<int>(50'000);
  const auto sums = kjit::empty_like(x);
  const auto kept = kjit::zeros<int>(100'000).slice({0, 100'000, 2});
  const auto values = kjit::zeros<short>(50'000);
  kjit::Array<int> most;
  kjit::Array<std::int64_t> count;
  const kjit::Graph graph = kjit::capture([&] {
    kjit::sort(x, values);
    kjit::exclusive_scan(sums, x);
    most = kjit::maximum(sums);
    count = kjit::select(kept, sums, x);
  });
  for (const int ones : {10, 30'000}) {
    x.zero();
    x.slice({0, ones}).fill(1);
    values.fill(0);
    values.slice({0, 1}).fill(7);
    graph.launch();
    EXPECT_THAT(most.to_vector(), ElementsAre(ones - 1));
    EXPECT_THAT(count.to_vector(), ElementsAre(ones));
    EXPECT_TRUE(holds(kept.slice({0, ones}), kjit::arange<int>(ones).to_vector()));
    EXPECT_EQ(values.to_vector()[static_cast<std::size_t>(50'000 - ones)], 7);
  }
}

SCENARIO(algorithms_with_no_compiler) {
  const auto x = kjit::from_vector<int>({3, 1, 2}, kjit::device(arguments.at(0)));
  kjit::sort(x);
  kjit::inclusive_scan(x, x);
  return kjit::sum(x).to_vector()[0];
}

TEST_P(Algorithms, NeedNoCompiler) {
  EXPECT_EQ(run(scenario("algorithms_with_no_compiler", {GetParam()}),
                {{"KJIT_WORKER_PATH", "/nonexistent"}, {"KJIT_TOOLKIT", "/nonexistent"}})
                .status,
            10);
}

TEST_P(Algorithms, RefuseWrongArgumentsAndWriteNothing) {
  const auto x = kjit::from_vector<float>({3, 1, 2});
  const auto pairs = kjit::zeros<std::array<int, 2>>(3);
  const auto complex = kjit::zeros<std::complex<float>>(3);
  const auto flags = kjit::full<int>(3, 1);
  EXPECT_REFUSED(ArgumentError, "sum needs an array of numbers", kjit::sum(pairs));
  EXPECT_REFUSED(ArgumentError, "empty handle", kjit::sum(kjit::AnyArray()));
  EXPECT_REFUSED(ArgumentError, "minimum needs numbers that have an order", kjit::minimum(complex));
  EXPECT_REFUSED(ArgumentError, "sort needs numbers that have an order", kjit::sort(complex, x));
  EXPECT_REFUSED(ArgumentError, "dot needs arrays of one shape and type", kjit::dot(x, flags));
  EXPECT_REFUSED(ArgumentError, "of shape [3] and Array<float> of shape [1, 3]",
                 kjit::exclusive_scan(x, x.reshape({1, 3})));
  EXPECT_REFUSED(ArgumentError, "needs a writable array", kjit::inclusive_scan(x.read_only(), x));
  EXPECT_REFUSED(ArgumentError, "needs a writable array", kjit::sort(x, flags.read_only()));
  EXPECT_REFUSED(ArgumentError, "keys and values of one shape", kjit::sort(x, flags.slice({0, 2})));
  EXPECT_REFUSED(ArgumentError, "do not overlap", kjit::sort(x, x));
  EXPECT_REFUSED(ArgumentError, "room for all", kjit::select(x.slice({0, 2}), x, flags));
  EXPECT_REFUSED(ArgumentError, "its source's type", kjit::select(x, flags, flags));
  EXPECT_REFUSED(ArgumentError, "bools or integers", kjit::select(x, x, x));
  EXPECT_REFUSED(ArgumentError, "flags of one shape", kjit::select(x, x, flags.slice({0, 2})));
  if (here().is_cuda()) {
    EXPECT_REFUSED(ArgumentError, "on one device", kjit::sort(x, flags.to(cpu())));
  }
  {
    const AllocatorScope scope;
    scope.counts->limit = 0;
    EXPECT_THROW(kjit::sort(x), kjit::OutOfMemoryError);
  }
  EXPECT_THAT(x.to_vector(), ElementsAre(3, 1, 2));
}

using AlgorithmsOnGpu = GpuTest;

TEST_F(AlgorithmsOnGpu, DoNotWait) {
  const auto x = kjit::full<int>(100'000, 1);
  const auto work = [&] {
    kjit::sort(x.slice({0, 100'000, 2}), kjit::zeros<char>(50'000));
    kjit::select(x, x, x);
    return kjit::sum(x);
  };
  work().synchronize();  // Loading a module waits.
  const kjit::Stream stream;
  const kjit::StreamScope scope(stream);
  kjit::Array<int> sum;
  {
    const Gate gate(stream);
    sum = work();
  }
  EXPECT_THAT(sum.to_vector(), ElementsAre(100'000));
}

TEST_P(Algorithms, TakeMoreThanFourBillionElements) {
  constexpr std::int64_t size = (std::int64_t{1} << 32) + 70'001;
  if (here().is_cpu() && std::getenv("KJIT_TEST_HUGE") == nullptr)
    GTEST_SKIP() << "it takes 9 GiB and a minute; set KJIT_TEST_HUGE";
  if (here().free_memory() < 3 * size) GTEST_SKIP() << "too little memory";
  const auto x = kjit::full<std::uint8_t>(size, 1);
  const auto end = x.slice({size - 3, size});
  end.fill(2);
  x.slice({size - 1, size}).zero();
  EXPECT_THAT(kjit::sum(x).to_vector(), ElementsAre((size + 1) % 256));
  EXPECT_THAT(kjit::minimum(x).to_vector(), ElementsAre(0));
  {
    const auto out = kjit::zeros<std::uint8_t>(size);
    EXPECT_THAT(kjit::select(out, x, x).to_vector(), ElementsAre(size - 1));
    EXPECT_THAT(out.slice({size - 4, size}).to_vector(), ElementsAre(1, 2, 2, 0));
  }
  kjit::exclusive_scan(x, x);
  EXPECT_THAT(end.to_vector(), ElementsAre((size - 3) % 256, (size - 1) % 256, (size + 1) % 256));
  // Each value comes 2^24 + 273 times, and the lowest hundred or so once more.
  kjit::sort(x);
  constexpr std::int64_t last_run = (1 << 24) + 273;
  EXPECT_THAT(x.slice({size - last_run - 1, size - last_run + 1}).to_vector(),
              ElementsAre(254, 255));
  EXPECT_THAT(x.slice({last_run, last_run + 2}).to_vector(), ElementsAre(0, 1));
}

}  // namespace
}  // namespace testing_kjit
