// Vec and Mat as element types.

#include "tests/harness/fixtures.hpp"

// The host API declares no `Vec` and no `Mat`, so a program's own stay unambiguous.
namespace own_names {
struct Mat {};
}  // namespace own_names
namespace with_both {
using namespace kjit;
using namespace own_names;
static_assert(std::is_empty_v<Mat>);
}  // namespace with_both

#include <kjit/kernel/matrix.hpp>

namespace testing_kjit {
namespace {

using kjit::DType;
using kjit::dtype_of;
using kjit::Mat;
using kjit::Vec;
using kjit::vec3;
using kjit::vec3i;

struct Xyz {
  float x, y, z;
};

struct Fixed {
  int raw;
};

template <class T, int N>
struct Derived : Vec<T, N> {};

ON_EVERY_BACK_END(VectorTypes);
using VectorTypesInCuda = CudaTest;

TEST(VectorDTypes, AreStructsWhoseComponentsAreKnown) {
  constexpr DType matrix = dtype_of<const Mat<std::complex<float>, 2, 5>>();
  EXPECT_EQ(matrix.kind(), DType::Kind::opaque);
  EXPECT_EQ(matrix.component(), dtype_of<std::complex<float>>());
  EXPECT_THAT((std::array{matrix.rows(), matrix.columns()}), ElementsAre(2, 5));
  EXPECT_EQ(matrix.name(), "kjit::Mat<std::complex<float>, 2, 5>");
  EXPECT_EQ(matrix.id(), DType::matrix(matrix.component(), 2, 5).id());
  EXPECT_EQ(dtype_of<vec3i>().id(), DType::vector(dtype_of<int>(), 3).id());
  EXPECT_EQ(kjit::name_expression("k", dtype_of<vec3>()), "k<kjit::Vec<float, 3>>");
  for (const DType other : {dtype_of<Vec<Fixed, 3>>(), dtype_of<Vec<Vec<float, 1>, 3>>(),
                            dtype_of<Mat<Fixed, 3, 1>>(), dtype_of<Derived<float, 3>>()})
    EXPECT_EQ(other.id(), DType::opaque(12, 4).id());

  EXPECT_REFUSED(ArgumentError, "must be numbers", DType::vector(dtype_of<Xyz>(), 3));
  EXPECT_REFUSED(ArgumentError, "not 1 by 0", DType::vector(dtype_of<float>(), 0));
  EXPECT_REFUSED(ArgumentError, "not 65536 by 65536",
                 DType::matrix(dtype_of<bool>(), 65536, 65536));
}

TEST(VectorDTypes, DifferFromEachOtherAndEqualAStructOfTheirSize) {
  const std::array types = {dtype_of<kjit::vec4>(), dtype_of<kjit::vec4i>(), dtype_of<kjit::mat2>(),
                            dtype_of<Mat<float, 1, 4>>(), dtype_of<Vec<std::complex<float>, 2>>()};
  for (const DType& type : types) {
    EXPECT_EQ(std::ranges::count(types, type), 1) << type.name();
    EXPECT_EQ(type, DType::opaque(16, 4));
    EXPECT_EQ(DType::opaque(16, 4), type);
    EXPECT_NE(type, DType::opaque(16, 16));
  }
  EXPECT_NE((dtype_of<Vec<float, 1>>()), dtype_of<float>());
}

constexpr const char* vector_kernels = R"(
  struct Xyz { float x, y, z; };
  [[kjit::global]] kjit::vec3 winds[2];
  [[kjit::kernel]] void known(kjit::View<kjit::vec3> p, kjit::vec3* q, kjit::vec3 by) {
    p[0] += by;
    *q += by;
  }
  [[kjit::kernel]] void own(kjit::View<Xyz> p, Xyz* q, Xyz by) { p[0].z += by.z; q->z += by.z; })";

TEST_P(VectorTypes, AnotherVecIsRefusedByBothNames) {
  const kjit::Module module = dialect(vector_kernels);
  const kjit::Kernel kernel = module.kernel("known");
  const auto floats = kjit::zeros<vec3>(1);
  const auto ints = kjit::zeros<vec3i>(1);
  kernel.launch(1, floats, floats, vec3{});  // The later ones try the usual launch's short cut.
  EXPECT_REFUSED(ArgumentError, "(p) needs View<kjit::Vec<float, 3>>, got Array<kjit::Vec<int, 3>>",
                 kernel.launch(1, ints, floats, vec3{}));
  EXPECT_REFUSED(ArgumentError, "(q) needs kjit::Vec<float, 3>*, got Array<kjit::Vec<int, 3>>",
                 kernel.launch(1, floats, ints, vec3{}));
  EXPECT_REFUSED(ArgumentError, "(by) needs kjit::Vec<float, 3>, got a kjit::Vec<int, 3>",
                 kernel.launch(1, floats, floats, vec3i{}));
  EXPECT_REFUSED(ArgumentError, "of shape [1, 1]",
                 kernel.launch(1, kjit::zeros<Xyz>({1, 1}), floats, vec3{}));
  EXPECT_REFUSED(ArgumentError, "holds kjit::Vec<float, 3>, not kjit::Vec<int, 3>",
                 module.global<vec3i>("winds"));
  EXPECT_REFUSED(ArgumentError, "one type and shape", kjit::copy(floats, ints));
  EXPECT_REFUSED(ArgumentError, "expected an Array<kjit::Vec<float, 3>>", ints.as<vec3>());
}

TEST_P(VectorTypes, AStructOfTheSameSizePassesEitherWay) {
  const kjit::Module module = dialect(vector_kernels);
  const auto vectors = kjit::zeros<vec3>(2);
  const auto structs = kjit::zeros<Xyz>(2);
  for (int round = 0; round < 2; ++round) {
    module.kernel("known").launch(1, structs, structs.slice({1, 2}), Xyz{1, 2, 3});
    module.kernel("own").launch(1, vectors, vectors.slice({1, 2}), vec3{1, 2, 3});
  }
  module.kernel("known").launch(1, structs.slice({1, {}, -1}), kjit::zeros<Xyz>(1), vec3(1));
  EXPECT_THAT(structs.as<vec3>().to_vector(), ElementsAre(vec3{2, 4, 6}, vec3{3, 5, 7}));
  EXPECT_THAT(vectors.to_vector(), Each(vec3{0, 0, 6}));

  kjit::copy(module.global<Xyz>("winds"), vectors);
  EXPECT_THAT(module.global<vec3>("winds").to_vector(), Each(vec3{0, 0, 6}));
  vectors.set_grad(structs);
  EXPECT_EQ(vectors.grad().to_vector()[1].z, 7);
  EXPECT_EQ(kjit::bucketed(std::vector<kjit::AnyArray>{vectors, structs}).size(), 4);
}

TEST_P(VectorTypes, ReinterpretChangesTheType) {
  const auto points = kjit::arange<float>(6).reshape({2, 3}).reinterpret<vec3>();
  EXPECT_THAT(points.to_vector(), ElementsAre(vec3{0, 1, 2}, vec3{3, 4, 5}));
  points.reinterpret<vec3i>().fill(vec3i{1, 2, 3});
  EXPECT_THAT(points.reinterpret<int>().to_vector(), ElementsAre(1, 2, 3, 1, 2, 3));
}

TEST_P(VectorTypes, AVecOfAnythingButNumbersIsAnOrdinaryStruct) {
  const kjit::Module module = dialect(R"(
    struct Fixed { int raw; };
    [[kjit::kernel]] void k(kjit::View<kjit::Vec<Fixed, 3>> p) { p[0].y.raw += 7; })");
  EXPECT_FALSE(module.kernel("k").parameters()[0].dtype.has_components());
  const auto x = kjit::zeros<vec3i>(1);
  module.kernel("k").launch(1, x);
  module.kernel("k").launch(1, x.reinterpret<Vec<Fixed, 3>>());
  EXPECT_THAT(x.to_vector(), ElementsAre(vec3i{0, 14, 0}));
}

class VectorDeduction : public DeviceTest {
 protected:
  void SetUp() override { use("cpu"); }

