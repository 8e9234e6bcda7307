#include <kjit/kernel/matrix.hpp>
#include <numeric>
#include <random>

#include "tests/harness/gpu.hpp"
#include "tests/runtime/bulk_checks.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(Arrays);

template <class T>
void check_element(const T& value) {
  const auto bytes_of = [](const kjit::Array<T>& array) {
    return array.template reinterpret<unsigned char>().to_vector();
  };
  const auto one = std::bit_cast<std::array<unsigned char, sizeof(T)>>(value);
  std::vector<unsigned char> expected(5 * sizeof(T));
  for (const std::size_t i : {0U, 2U, 3U}) std::ranges::copy(one, &expected[i * sizeof(T)]);

  const kjit::Array<T> x = kjit::full<T>(5, value);
  x.slice({1, 5, 3}).zero();
  EXPECT_EQ(bytes_of(x), expected) << x.dtype().name();
  const kjit::Array<T> y = kjit::zeros_like(x);
  y.indexed({kjit::from_vector({3, 0, 2})}).fill(value);
  EXPECT_EQ(bytes_of(y.slice({.step = -1}).clone().slice({.step = -1}).clone()), expected)
      << x.dtype().name();
}

TEST_P(Arrays, HoldEveryElementType) {
  check_element(true);
  check_element<std::int8_t>(-3);
  check_element<std::uint16_t>(0x1234);
  check_element<std::int32_t>(-77);
  check_element<std::uint64_t>(0x0102030405060708);
  check_element<std::int64_t>(-1);
  check_element<kjit::half>(1.5F);
  check_element<kjit::bfloat16>(-2.25F);
  check_element(0.1F);
  check_element(0.1);
  check_element(std::complex(1.0F, 1.0F));
  check_element(std::complex(1.0, -2.0));
  check_element(std::array<char, 3>{1, 2, 3});
  std::array<short, 333> large{};
  std::iota(large.begin(), large.end(), 1);
  check_element(large);
  EXPECT_THAT(kjit::from_vector(std::vector{true, false}).to_vector(), ElementsAre(true, false));
}

TEST_P(Arrays, FillAnyStretchWithAnyPattern) { check_contiguous_fills(); }

TEST_P(Arrays, ArangeCounts) {
  EXPECT_THAT(kjit::arange<short>(3).to_vector(), ElementsAre(0, 1, 2));
  EXPECT_THAT(kjit::arange<int>(5, -2, -3).to_vector(), ElementsAre(5, 2, -1));
  EXPECT_THAT(kjit::arange<kjit::half>(0, 1, 0.375).to_vector(), ElementsAre(0.0F, 0.375F, 0.75F));
  EXPECT_THAT(kjit::arange<double>(2, 1).to_vector(), IsEmpty());
  EXPECT_THAT(kjit::arange_like(kjit::empty<float>({2, 2})).to_vector(), ElementsAre(0, 1, 2, 3));
  EXPECT_REFUSED(ArgumentError, "step", kjit::arange<int>(0, 5, 0));
  EXPECT_REFUSED(ArgumentError, "reach 256, which unsigned char cannot hold",
                 kjit::arange<std::uint8_t>(257));
}

TEST_P(Arrays, LikeFormsKeepDeviceAndPinnedness) {
  const kjit::Array<int> pinned = kjit::empty<int>({2, 3}, kjit::pinned);
  const kjit::Array<int> local = kjit::empty<int>({2, 3});
  const kjit::DeviceScope elsewhere(cpu());
  for (const kjit::Array<const int> model : {pinned.transpose(), local.transpose()}) {
    for (const kjit::Array<int>& like :
         {kjit::empty_like(model), kjit::zeros_like(model), kjit::full_like(model, 1),
          kjit::arange_like(model), model.clone()}) {
      EXPECT_EQ(std::tuple(like.device(), like.is_pinned(), like.shape(), like.layout()),
                std::tuple(model.device(), model.is_pinned(), kjit::Shape(3, 2),
                           kjit::Layout::contiguous));
    }
  }
  EXPECT_TRUE(pinned.is_pinned());
  EXPECT_FALSE(local.is_pinned());
}

