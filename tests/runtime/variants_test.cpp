// No optimisation may change what a launch computes.

#include <random>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_BACK_END(Variants);

struct Case {
  const char* body;
  /// How many of x and y are widened.
  int widened;
  /// Whether x may be y without a race.
  bool may_alias = true;
};

// `i` is the thread's number, and is below both sizes unless the kernel tests it.
const std::vector<Case> cases = {
    {"y[i] += a * x[i];", 2},
    {"y[i] = x[i] > y[i] ? x[i] : y[i];", 2},
    {"y[i] = std::max(x[i], T(a)) + i % 7;", 2},
    {"if (x[i] > 50) y[i] = a;", 2},
    {"if (i % 5 == 0) return; y[i] = 1; y[i] += x[i];", 2},
    {"if (i >= x.size() || i >= y.size()) return; int n = i; if (n & 2) y[n] = x[n]; else y[n] -= "
     "1;",
     2},
    {"if (i < y.size()) y[i] = i < x.size() ? float(x[i]) : std::sin(a) + 2;", 2},
    {"y[i] = x[i] + x[i / 2];", 1, false},
    {"y[i] = (&x[i])[i > 0 ? -1 : 0];", 1, false},
    {"y[i] = first(x) + a;", 1, false},
    {"bump(y[i]); y[i] += x[i];", 2},
    {"auto j = i; j /= 2; y[i] = x[j];", 1, false},
    {"y[own()] = x[i];", 2},
    {"[&, i] { y[i] = a; }(); y[i] -= x[i] / 16;", 2},
    {"[&] { i /= 1; }(); y[i] -= x[i] / 16;", 2},
    {"const int pairs[2][2] = {{1, 2}, {3, 4}}; auto [p, q] = pairs[kjit::tid() % 2]; y[i] = p + "
     "q;",
     1},
    {"const int pairs[2][2] = {{1, 2}, {3, 4}}; auto [p, q] = pairs[x[i / 2] > 5]; y[i] = x[i] + "
     "p;",
     1, false},
    {"if constexpr (false) { auto [r, c] = kjit::tid<2>(); y[i] = r; } y[i] = x[i] + 1;", 2},
    {"for (int n = 0; n < 3; ++n) y[i] += x[i];", 2},
    {"for (int n = 0; n < a; ++n) y[i] += x[i];", 0},
    {"y[i] = x[i]; if (i == 0) y[x.size() - x.size() * (a > 0)] = 3;", 0},
};

std::string source_of(const Case& each) {
  return R"(
    template <class T> T first(kjit::View<const T> x) { return x[0]; }
    template <class T> void bump(T& value) { value += 1; }
    long own() { return kjit::tid(); }
    template <class T> [[kjit::kernel]] void k(float a, kjit::View<const T> x, kjit::View<T> y) {
      auto i = kjit::tid();
    )" + std::string(each.body) +
         "}";
}

/// As the comments on the emitted kernels say.
int widened_views(const std::string& text) {
  const std::string_view before = " lanes of ";
  const std::size_t at = text.find(before);
  if (at == std::string::npos) return 0;
  const std::string rest = text.substr(at + before.size());
  return std::stoi(rest) + widened_views(rest);
}

TEST(Widening, IsOnlyForViewsThatAThreadUsesAtItsOwnPosition) {
  for (const Case& each : cases) {
    const auto module = kjit::Module::from_dialect(source_of(each));
    for (const char* name : {"k<float>", "k<kjit::half>"})
      EXPECT_EQ(widened_views(module.emit(name)), each.widened) << name << each.body;
  }
}

TEST(Widening, IsLeftOutWhereLanesCouldBeToldFromThreads) {
  for (const std::string rest :
       {"kjit::View<volatile int> y) { y[kjit::tid()] = 1; }",
        "kjit::View<int> y, long at) { y[kjit::tid()] = *std::bit_cast<int*>(at); }",
        "kjit::View<int> y, long at) { y[kjit::tid()] = **reinterpret_cast<int**>(&at); }",
        "kjit::View<int> y, int* other) { y[kjit::tid()] = *other; }"}) {
    const auto module = dialect("#include <bit>\n[[kjit::kernel]] void k(" + rest);
    EXPECT_EQ(widened_views(module.emit()), 0) << rest;
  }
  EXPECT_EQ(
      widened_views(dialect("[[kjit::kernel]] void k(kjit::View<int> y) { if constexpr (false) "
                            "kjit::tid<2>(); y[kjit::tid()] = 1; }")
                        .emit()),
      1);
}

