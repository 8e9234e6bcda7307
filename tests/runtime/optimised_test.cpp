// Kernels that the passes change, beside the same with the passes off. The inputs are small whole
// numbers, so that sums are exact in any order.

#include <kjit/kernel/vector.hpp>
#include <random>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(Optimised);

struct BothWays {
  explicit BothWays(const std::string& source)
      : fast(kjit::Module::from_dialect(source, {.widen = kjit::Widen::everywhere})),
        plain(kjit::Module::from_dialect(source, {.widen = kjit::Widen::never})) {}

  /// `launch` gets a kernel, and a copy of `start` to take its arguments from.
  template <class T>
  testing::AssertionResult agree(const kjit::Array<T>& start, const auto& launch) const {
    const auto result = [&](const kjit::Module& module) {
      const kjit::Array<T> all = start.clone();
      launch(module.kernel("k"), all);
      return all.template reinterpret<std::uint8_t>().to_vector();
    };
    const std::vector<std::uint8_t> expected = result(plain);
    has_changed |= expected != start.template reinterpret<std::uint8_t>().to_vector();
    const std::vector<std::uint8_t> got = result(fast);
    if (got == expected) return testing::AssertionSuccess();
    const auto at = std::ranges::mismatch(got, expected).in1 - got.begin();
    return testing::AssertionFailure() << start.dtype().name() << " differs at byte " << at;
  }

  kjit::Module fast;
  kjit::Module plain;
  mutable bool has_changed = false;
};

template <class T>
kjit::Array<T> small_numbers(std::size_t size, std::mt19937& random) {
  std::vector<T> values(size);
  for (T& value : values) value = static_cast<T>(static_cast<float>(random() % 16));
  return kjit::from_vector(values);
}

std::int64_t below(std::int64_t end, std::mt19937& random) {
  return std::uniform_int_distribution<std::int64_t>(0, end - 1)(random);
}

kjit::Slice part_at(std::int64_t first, std::int64_t size) { return {first, first + size}; }

struct AtomicCase {
  const char* body;
  bool is_gathered = true;
  int block = 0;
};

// `y` has at least 16 elements. Its last is not touched by any atomic.
const std::vector<AtomicCase> atomic_cases = {
    {"atomic_add(y[0], x[i]);"},
    {"atomic_sub(y[k], x[i]); if (x[i] > 7) atomic_add(y[k + 1], 2);"},
    {"atomic_min(y[0], 3 - x[i]); atomic_max(y[1], x[i] + i % 9); atomic_add(y[2], 1);"},
    {"if (k > y.size()) atomic_add(y[k << 30], x[i]); else atomic_add(y[3], T(i % 77));"},
    {"atomic_add(y[int(x[i]) % 15], 1);"},
    {"atomic_max(y[i % 15], x[i] + i % 31); "},
    {"atomic_add(y[i / 50 % 15], x[i]); atomic_add(y[0], 1);"},
    {"atomic_add(y[i * 7 % (y.size() - 1)], x[i]);"},
    {"for (int d = 0; d < k; ++d) { if (x[i] == d) return; atomic_add(y[d], x[i]); }"},
    {"if (i > 0 && i + 1 < x.size()) atomic_add(y[5], x[i - 1] - x[i + 1]);"},
    {"const T all = block_sum(x[i]); if (local_id() == 0) atomic_add(y[0], all);", true, 64},
    {"[[kjit::shared]] T held[40]; held[local_id()] = x[i]; barrier(); "
     "atomic_add(y[int(held[39 - local_id()]) % 15], 1); atomic_add(y[1], held[0]);",
     true, 40},
    {"const T most = group<8>().max(x[i]); if (most > 14) return; atomic_add(y[2], "
     "group<8>().sum(x[i]));",
     true, 32},
    // The order matters in these, or may.
    {"if (i == 0) { atomic_add(y[0], 5); y[1] = y[0]; }", false},
    {"if (i == 0) { atomic_add(y[0], 5); atomic_add(y[1], atomic_add(y[0], 1)); }", false},
    {"if (i == 0) { atomic_add(y[k], 50); atomic_min(y[3], 20); }", false},
    {"atomic_add(y[0], x[i]); __atomic_thread_fence(__ATOMIC_RELEASE);", false},
    {"assert(x[i] < 99); atomic_add(y[0], x[i]);", false},
    {"if (x[i] > 99) return; barrier(); atomic_add(y[0], x[i]);", false, 32},
};