TEST_P(Arrays, ToCopiesOnlyWhenItMust) {
  const kjit::Array<int> x = kjit::arange<int>(3);
  EXPECT_EQ(x.to(here()).data(), x.data());
  EXPECT_TRUE(x.to(kjit::pinned).is_pinned());
  EXPECT_THAT(x.to(kjit::pinned).to(cpu()).to(here()).to_vector(), ElementsAre(0, 1, 2));
}

TEST_P(Arrays, WrongSizesAreRefused) {
  EXPECT_REFUSED(ArgumentError, "negative", kjit::empty<int>({2, -1}));
  EXPECT_REFUSED(ArgumentError, "negative", kjit::empty<int>(SIZE_MAX));
  EXPECT_REFUSED(ArgumentError, "overflows", kjit::empty<int>(INT64_MAX / 2));
  EXPECT_REFUSED(ArgumentError, "overflows", kjit::empty<int>({2, 2}, {INT64_MAX, 1}));
  EXPECT_REFUSED(ArgumentError, "needs 2 strides", kjit::empty<int>({2, 2}, {1}));
  EXPECT_REFUSED(ArgumentError, "at most 8", kjit::empty<int>({1, 1, 1, 1, 1, 1, 1, 1, 1}));
  EXPECT_REFUSED(OutOfMemoryError, "cannot allocate 4503599627370496 bytes",
                 kjit::empty<char>(1L << 52));
}

TEST_P(Arrays, MayHaveNoElements) {
  const kjit::Array<float> none = kjit::zeros<float>({3, 0});
  kjit::copy(none.transpose().transpose(), none.clone());
  EXPECT_THAT(none.slice({1, 2}).to_vector(), IsEmpty());
  EXPECT_THAT(kjit::arange<int>(3).indexed({kjit::empty<int>(0)}).to_vector(), IsEmpty());
  EXPECT_THAT(kjit::Array<int>().to_vector(), IsEmpty());
}

TEST_P(Arrays, AScalarHasNoDimensionsAndOneElement) {
  const kjit::Array<int> x = kjit::full<int>({}, 5);
  x.enable_grad();
  const kjit::Array<int> all = kjit::arange<int>(4);
  const kjit::Array<int> joined = kjit::bucketed({all.slice({2, 4}), all.slice({0, 2})});
  for (const kjit::Array<int>& scalar :
       {x, x.clone(), x.to(cpu()), x.transpose(), x.reshape({1, 1}).reshape({}), x.grad(),
        all.select(0, 3), joined.select(0, 3)}) {
    EXPECT_EQ(std::tuple(scalar.rank(), scalar.strides().rank(), scalar.size()),
              std::tuple(0, 0, 1));
    kjit::copy(scalar, kjit::full<int>({}, 7));
    EXPECT_THAT(scalar.to_vector(), ElementsAre(7));
  }
  EXPECT_THAT(all.to_vector(), ElementsAre(0, 7, 2, 7));
  EXPECT_EQ(x.reinterpret<short>().shape(), kjit::Shape(2));
  EXPECT_REFUSED(ArgumentError, "cannot reinterpret", x.reinterpret<double>());
  EXPECT_REFUSED(ArgumentError, "no dimension 0", x.slice({0, 1}));
  EXPECT_REFUSED(ArgumentError, "no dimension 0", x.select(0, 0));
  EXPECT_REFUSED(ArgumentError, "not an order", x.transpose({0}));
}

TEST_P(Arrays, AScalarServesWhereOneElementInOneDimensionWould) {
  const kjit::Array<float> x = kjit::full<float>({}, 3);
  const kjit::Array<float> y = kjit::zeros<float>(1);
  const kjit::Kernel kernel = axpy();
  for (int i = 0; i < 2; ++i) kernel.launch(x.shape(), 2.0F, x, y);  // Each way of packing.
  kjit::copy(x, y);
  const kjit::Array<float> row = kjit::zeros<float>(2);
  kjit::copy(row, x, {.destination_offset = 1});
  EXPECT_THAT(row.to_vector(), ElementsAre(0, 12));
  EXPECT_REFUSED(ArgumentError, "one type and shape", kjit::copy(x, y.reshape({1, 1})));
}