  /// The instantiation of `template <head> void k(parameters)` that these arguments choose.
  static std::string deduced(const std::string& head, const std::string& parameters,
                             const std::vector<kjit::Argument>& arguments) {
    return kjit::Module::from_dialect("using namespace kjit; template <" + head +
                                      "> [[kjit::kernel]] void k(" + parameters + ") {}")
        .kernel("k")
        .deduce(arguments)
        .name();
  }
};

TEST_F(VectorDeduction, GivesTheComponentAndTheSizes) {
  const auto points = kjit::zeros<kjit::vec3d>({1, 1});
  const auto matrices = kjit::zeros<Mat<kjit::Half, 2, 5>>(1);
  EXPECT_EQ(deduced("class T, int N, int R", "View<const Vec<T, N>, R>", {points}),
            "k<double, 3, 2>");
  EXPECT_EQ(deduced("int C, class T, int R", "Mat<T, R, C>*", {matrices}), "k<5, kjit::half, 2>");
  EXPECT_EQ(deduced("class T", "View<T>", {matrices}), "k<kjit::Mat<kjit::half, 2, 5>>");
  EXPECT_EQ(deduced("class T", "const T&", {vec3i{}}), "k<kjit::Vec<int, 3>>");
  EXPECT_EQ(deduced("class T", "Vec<std::complex<T>, 2>", {Vec<std::complex<float>, 2>{}}),
            "k<float>");
  EXPECT_EQ(deduced("int... N", "Vec<float, N>...", {vec3{}, kjit::vec2{}}), "k<3, 2>");
  EXPECT_EQ(deduced("class T", "T, Vec<T, 3>", {0.5, vec3{}}), "k<float>");
  EXPECT_REFUSED(ArgumentError, "T cannot be deduced",
                 deduced("class T, int N", "View<Vec<T, N>>", {matrices}));
}

TEST_F(VectorDeduction, LeavesAStructToOtherArgumentsAndToDefaults) {
  const auto structs = kjit::zeros<Xyz>(1);
  EXPECT_EQ(deduced("class T", "View<Vec<T, 3>>, T", {structs, 1.0F}), "k<float>");
  EXPECT_EQ(deduced("class T = float", "View<Vec<T, 3>>", {structs}), "k<>");
  EXPECT_EQ(deduced("class T = Vec<float, 3>", "T", {vec3{}}), "k<>");
  EXPECT_EQ(deduced("int Unroll = 4, class T = float", "Vec<T, 3>", {vec3{}}), "k<>");
}

TEST_P(VectorTypes, OneTemplateServesEachTypeAndNoStruct) {
  const kjit::Module module = kjit::Module::from_dialect(R"(
    template <class T> [[kjit::kernel]] void twice(kjit::View<T> x) { x[0] += x[0]; }
    template <class T, int N> struct Body { kjit::View<kjit::Vec<T, N>> at; T mass; };
    template <class T, int N> [[kjit::kernel]] void weigh(Body<T, N> b) { b.at[0] *= b.mass; })");
  const auto floats = kjit::full(1, vec3{1, 2, 3});
  const auto ints = kjit::full(1, vec3i{4, 5, 6});
  module.kernel("twice").launch(1, floats);
  module.kernel("twice").launch(1, ints);
  module.kernel("weigh").launch(1, kjit::pack(floats, 10));
  EXPECT_THAT(floats.to_vector(), ElementsAre(vec3{20, 40, 60}));
  EXPECT_THAT(ints.to_vector(), ElementsAre(vec3i{8, 10, 12}));
  EXPECT_REFUSED(ArgumentError, "T cannot be deduced",
                 module.kernel("twice").launch(1, kjit::zeros<Xyz>(1)));
}

TEST_F(VectorTypesInCuda, AVecPassesForAStructOfItsSizeAndAlignment) {
  const auto x = kjit::zeros<vec3>(1);
  kjit::Module::from_cuda("__global__ void k(float3* p, float3 to) { *p = to; }")
      .kernel("k")
      .launch(kjit::Grid{.blocks = {1}, .threads = {1}}, x, vec3{1, 2, 3});
  EXPECT_THAT(x.to_vector(), ElementsAre(vec3{1, 2, 3}));
}

}  // namespace
}  // namespace testing_kjit