std::string atomic_source(const AtomicCase& each) {
  return "using namespace kjit;\ntemplate <class T> [[kjit::kernel" +
         (each.block != 0 ? ", kjit::block(" + std::to_string(each.block) + ")" : "") +
         "]] void k(long k, View<const T> x, View<T> y) { const auto i = tid();\n" + each.body +
         "}";
}

TEST(Gathering, IsOnlyForAtomicsWhoseOrderCannotShow) {
  for (const AtomicCase& each : atomic_cases) {
    const std::string text = kjit::Module::from_dialect(atomic_source(each)).emit("k<float>");
    EXPECT_EQ(text.find("The reducing variant") != std::string::npos, each.is_gathered)
        << each.body;
  }
  EXPECT_THAT(kjit::Module::from_dialect("[[kjit::kernel]] void k(float* x, kjit::View<float> y) { "
                                         "kjit::atomic_add(y[0], 1); *x = 2; }")
                  .emit(),
              Not(HasSubstr("reducing")));
}

TEST(Gathering, LeavesSumsOfFloatsAloneUnderStrictMath) {
  const auto module =
      kjit::Module::from_dialect(atomic_source(atomic_cases[0]), {.strict_math = true});
  EXPECT_THAT(module.emit("k<float>"), Not(HasSubstr("reducing")));
  EXPECT_THAT(module.emit("k<int>"), HasSubstr("reducing"));
}