TEST_P(Arrays, EightDimensionsAreViewedCopiedAndFilled) {
  const kjit::Array<int> x = kjit::arange<int>(256).reshape({2, 2, 2, 2, 2, 2, 2, 2});
  std::vector<int> mirrored(256);
  for (unsigned i = 0; i < 256 * 8; ++i)
    mirrored[i / 8] |= static_cast<int>(((i / 8) >> (i % 8) & 1U) << (7 - (i % 8)));
  EXPECT_EQ(x.transpose().to_vector(), mirrored);
  const kjit::Array<int> y = kjit::zeros_like(x);
  kjit::copy(y.transpose(), x.to(cpu()));
  EXPECT_EQ(y.to_vector(), mirrored);

  std::vector<kjit::AnyArray> indices(7);
  indices.back() = kjit::from_vector({1});
  x.slice_along(7, {1, 2}).indexed(indices).transpose().fill(-1);
  std::vector<int> expected(256);
  for (std::size_t i = 0; i < 256; ++i) expected[i] = i % 4 == 3 ? -1 : static_cast<int>(i);
  EXPECT_EQ(x.to_vector(), expected);
  EXPECT_REFUSED(ArgumentError, "within 8 dimensions", x.reinterpret<short>());
}

TEST_P(Arrays, BeyondFourDimensionsGoToPointersButNotToViews) {
  const kjit::Module module = dialect(R"(
[[kjit::kernel]] void number(int* x) { x[kjit::tid()] = int(kjit::tid()); }
template <int N> [[kjit::kernel]] void look(kjit::View<int, N>) {})");
  const kjit::Array<int> x = kjit::zeros<int>({1, 2, 1, 2, 1});
  for (const int count : {2, 4}) module.kernel("number").launch(count, x);
  EXPECT_THAT(x.to_vector(), ElementsAre(0, 1, 2, 3));
  EXPECT_REFUSED(ArgumentError, "a View has at most 4 dimensions, so reshape it",
                 module.kernel("look").launch(1, x));
  EXPECT_REFUSED(ArgumentError, "an extent has at most 4 dimensions, got [1, 2, 1, 2, 1]",
                 module.kernel("number").launch(x.shape(), x));
}

TEST_P(Arrays, AWritableViewWithAStrideOfZeroWarnsOnceAndRuns) {
  const std::string name = "tally_on_" + GetParam();
  const kjit::Kernel tally =
      dialect("[[kjit::kernel]] void " + name + R"((kjit::View<const int> x, kjit::View<int> sum) {
  kjit::atomic_add(sum[kjit::tid()], x[kjit::tid()]);
})")
          .kernel(name);
  const kjit::Array<int> ones = kjit::empty<int>({100}, {0});
  const kjit::Array<int> sum = kjit::empty<int>({100}, {0});
  ones.select(0, 0).fill(1);
  sum.select(0, 0).zero();
  std::vector<std::string> warnings;
  kjit::set_log_sink([&](kjit::LogLevel, std::string_view text) { warnings.emplace_back(text); });
  tally.launch(1, ones, sum.slice({0, 1}));
  EXPECT_THAT(warnings, IsEmpty());
  for (int i = 0; i < 2; ++i) tally.launch(100, ones, sum);
  kjit::set_log_sink({});
  EXPECT_THAT(
      warnings,
      ElementsAre(HasSubstr(name + ": argument 2 (sum) is writable and has a stride of 0")));
  EXPECT_THAT(sum.to_vector(), Each(201));
}

TEST_P(Arrays, CanBeAllocatedWithStrides) {
  const kjit::Array<int> x = kjit::empty<int>({2, 3}, {-1, 4});
  kjit::copy(x, kjit::arange<int>(6).reshape({2, 3}));
  EXPECT_EQ(x.strides(), kjit::Strides(-1, 4));
  EXPECT_THAT(x.transpose().to_vector(), ElementsAre(0, 3, 1, 4, 2, 5));
}