TEST(Widening, TheReportSaysWhyAKernelIsLeftAsItIs) {
  const auto module = kjit::Module::from_dialect(R"(
    using namespace kjit;
    [[kjit::kernel]] void gain(float gain, View<half> y) { y[tid()] = y[tid()] * gain; }
    [[kjit::kernel]] void masked(View<const char> alive, View<vec3> x) { if (alive[tid()]) x[tid()] *= 2.0f; }
    [[kjit::kernel]] void splat(View<const int> at, View<float> y) { atomic_add(y[at[tid()]], 1); })");
  EXPECT_THAT(module.compile(sm_90).notes,
              ElementsAre("masked is not widened: a thread's elements are larger than 8 bytes",
                          "splat is not widened: it has atomic or volatile accesses"));
  EXPECT_THAT(module.compile(kjit::Target("cpu")).notes, IsEmpty());
  EXPECT_EQ(widened_views(module.emit()), 1);
  EXPECT_EQ(widened_views(kjit::Module::from_dialect(axpy_source, {.widen = kjit::Widen::never})
                              .emit("axpy<float>")),
            0);
}

TEST(Widening, RunsOnTheCpuOnlyWhenAskedTo) {
  const kjit::DeviceScope scope(kjit::device("cpu"));
  const auto stores_at_once = [](kjit::Widen widen) {
    const FreshCache cache;
    const auto y = kjit::zeros<float>(1 << 16);
    const auto x = y.clone();
    kjit::Module::from_dialect(axpy_source, {.widen = widen})
        .kernel("axpy<float>")
        .launch(y.size(), 2, x, y);
    const kjit::Cache entries;
    return entries.show(entries.list({.target = "cpu"}).at(0).key).source.find("store <4 x i32>") !=
           std::string::npos;
  };
  EXPECT_TRUE(stores_at_once(kjit::Widen::everywhere));
  EXPECT_FALSE(stores_at_once(kjit::Widen::gpus));
}

TEST(Widening, MovesSixteenBytesAtOnceThroughRegisters) {
  const Scratch folder;
  for (const char* name : {"k<float>", "k<kjit::half>", "k<unsigned char>"}) {
    kjit::Module::from_dialect(source_of(cases[3]), {.name_expressions = {name}})
        .save(folder / "k.ptx", {kjit::Target("compute_90")});
    const std::string ptx = read_file(folder / "k.ptx");
    EXPECT_THAT(ptx.substr(ptx.find("contiguous")),
                AllOf(testing::ContainsRegex("ld.global.v4.[ubf]32"),
                      testing::ContainsRegex("st.global.v4.[ubf]32"), Not(HasSubstr(".local"))));
  }
}

std::vector<std::byte> bytes_of(const kjit::AnyArray& array) {
  std::vector<std::byte> bytes(array.size_bytes());
  array.read_bytes(bytes);
  return bytes;
}

template <class T>
kjit::Array<T> noise(std::size_t size, std::mt19937& random) {
  std::vector<T> values(size);
  for (T& value : values)
    value = static_cast<T>(std::uniform_real_distribution<float>(0, 10)(random) *
                           (random() % 2 == 0 ? 1.0F : 8.0F));
  return kjit::from_vector(values);
}