template <class T>
void compare_atomics(const AtomicCase& each, std::mt19937& random) {
  const BothWays kernels(atomic_source(each));
  const kjit::Array<T> start = small_numbers<T>(140'000, random);
  for (const std::int64_t about : {1, 40, 3'000, 66'000, 70'000}) {
    const std::int64_t step = std::max(each.block, 1);
    const std::int64_t count = (about + below(about / 20 + 1, random) + step - 1) / step * step;
    const kjit::Slice x = part_at(about == 66'000 ? 0 : below(4, random), count);
    const kjit::Slice y =
        part_at(80'000 + below(4, random), about == 70'000 ? 50'000 : 16 + below(50, random));
    ASSERT_TRUE(kernels.agree(start,
                              [&](const kjit::Kernel& kernel, const kjit::Array<T>& all) {
                                kernel.launch(count, 3, all.slice(x), all.slice(y));
                              }))
        << count << ": " << each.body;
  }
  EXPECT_TRUE(kernels.has_changed) << each.body;
}

TEST_P(Optimised, GatheredAtomicsAgreeWithPlainOnes) {
  std::mt19937 random(5);
  for (const auto& each : atomic_cases) {
    compare_atomics<float>(each, random);
    if (!each.is_gathered) continue;
    random() % 2 == 0 ? compare_atomics<long>(each, random) : compare_atomics<int>(each, random);
    if (!here().is_cpu()) compare_atomics<double>(each, random);
  }
}

TEST_P(Optimised, AThreadSeesItsOwnAtomicThroughAnAliasedArgument) {
  const auto module = dialect(R"(
    [[kjit::global]] int seen[2];
    [[kjit::kernel]] void k(kjit::View<int> sum, kjit::View<int> alias) {
      if (kjit::tid() == 0) { kjit::atomic_add(sum[0], 5); alias[1] = alias[0]; }
    }
    [[kjit::kernel]] void named(kjit::View<int> sum) {
      if (kjit::tid() == 0) { kjit::atomic_add(sum[0], 7); seen[1] = seen[0]; }
    })");
  const auto y = kjit::zeros<int>(2);
  module.kernel("k").launch(100'000, y, y.clone());
  module.kernel("k").launch(100'000, y.slice({0, 1}), y);
  EXPECT_THAT(y.to_vector(), ElementsAre(10, 10));
  module.kernel("named").launch(100'000, module.global<int>("seen"));
  EXPECT_THAT(module.global<int>("seen").to_vector(), ElementsAre(7, 7));
}

TEST_P(Optimised, GatheredBoundsKeepTheRulesForNanAndZero) {
  const kjit::Kernel kernel = dialect(R"(
    [[kjit::kernel]] void k(kjit::View<const double> x, kjit::View<double> y) {
      const double value = x[kjit::tid() % x.size()];
      kjit::atomic_min(y[0], value);
      kjit::atomic_max(y[1], value);
      kjit::atomic_max(y[2], value);
      kjit::atomic_add(y[3], -0.0);
    })")
                                  .kernel("k");
  const auto y = kjit::from_vector<double>({1, -9, NAN, -0.0});
  kernel.launch(5000, kjit::from_vector<double>({NAN, -NAN}), y);
  EXPECT_THAT(y.to_vector(), ElementsAre(1, -9, testing::IsNan(), 0));
  kernel.launch(5000, kjit::from_vector<double>({-3, NAN, -HUGE_VAL, -2, -NAN}), y);
  EXPECT_THAT(y.to_vector(), ElementsAre(-INFINITY, -2, testing::IsNan(), 0));
  EXPECT_TRUE(std::signbit(y.to_vector()[3]));
}

TEST_P(Optimised, TablesOfStructsAndSeveralTargetsAgreeWithPlainAtomics) {
  const BothWays kernels(R"(
    using namespace kjit;
    struct Cell { float sum; int count; unsigned bits; int untouched; };
    [[kjit::kernel]] void k(View<const int, 2> x, View<int> rows, View<Cell> cells, View<vec3i> box) {
      const auto [r, c] = tid<2>();
      const int value = x.row(r)[c];
      atomic_add(rows[r], value);
      atomic_add(cells[value].sum, c % 3);
      atomic_max(cells[value].count, r * c);
      atomic_xor(cells[value].bits, r + c);
      atomic_min(box[0], vec3i(value, -r, -c));
      atomic_max(box[1], vec3i(value, r, c));
    })");
  std::mt19937 random(6);
  const auto start = small_numbers<int>(120'000, random);
  for (const auto& [rows, columns] : {std::pair(3, 5), {301, 333}, {2, 40'000}, {30'000, 3}}) {
    ASSERT_TRUE(kernels.agree(
        start,
        [&, r = rows, c = columns](const auto& kernel, const auto& all) {
          // Zeros are floats too.
          all.slice(part_at(0, 64)).zero();
          kernel.launch({r, c}, start.slice(part_at(0, std::int64_t{r} * c)).reshape({r, c}),
                        all.slice(part_at(101, r)),
                        all.slice(part_at(0, 64)).reinterpret(kjit::DType::opaque(16, 4)),
                        all.slice(part_at(70, 6)).reinterpret(kjit::DType::opaque(12, 4)));
        }))
        << rows << 'x' << columns;
  }
}

TEST_P(Optimised, LongVectorsAndCellsOfATableAreGathered) {
  const BothWays kernels(R"(
    using namespace kjit;
    [[kjit::kernel]] void k(View<const int> x, View<Vec<int, 8>> sum, View<int, 2> box) {
      atomic_add(sum[0], Vec<int, 8>(x[tid()]));
      atomic_min(box(0, 0), x[tid()] - 3);
      atomic_max(box(1, 0), x[tid()] + 3);
    })");
  EXPECT_THAT(kernels.fast.emit(), HasSubstr("The reducing variant"));
  std::mt19937 random(10);
  EXPECT_TRUE(
      kernels.agree(small_numbers<int>(70'020, random), [](const auto& kernel, const auto& all) {
        kernel.launch(70'001, all.slice(part_at(19, 70'001)),
                      all.slice(part_at(0, 8)).reinterpret(kjit::DType::opaque(32, 4)),
                      all.slice(part_at(8, 6)).reshape({2, 3}));
      }));
}

TEST_P(Optimised, GatheringNeedsNoRoomBesideTheMostSharedMemory) {
  const kjit::Kernel kernel = dialect(R"(
    [[kjit::kernel, kjit::block(1024)]] void k(kjit::View<int> sum) {
      [[kjit::shared]] int held[227 * 256];
      held[kjit::local_id()] = 1;
      kjit::barrier();
      kjit::atomic_add(sum[0], held[1023 - kjit::local_id()]);
    })")
                                  .kernel("k");
  const auto sum = kjit::zeros<int>(1);
  kernel.launch(2048, sum);
  EXPECT_THAT(sum.to_vector(), ElementsAre(2048));
}

TEST_P(Optimised, ManyBlocksTakeTurnsWithSharedMemory) {
  const kjit::Kernel kernel = dialect(R"(
    [[kjit::kernel, kjit::block(256)]] void k(kjit::View<long> sum) {
      const long part = kjit::block_sum(kjit::tid());
      if (kjit::local_id() == 0) kjit::atomic_add(sum[0], part);
    })")
                                  .kernel("k");
  const auto sum = kjit::zeros<long>(1);
  const long count = stands_in() ? 1 << 14 : 1 << 23;
  kernel.launch(count, sum);
  EXPECT_THAT(sum.to_vector(), ElementsAre(count * (count - 1) / 2));
}

struct StencilCase {
  const char* body;
  bool slides = true;
};

// The launch is 4 smaller than the arrays in both dimensions, unless the kernel has `n`, the
// number of columns.
const std::vector<StencilCase> stencil_cases = {
    {"y(r + 1, c + 1) = x(r, c + 1) + x(r + 1, c) + x(r + 1, c + 2) + x(r + 2, c + 1) - x(r + 1, c "
     "+ 1);"},
    {"if (r == 0 || c == 0 || r + 1 == x.shape(0) || c + 1 == n) return;"
     "y(r, c) += x(r - 1, c) + x(r, c - 1) + x(r, c + 1) + x(r + 1, c);"},
    {"y(r, c) = x((r + 1) % x.shape(0), c) + x(std::max(r - 1, 0L), c) + x(r, (c + 1) % n);"},
    {"int i = r, j = c; T all = 0; for (int a = 0; a < 3; ++a) for (int b = 0; b < 5; ++b) all += "
     "x(i + a, j + b);"
     "y(i + 2, j + 3) = all;"},
    {"if (x(r, c + 3) > 7) y.row(r + 1)[c + 2] = x.row(r + 4)[c] + tid() % 5;"},
    {"y(r, c + 1) = x(r, c + 1); y(r, c + 1) += x(r, unsigned(c) + 2);"},
    {"unsigned j = c; if (j > 0) y(r, j - 1) = x(r, j) - x(r, j - 1);"},
    {"if ((r + c) % 2 == 0) y(r + 1, c + 1) = y(r, c + 1) + y(r + 1, c + 2);", false},
    {"y(r + 1, c / 2 * 2 + 1 - c % 2) = x(r, c + 1);", false},
};

template <class T>
void compare_stencils(const StencilCase& each, std::mt19937& random) {
  const BothWays kernels(
      "using namespace kjit;\ntemplate <class T> [[kjit::kernel]] void k(View<const T, 2> x, "
      "View<T, 2> y) {"
      "const auto [r, c] = tid<2>(); const auto n = x.shape(1);\n" +
      std::string(each.body) + "}");
  EXPECT_EQ(kernels.fast.emit("k<float>").find("widened") != std::string::npos, each.slides)
      << each.body;
  const kjit::Array<T> start = small_numbers<T>(200'000, random);
  const std::string_view body = each.body;
  const std::int64_t margin = body.find(" n)") != std::string_view::npos ? 0 : 4;
  for (int round = 0; round < 8; ++round) {
    const std::int64_t columns =
        std::array{512, 257, 9'001, 30}[static_cast<std::size_t>(round % 4)] +
        (round / 4 * below(9, random));
    const std::int64_t rows = (66'000 / (columns - margin)) + 1 + margin;
    if (rows * columns > 99'000) continue;
    const kjit::Slice x = part_at(round / 4 * below(16, random), rows * columns);
    const kjit::Slice y = part_at(100'000 + (round / 4 * below(16, random)), rows * columns);
    ASSERT_TRUE(kernels.agree(start,
                              [&](const kjit::Kernel& kernel, const kjit::Array<T>& all) {
                                kernel.launch({rows - margin, columns - margin},
                                              all.slice(x).reshape({rows, columns}),
                                              all.slice(y).reshape({rows, columns}));
                              }))
        << rows << 'x' << columns << ": " << each.body;
  }
  EXPECT_TRUE(kernels.has_changed) << each.body;
}

TEST_P(Optimised, StencilsAgreeAtAnyPitchAndAlignment) {
  std::mt19937 random(7);
  for (const auto& each : stencil_cases) {
    compare_stencils<float>(each, random);
    compare_stencils<unsigned char>(each, random);
    if (!here().is_cpu() || &each == stencil_cases.data()) {
      compare_stencils<double>(each, random);
      compare_stencils<kjit::half>(each, random);
    }
  }
}

TEST_P(Optimised, NeighboursInOneAndThreeDimensionsAgreeAlsoWhenArgumentsAlias) {
  const BothWays line(R"(
    [[kjit::kernel]] void k(int gap, kjit::View<const short> x, kjit::View<short> y, kjit::View<short> z) {
      const int i = kjit::tid();
      y[i + 1] = x[i + 1] * 2;
      z[i + gap] = x[i + 1] + 1;
    })");
  const BothWays cube(R"(
    [[kjit::kernel]] void k(kjit::View<const short, 3> x, kjit::View<short, 3> y) {
      const auto [i, j, k] = kjit::tid<3>();
      y(i + 1, j, k + 1) = x(i, j, k + 1) + x(i + 1, j + 1, k) + x(i + 1, j, k + 2);
    })");
  std::mt19937 random(8);
  const auto start = small_numbers<short>(240'000, random);
  for (int round = 0; round < 8; ++round) {
    const std::int64_t count = 66'000 + below(100, random);
    const kjit::Slice x = part_at(below(8, random), count + 9);
    const kjit::Slice y = round % 2 == 0 ? x : part_at(80'000 + below(8, random), count + 9);
    const kjit::Slice z = part_at(160'000 + below(8, random), count + 9);
    ASSERT_TRUE(line.agree(start, [&](const auto& kernel, const auto& all) {
      kernel.launch(count, round, all.slice(x), all.slice(y), all.slice(z));
    })) << round;
    const kjit::Shape shape{31, 37, 66 + round};
    const std::int64_t size = shape[0] * shape[1] * shape[2];
    ASSERT_TRUE(cube.agree(start, [&](const auto& kernel, const auto& all) {
      kernel.launch({30, 36, 64 + round}, all.slice(part_at(round, size)).reshape(shape),
                    all.slice(part_at(120'003, size)).reshape(shape));
    })) << round;
  }
}

TEST_P(Optimised, RowsThatWriteFieldsOfOneElementKeepEachOthers) {
  const kjit::Kernel kernel = kjit::Module::from_dialect(R"(
    [[kjit::kernel]] void k(kjit::View<const float, 2> x, kjit::View<kjit::vec2> y) {
      const auto [r, c] = kjit::tid<2>();
      const float value = x(r, c) + x(r, c + 1);
      if (r == 0) y[c].x = value;
      if (r == 1) y[c].y = value;
    })",
                                                         {.widen = kjit::Widen::everywhere})
                                  .kernel("k");
  const auto y = kjit::zeros<kjit::vec2>(40'000);
  kernel.launch({3, 40'000}, kjit::full<float>({3, 40'001}, 1), y);
  EXPECT_THAT(y.reinterpret<float>().to_vector(), testing::Each(2));
}

TEST_P(Optimised, AStencilWithAFlatIndexOfThirtyTwoBitsAgrees) {
  const BothWays kernels(R"(
    [[kjit::kernel]] void k(int n, kjit::View<const float> x, kjit::View<float> y) {
      const auto [r, c] = kjit::tid<2>();
      const int i = r * n + c;
      if (r > 0 && c > 0 && r < 300 && c < n - 1) y[i] = x[i - n] + x[i + n] + x[i - 1] + x[i + 1];
    })");
  EXPECT_THAT(kernels.fast.emit(), HasSubstr("widened"));
  std::mt19937 random(11);
  EXPECT_TRUE(
      kernels.agree(small_numbers<float>(160'000, random), [](const auto& kernel, const auto& all) {
        kernel.launch({301, 259}, 259, all.slice(part_at(1, 77'959)),
                      all.slice(part_at(80'003, 77'959)));
      }));
}

constexpr const char* vector_source = R"(
  [[kjit::kernel]] void k(kjit::View<const kjit::vec4> x, kjit::View<kjit::vec4> y, kjit::View<kjit::vec4> z) {
    const auto i = kjit::tid();
    y[i] += x[i * 7 % x.size()] * 2;
    kjit::atomic_add(z[i / 3 * 5 % z.size()], x[i]);
  })";

TEST(Vectors, MoveSixteenBytesAtOnce) {
  const Scratch folder;
  kjit::Module::from_dialect(vector_source).save(folder / "k.ptx", {kjit::Target("compute_90")});
  std::string ptx = read_file(folder / "k.ptx");
  ptx = ptx.substr(ptx.find("contiguous"));
  ptx = ptx.substr(0, ptx.find("reducing"));
  EXPECT_THAT(ptx, AllOf(HasSubstr("ld.global.v4"), HasSubstr("st.global.v4"),
                         HasSubstr("red.global.add.v4.f32"), Not(HasSubstr("ld.global.f32"))));
}

TEST_P(Optimised, VectorsAgreeAtAnyAlignment) {
  const BothWays kernels(vector_source);
  std::mt19937 random(9);
  const auto start = small_numbers<float>(15'000, random);
  for (int round = 0; round < 8; ++round) {
    ASSERT_TRUE(kernels.agree(start, [&](const auto& kernel, const auto& all) {
      const auto vectors = [&](int number, std::int64_t count) {
        return all.slice(part_at((5000 * number) + (round == number + 1 ? round : 0), 4 * count))
            .reinterpret(kjit::DType::opaque(16, 4));
      };
      kernel.launch(1001, vectors(0, 1001), vectors(1, 1001), vectors(2, round < 6 ? 999 : 7));
    })) << round;
  }
}

}  // namespace
}  // namespace testing_kjit