TEST_P(Arrays, WrongViewsAreRefused) {
  const kjit::Array<int> x = kjit::zeros<int>({4, 6});
  EXPECT_REFUSED(ArgumentError, "5 is out of range", x.slice({0, 5}));
  EXPECT_REFUSED(ArgumentError, "step", x.slice({.step = 0}));
  EXPECT_REFUSED(ArgumentError, "no dimension 2", x.slice({}, {}, {0, 1}));
  EXPECT_REFUSED(ArgumentError, "not an order", x.transpose({1, 1}));
  EXPECT_REFUSED(ArgumentError, "numbers of elements differ", x.reshape(25));
  EXPECT_REFUSED(ArgumentError, "without a copy", x.transpose().reshape(24));
  EXPECT_REFUSED(ArgumentError, "int32 or int64, got Array<float>",
                 x.indexed({kjit::zeros<float>(1)}));
  EXPECT_REFUSED(ArgumentError, "1-D", x.indexed({x}));
  EXPECT_REFUSED(ArgumentError, "indexed already",
                 x.indexed({x.select(0, 0)}).indexed({x.select(0, 0)}));
  EXPECT_REFUSED(ArgumentError, "bucket 1 is a non-contiguous",
                 kjit::bucketed({x.select(0, 0), x.select(1, 0)}));
  EXPECT_REFUSED(ArgumentError, "expected an Array<float>", x.as<float>());
  EXPECT_REFUSED(ArgumentError, "got Array<const int>", x.read_only().as<int>());
  EXPECT_REFUSED(ArgumentError, "writable", x.read_only().slice({0, 1}).zero());
  if (here().is_cuda()) {
    EXPECT_REFUSED(ArgumentError, "but is on cpu", x.indexed({kjit::zeros<int>(1, cpu())}));
  }
}

TEST_P(Arrays, ReinterpretFoldsAndUnfoldsTheLastDimensions) {
  using Vector = std::array<int, 3>;
  using Matrix = std::array<int, 6>;
  const kjit::Array<int> x = kjit::arange<int>(12).reshape({2, 2, 3});
  EXPECT_EQ(x.reinterpret<Vector>().shape(), kjit::Shape(2, 2));
  EXPECT_EQ(x.reinterpret<Matrix>().shape(), kjit::Shape(2));
  EXPECT_EQ(x.reshape(12).reinterpret<Vector>().shape(), kjit::Shape(4));
  EXPECT_EQ(x.reinterpret<short>().shape(), kjit::Shape(2, 2, 3, 2));
  const kjit::Array<Vector> column = x.slice({.step = -1}).select(1, 1).reinterpret<Vector>();
  EXPECT_THAT(column.to_vector(), ElementsAre(Vector{9, 10, 11}, Vector{3, 4, 5}));
  EXPECT_THAT(column.reinterpret<int>().select(1, 2).to_vector(), ElementsAre(11, 5));
  EXPECT_REFUSED(ArgumentError, "cannot reinterpret", x.reinterpret<double>());
  EXPECT_REFUSED(ArgumentError, "cannot reinterpret", x.transpose().reinterpret<Vector>());
  EXPECT_REFUSED(ArgumentError, "not aligned", x.reshape(12).slice({1, 3}).reinterpret<double>());
}

TEST_P(Arrays, PaddedRowsBecomeVectors) {
  using kjit::vec3i;
  const kjit::Array<int> rows = kjit::arange<int>(16).reshape({4, 4});
  const kjit::Array<vec3i> points = rows.slice({}, {0, 3}).reinterpret<vec3i>();
  EXPECT_EQ(points.layout(), kjit::Layout::strided);
  EXPECT_EQ(points.byte_strides(), kjit::Strides(16));
  EXPECT_REFUSED(ArgumentError, "have padding between them", points.strides());
  EXPECT_EQ(points.slice({.step = 3}).strides(), kjit::Strides(4));
  EXPECT_EQ(points.reinterpret<int>().strides(), kjit::Strides(4, 1));
  EXPECT_TRUE(points.slice({1, 2}).is_contiguous());
  EXPECT_THAT(points.reshape({2, 2}).transpose().select(0, 1).to_vector(),
              ElementsAre(vec3i{4, 5, 6}, vec3i{12, 13, 14}));

  points.indexed({kjit::from_vector({3})}).fill({-1, -2, -3});
  kjit::copy(points.slice({0, 2}), points.slice({1, 3}).slice({.step = -1}));
  EXPECT_THAT(rows.to_vector(), ElementsAre(8, 9, 10, 3, 4, 5, 6, 7, 8, 9, 10, 11, -1, -2, -3, 15));
  points.enable_grad();
  points.set_grad(points.grad());
  EXPECT_THAT(points.grad().to_vector(), Each(vec3i{}));
}