template <class T>
void compare_variants(const Case& each, std::mt19937& random) {
  const std::string source = source_of(each);
  const kjit::Kernel general =
      kjit::Module::from_dialect(source, {.specialize = false, .strict_math = true}).kernel("k");
  const kjit::Kernel fast =
      kjit::Module::from_dialect(source, {.strict_math = true, .widen = kjit::Widen::everywhere})
          .kernel("k");
  const kjit::Array<T> start = noise<T>(150'000, random);
  for (int round = 0; round < 24; ++round) {
    const auto slice = [&](std::int64_t base) {
      const std::int64_t first =
          base + static_cast<std::int64_t>(random() % 3 == 0 ? random() % 16 : 0);
      return std::pair(first, first + 70'000 + static_cast<std::int64_t>(random() % 100));
    };
    const auto y = slice(0);
    const auto x = each.may_alias && round % 4 == 0 ? y : slice(75'008);
    const bool is_guarded = std::string_view(each.body).find("y.size()") != std::string_view::npos;
    const std::int64_t extent =
        69'900 + static_cast<std::int64_t>(random() % (is_guarded ? 300 : 100));
    const auto result = [&](const kjit::Kernel& kernel, const auto& a) {
      const kjit::Array<T> all = start.clone();
      kernel.launch(extent, a, all.slice({x.first, x.second}), all.slice({y.first, y.second}));
      return bytes_of(all);
    };
    const std::vector<std::byte> expected = result(general, 1.3F);
    ASSERT_TRUE(x == y || expected != bytes_of(start)) << each.body;
    ASSERT_TRUE((round % 2 == 0 ? result(fast, 1.3F) : result(fast, kjit::specialize(1.3F))) ==
                expected)
        << start.dtype().name() << ", round " << round << ": " << each.body;
  }
}

TEST_P(Variants, AgreeWithTheGeneralOneBitForBit) {
  std::mt19937 random(11);
  for (const Case& each : cases) {
    compare_variants<float>(each, random);
    compare_variants<unsigned char>(each, random);
    if (!here().is_cpu()) compare_variants<kjit::half>(each, random);
  }
}

TEST_P(Variants, AgreeInTwoAndThreeDimensionsAndWithMixedTypes) {
  const char* source = R"(
    [[kjit::kernel]] void two(kjit::View<const unsigned char, 2> x, kjit::View<const float> bias, kjit::View<float, 2> y) {
      auto [r, c] = kjit::tid<2>();
      y(r, c) = x(r, c) * 0.3f + bias[c] + r;
    }
    [[kjit::kernel]] void three(kjit::View<short, 3> y) { const auto [i, j, k] = kjit::tid<3>(); y(i, j, k) = i * 7 + j * 3 + k; })";
  const auto general =
      kjit::Module::from_dialect(source, {.specialize = false, .strict_math = true});
  const auto fast = dialect(source, {.strict_math = true, .widen = kjit::Widen::everywhere});
  EXPECT_EQ(widened_views(fast.emit()), 3);
  std::mt19937 random(2);
  const auto x = noise<unsigned char>(std::size_t{301} * 333, random).reshape({301, 333});
  const auto bias = noise<float>(333, random);
  for (const auto& [rows, columns] : {std::pair(301, 333), {299, 333}, {301, 330}}) {
    const auto results = [&, rows = rows, columns = columns](const kjit::Module& module) {
      const auto y = kjit::zeros<float>(x.shape());
      const auto z = kjit::zeros<short>({301, 111, 3});
      module.kernel("two").launch({rows, columns}, x, bias, y);
      module.kernel("three").launch({rows, columns / 3, 3}, z);
      return std::pair(bytes_of(y), bytes_of(z));
    };
    EXPECT_TRUE(results(fast) == results(general)) << rows << 'x' << columns;
  }
}

TEST_P(Variants, StrictMathKeepsAMultiplyAndAnAddApart) {
  const auto module = kjit::Module::from_dialect(
      "[[kjit::kernel]] void k(float a, float b, kjit::View<float> y) { y[0] = a * a - b; }",
      {.strict_math = true});
  const auto y = kjit::zeros<float>(1);
  module.kernel("k").launch(1, 1 + 0x1p-13F, 1 + 0x1p-12F, y);
  EXPECT_THAT(y.to_vector(), ElementsAre(0));  // Fused, it is 2^-26.
}

}  // namespace
}  // namespace testing_kjit