TEST_P(Arrays, PaddedElementsGoToViews) {
  const kjit::Module module = dialect(R"(
[[kjit::kernel]] void negate(kjit::View<kjit::vec3i> x) { x[kjit::tid()] *= -1; }
[[kjit::kernel]] void corner(kjit::View<kjit::vec3i, 2> x) { x(1, 0) = x(0, 1) * 10; }
[[kjit::kernel]] void flat(kjit::vec3i*) {})");
  const kjit::Array<int> rows = kjit::arange<int>(16).reshape({4, 4});
  const auto points = rows.slice({}, {1, 4}).reinterpret<kjit::vec3i>();
  module.kernel("negate").launch(2, points.indexed({kjit::from_vector({3, 0})}));
  module.kernel("corner").launch(1, points.reshape({2, 2}));
  EXPECT_THAT(rows.to_vector(),
              ElementsAre(0, -1, -2, -3, 4, 5, 6, 7, 8, 50, 60, 70, 12, -13, -14, -15));
  EXPECT_REFUSED(ArgumentError, "not contiguous", module.kernel("flat").launch(1, points));
}

TEST_P(Arrays, PaddingMustKeepElementsAligned) {
  const kjit::Array<float> pairs = kjit::arange<float>(9).reshape({3, 3}).slice({}, {0, 2});
  EXPECT_REFUSED(ArgumentError, "not aligned to 8 bytes", pairs.reinterpret<double>());
  const auto padded = pairs.reinterpret<std::complex<float>>();
  EXPECT_THAT(padded.clone().reinterpret<float>().to_vector(), ElementsAre(0, 1, 3, 4, 6, 7));
  EXPECT_REFUSED(ArgumentError, "not aligned to 8 bytes", padded.reinterpret<double>());
  EXPECT_REFUSED(ArgumentError, "DLPack needs strides of whole elements", kjit::to_dlpack(padded));
}

TEST_P(Arrays, AGradientFollowsViewsAndCopies) {
  const kjit::Array<int> x = kjit::zeros<int>({2, 2});
  const kjit::AnyArray earlier_handle = x.read_only();
  EXPECT_FALSE(x.grad());
  x.set_grad(kjit::arange_like(x));
  EXPECT_TRUE(earlier_handle.has_grad());
  EXPECT_THAT(x.transpose().select(0, 1).clone().grad().to_vector(), ElementsAre(1, 3));

  const kjit::Array<int> y = kjit::zeros_like(x);
  kjit::copy(y, x);
  EXPECT_FALSE(y.has_grad());
  kjit::copy(x, y);
  EXPECT_THAT(x.grad().to_vector(), ElementsAre(0, 1, 2, 3));
  EXPECT_REFUSED(ArgumentError, "must be the same", x.set_grad(kjit::zeros<int>(4)));
  EXPECT_REFUSED(ArgumentError, "layout", x.set_grad(y.transpose()));
  x.set_grad({});
  EXPECT_FALSE(x.has_grad());
}

TEST_P(Arrays, AGradientCanBeMadeForEveryLayout) {
  const kjit::Array<int> x = kjit::arange<int>(6);
  const kjit::Array<int> indices = kjit::from_vector({4, 0, 2});
  const kjit::Array<int> joined = kjit::bucketed({x.slice({4, 6}), x.slice({0, 4})});
  for (const kjit::Array<int>& view : {x.slice({0, 3}), x.slice({.step = -2}), x.indexed({indices}),
                                       joined.slice({1, 4}), joined.indexed({indices})}) {
    view.enable_grad();
    EXPECT_EQ(view.grad().layout(), view.layout());
    view.slice({1, 2}).grad().fill(9);
    EXPECT_THAT(view.grad().to_vector(), ElementsAre(0, 9, 0));
  }
  EXPECT_THAT(x.to_vector(), ElementsAre(0, 1, 2, 3, 4, 5));
}

/// A view, and the same thing spelled out on the host: the element numbers that it holds.
struct Model {
  kjit::Array<int> view;
  std::vector<int> values;

  /// Keeps the positions `kept` of one dimension.
  void take(int dimension, const std::vector<int>& kept, const kjit::Array<int>& next) {
    const auto extent = static_cast<std::size_t>(view.shape(dimension));
    std::size_t inner = 1;
    for (int d = dimension + 1; d < view.rank(); ++d)
      inner *= static_cast<std::size_t>(view.shape(d));
    std::vector<int> taken;
    for (std::size_t outer = 0; outer < values.size(); outer += extent * inner) {
      for (const int at : kept)
        std::copy_n(&values[outer + (static_cast<std::size_t>(at) * inner)], inner,
                    std::back_inserter(taken));
    }
    *this = {next, taken};
  }

  /// Moves the first dimension to the end.
  void rotate() {
    const auto rows = static_cast<std::size_t>(view.shape(0));
    std::vector<int> moved(values.size());
    for (std::size_t i = 0; i < values.size(); ++i)
      moved[i] = values[(i % rows * (values.size() / rows)) + (i / rows)];
    kjit::Shape order;
    for (int d = 0; d < view.rank(); ++d) order.push_back((d + 1) % view.rank());
    *this = {view.transpose(order), moved};
  }

  void change(std::mt19937& random) {
    const auto below = [&](std::int64_t limit) {
      return static_cast<int>(random() % static_cast<unsigned>(limit));
    };
    const int dimension = below(view.rank());
    const auto extent = static_cast<int>(view.shape(dimension));
    const int step = std::array{1, 2, -1, -3}.at(random() % 4);
    std::vector<int> kept;
    for (int at = below(extent); at >= 0 && at < extent; at += step) kept.push_back(at);
    std::array<kjit::Slice, 4> slices{};
    slices.at(static_cast<std::size_t>(dimension)) = {.start = kept[0] - (below(2) * extent),
                                                      .step = step};
    try {
      switch (below(4)) {
        case 0:
          return take(dimension, kept, view.slice(slices[0], slices[1], slices[2], slices[3]));
        case 1: {
          std::ranges::shuffle(kept, random);
          std::vector<kjit::AnyArray> indices(static_cast<std::size_t>(dimension));
          indices.push_back(
              kjit::from_vector(std::vector<long>(kept.rbegin(), kept.rend())).slice({.step = -1}));
          return take(dimension, kept, view.indexed(indices));
        }
        case 2:
          return rotate();
        default:
          view = view.reshape({extent, view.size() / extent});
      }
    } catch (const kjit::ArgumentError& error) {
      EXPECT_THAT(error.what(),
                  testing::AnyOf(HasSubstr("without a copy"), HasSubstr("indexed already")));
    }
  }
};

constexpr const char* negate_source = R"(
template <int N> [[kjit::kernel]] void negate(kjit::View<int, N> x) {
  if constexpr (N == 1) { x[kjit::tid()] *= -1; }
  if constexpr (N == 2) { auto [a, b] = kjit::tid<2>(); x(a, b) *= -1; }
  if constexpr (N == 3) { auto [a, b, c] = kjit::tid<3>(); x(a, b, c) *= -1; }
  if constexpr (N == 4) { auto [a, b, c, d] = kjit::tid<4>(); x(a, b, c, d) *= -1; }
})";

TEST_P(Arrays, RandomViewsAgreeWithAHostModelInCopiesAndKernels) {
  const auto module = kjit::Module::from_dialect(negate_source);
  const std::array<kjit::Shape, 4> shapes = {{{360}, {18, 20}, {6, 5, 12}, {4, 6, 3, 5}}};
  std::mt19937 random(20);
  for (std::size_t round = 0; round < 300; ++round) {
    const kjit::Array<int> all = kjit::arange<int>(360);
    std::vector<int> expected = all.to_vector();
    Model model{round % 5 == 4 ? kjit::bucketed({all.slice({0, 1}), all.slice({1, 200}),
                                                 all.slice({200, 360})})
                               : all.reshape(shapes.at(round % 5)),
                expected};
    for (int i = 0; i < 4; ++i) model.change(random);
    ASSERT_EQ(model.view.to_vector(), model.values) << round;

    module.kernel("negate<" + std::to_string(model.view.rank()) + ">")
        .launch(model.view.shape(), model.view);
    for (const int value : model.values) expected.at(static_cast<std::size_t>(value)) = -value;
    ASSERT_EQ(all.to_vector(), expected) << round;
  }
}

}  // namespace
}  // namespace testing_kjit
