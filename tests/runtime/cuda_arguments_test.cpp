// Tensor maps, structs of pointers, fp8, vector types, and textures over ordinary memory.

#include <cmath>

#include "tests/harness/gpu.hpp"

namespace testing_kjit {
namespace {

ON_EVERY_DEVICE(CarriedArrays);

struct Pointers {
  const int* from;
  int* to;
};

const kjit::Kernel& add_through_pointers() {
  static const kjit::Kernel kernel = kjit::Module::from_dialect(R"(
        struct alignas(16) Pointers { const int* from; int* to; };
        [[kjit::kernel]] void k(Pointers p) { p.to[kjit::tid()] += p.from[kjit::tid()]; })")
                                         .kernel("k");
  return kernel;
}

kjit::Argument pointers_to(const kjit::Array<int>& from, const kjit::Array<int>& to) {
  return kjit::with_arrays(Pointers{from.data(), to.data()}, {.reads = {from}, .writes = {to}});
}

TEST_P(CarriedArrays, AreOrderedAsArgumentsAre) {
  const kjit::Array<int> from = kjit::full<int>(2, 1);
  const kjit::Array<int> to = kjit::zeros<int>(2);
  const std::vector arguments = {pointers_to(from, to)};
  {
    const kjit::DeviceScope elsewhere(cpu());
    add_through_pointers().launch_with(2, arguments);
  }
  const kjit::Stream stream;
  delay(stream);
  add_through_pointers().launch(stream, 2, arguments[0]);
  from.fill(100);
  EXPECT_THAT(to.to_vector(), Each(2));
}

TEST_P(CarriedArrays, LiveAsLongAsAGraphThatUsesThem) {
  const AllocatorScope allocator;
  const kjit::Array<int> to = kjit::zeros<int>(2);
  const std::size_t before = allocator.counts->live;
  kjit::Array<int> from = kjit::full<int>(2, 3);
  kjit::Graph graph =
      kjit::capture([&] { add_through_pointers().launch(2, pointers_to(from, to)); });
  from = {};
  here().synchronize();
  EXPECT_GT(allocator.counts->live, before);
  graph.launch();
  EXPECT_THAT(to.to_vector(), Each(3));
  graph = {};
  EXPECT_TRUE(eventually([&] { return here().synchronize(), allocator.counts->live == before; }));
}

TEST_P(CarriedArrays, AreChecked) {
  const kjit::Array<int> x = kjit::zeros<int>(2);
  const auto launch = [&](kjit::ArrayUses uses) {
    add_through_pointers().launch(kjit::current_stream(), 2,
                                  kjit::with_arrays(Pointers{x.data(), x.data()}, std::move(uses)));
  };
  EXPECT_REFUSED(ArgumentError,
                 "argument 1 writes Array<const int> of shape [2], which is read-only",
                 launch({.writes = {x.read_only()}}));
  EXPECT_REFUSED(ArgumentError, "reads the int 5; it takes arrays", launch({.reads = {5}}));
  EXPECT_REFUSED(ArgumentError, "an empty Array handle", launch({.reads = {kjit::AnyArray()}}));
  EXPECT_REFUSED(ArgumentError, "got the int 5",
                 add_through_pointers().launch(2, kjit::with_arrays(5, {})));
  if (here().is_cpu()) return;
  const kjit::Array<int> host = kjit::zeros<int>(2, kjit::device("cpu"));
  EXPECT_REFUSED(ArgumentError, "on cpu, but the launch is on cuda:0", launch({.reads = {host}}));
  launch({.reads = {kjit::raw(host)}, .writes = {x}});
  launch({.reads = {kjit::zeros<int>(2, kjit::pinned)}, .writes = {x}});
}

ON_EVERY_DEVICE(Fp8Arrays);

TEST_P(Fp8Arrays, AreFilledCopiedAndLent) {
  const auto x = kjit::full<kjit::fp8_e4m3>(4, 1.1F);
  kjit::copy(x.slice({.step = 2}), kjit::from_vector<kjit::fp8_e4m3>({-0.5, 1000}, cpu()));
  EXPECT_THAT(kjit::from_dlpack(kjit::to_dlpack(x)).as<kjit::fp8_e4m3>().to_vector(),
              ElementsAre(-0.5F, 1.125F, 448.0F, 1.125F));
  EXPECT_REFUSED(ArgumentError, "kjit::fp8_e5m2", kjit::AnyArray(x).as<kjit::fp8_e5m2>());
}

const kjit::Module& typed_module() {
  static const kjit::Module module = kjit::Module::from_cuda(R"(
    #include <cuda_fp8.h>
    __global__ void scale(const __nv_fp8_e4m3* x, __nv_fp8_e4m3 by, __nv_fp8_e5m2* y) {
      y[threadIdx.x] = __nv_fp8_e5m2(float(x[threadIdx.x]) * float(by));
    }
    __global__ void sum(const float4* x, const half2* h, float3* y) {
      *y = {x[1].x + x[1].w, h[1].x, h[1].y};
    })");
  return module;
}

TEST(Fp8Parameters, AreKnownInSourceAndInABundle) {
  const Scratch folder;
  typed_module().save(folder / "a.kjb", {sm_90});
  const auto parameters = kjit::Module::from_file(folder / "a.kjb").kernel("scale").parameters();
  EXPECT_EQ(parameters.at(1).dtype, kjit::dtype_of<kjit::fp8_e4m3>());
  EXPECT_EQ(parameters.at(2).dtype, kjit::dtype_of<kjit::fp8_e5m2>());
}

using CudaArguments = CudaTest;

TEST_F(CudaArguments, Fp8PassesForCudasOwn) {
  const kjit::Kernel scale = typed_module().kernel("scale");
  const auto x = kjit::from_vector<kjit::fp8_e4m3>({1.5, -448});
  const auto y = kjit::zeros<kjit::fp8_e5m2>(2);
  for (int round = 0; round < 2; ++round)
    scale.launch(kjit::Grid{.threads = 2}, x, kjit::fp8_e4m3(2), y);
  EXPECT_THAT(y.to_vector(), ElementsAre(3.0F, -896.0F));
  scale.launch(kjit::Grid{}, x.reinterpret<std::uint8_t>(), 4, y);
  EXPECT_EQ(y.to_vector()[0], 6.0F);
  EXPECT_REFUSED(ArgumentError, "got Array<kjit::fp8_e5m2>", scale.launch(kjit::Grid{}, y, 1, y));
  EXPECT_REFUSED(ArgumentError, "cannot hold", scale.launch(kjit::Grid{}, x, 500, y));
}

TEST_F(CudaArguments, AlignedComponentsPassForVectorTypes) {
  const kjit::Kernel sum = typed_module().kernel("sum");
  const auto x = kjit::arange<float>(12);
  const auto h = kjit::from_vector<kjit::half>({1, 2, 3, 4});
  const auto y = kjit::zeros<float>(3);
  sum.launch(kjit::Grid{}, x.slice({4}), h, y.reinterpret(kjit::DType::vector(y.dtype(), 3)));
  EXPECT_THAT(y.to_vector(), ElementsAre(19, 3, 4));
  sum.launch(kjit::Grid{}, x.reinterpret(kjit::DType::vector(x.dtype(), 4)), h, y);
  EXPECT_EQ(y.to_vector()[0], 11);
  EXPECT_REFUSED(ArgumentError, "not aligned to 16 bytes",
                 sum.launch(kjit::Grid{}, x.slice({1, 9}), h, y));
  EXPECT_REFUSED(ArgumentError, "not aligned to 4 bytes",
                 sum.launch(kjit::Grid{}, x, h.slice({1, 3}), y));
  EXPECT_REFUSED(ArgumentError, "not a multiple of 4",
                 sum.launch(kjit::Grid{}, x.slice({0, 7}), h, y));
  EXPECT_REFUSED(ArgumentError, "got Array<int>",
                 sum.launch(kjit::Grid{}, kjit::zeros<int>(8), h, y));
}

struct TensorMaps : GpuTest {
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped() && here().compute_capability().major < 9)
      GTEST_SKIP() << "it needs capability 9.0";
  }

  static kjit::Kernel kernel(const char* name) {
    static const kjit::Module module = kjit::Module::from_cuda(R"src(
      #include <cuda.h>
      __shared__ alignas(1024) float tile[256];
      __device__ unsigned place(const void* shared) { return __cvta_generic_to_shared(shared); }
      __device__ void fetch(const CUtensorMap& map, int column, int row, int count) {
        __shared__ unsigned long barrier;
        asm volatile(R"({
          mbarrier.init.shared.b64 [%0], 1;
          fence.proxy.async;
          mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;
          cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%3, {%4, %5}], [%0];
          .reg .pred done;
          again: mbarrier.try_wait.parity.shared.b64 done, [%0], 0;
          @!done bra again;
        })" :: "r"(place(&barrier)), "r"(4 * count), "r"(place(tile)), "l"(&map), "r"(column), "r"(row) : "memory");
      }
      __global__ void load(const __grid_constant__ CUtensorMap map, int column, int row, int count, float* out) {
        fetch(map, column, row, count);
        for (int i = 0; i < count; ++i) out[i] = tile[i];
      }
      __device__ void store(const CUtensorMap& map) {
        asm volatile(R"(
          cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];
          cp.async.bulk.commit_group;
          cp.async.bulk.wait_group 0;)" :: "l"(&map), "r"(place(tile)) : "memory");
      }
      struct Source { CUtensorMap map; };
      __global__ void move(const __grid_constant__ Source from, const __grid_constant__ CUtensorMap to) {
        fetch(from.map, 0, 0, 8);
        store(to);
      }
      __global__ void last_word(const __grid_constant__ CUtensorMap map, unsigned long* y) { *y = map.opaque[15]; }
    )src");
    return module.kernel(name);
  }

  static std::vector<float> load(const kjit::TensorMap& map, int row, int column, int count) {
    const auto out = kjit::zeros<float>(count);
    kernel("load").launch(kjit::Grid{}, map, column, row, count, out);
    return out.to_vector();
  }
};

TEST_F(TensorMaps, FollowTheirOptions) {
  using Map = kjit::TensorMapOptions;
  const auto x = kjit::arange<float>(8 * 32).reshape({8, 32});
  const auto part = x.slice({1, 4}, {4, 10});
  EXPECT_THAT(load({part, {.box = {2, 4}, .l2_promotion = Map::L2Promotion::bytes128}}, 1, 4, 8),
              ElementsAre(72, 73, 0, 0, 104, 105, 0, 0));
  EXPECT_TRUE(std::isnan(load({part, {.box = {1, 4}, .fill = Map::Fill::nan}}, 0, 4, 4)[3]));
  EXPECT_EQ(load({x, {.box = {4, 4}, .element_strides = {2, 1}}}, 0, 0, 8)[4], 64);
  EXPECT_EQ(load({x, {.box = {2, 32}, .swizzle = Map::Swizzle::bytes128}}, 0, 0, 64)[32], 36);
  EXPECT_THAT(kjit::TensorMap(x.reshape({2, 4, 32}),
                              {.box = {1, 1, 8}, .interleave = Map::Interleave::bytes16})
                  .bytes(),
              testing::Contains(Not(std::byte{0})));
  EXPECT_REFUSED(ArgumentError, "has 262144 bytes", kjit::TensorMap(x, {.box = {256, 256}}));
  EXPECT_REFUSED(ArgumentError, "got an empty TensorMap handle", load({}, 0, 0, 4));
  EXPECT_REFUSED(ArgumentError, "needs int, got a tensor map",
                 kernel("load").launch(kjit::Grid{}, kjit::TensorMap(x, {.box = {1, 4}}),
                                       kjit::TensorMap(x, {.box = {1, 4}}), 0, 0, x));
}

TEST_F(TensorMaps, AreOrderedAndKeepTheirArraysAloneOrInAStruct) {
  struct Source {
    CUtensorMap map;
  };
  const kjit::Kernel move = kernel("move");
  move.attributes();
  const auto to = kjit::zeros<float>({2, 4});
  const kjit::Stream stream;
  const auto work = [&] {
    const kjit::TensorMap from(kjit::full<float>({2, 4}, 7), {.box = {2, 4}});
    delay(stream);
    move.launch(stream, kjit::Grid{},
                kjit::with_arrays(Source{from.as<CUtensorMap>()}, {.reads = {from}}),
                kjit::TensorMap(to, {.box = {2, 4}}));
  };
  work();
  const auto reuse = kjit::full<float>({2, 4}, 9);
  EXPECT_THAT(to.to_vector(), Each(7));
  const kjit::Graph graph = kjit::capture(stream, work);
  to.zero();
  graph.launch(stream);
  EXPECT_THAT(to.to_vector(), Each(7));
}

TEST_F(TensorMaps, AStructOfTheSameSizePassesWhateverItsAlignment) {
  struct alignas(64) OfCuda12 {
    std::array<unsigned long, 16> words;
  } map{};
  map.words[15] = 8;
  const auto y = kjit::zeros<unsigned long>(1);
  kernel("last_word").launch(kjit::Grid{}, map, y);
  EXPECT_THAT(y.to_vector(), ElementsAre(8));
  EXPECT_REFUSED(ArgumentError, "got a struct of 120 bytes",
                 kernel("last_word").launch(kjit::Grid{}, std::array<long, 15>(), y));
}

struct MoreTextures : CudaTest {
  static kjit::Kernel kernel(const char* name) {
    static const kjit::Module module = kjit::Module::from_cuda(R"(
      #define READ(name, value) __global__ void name(cudaTextureObject_t t, float x, float y, int layer, float* out) { *out = value; }
      READ(linear, tex1Dfetch<float>(t, int(x)))
      READ(linear4, tex1Dfetch<float4>(t, int(x)).z)
      READ(line, tex1D<float>(t, x))
      READ(plane, tex2D<float>(t, x, y))
      READ(lines, tex1DLayered<float>(t, x, layer))
      READ(planes, tex2DLayered<float>(t, x, y, layer))
      __global__ void stamp(cudaSurfaceObject_t s) { surf2DLayeredwrite(-1.0f, s, 4, 0, 1); })");
    return module.kernel(name);
  }

  static float read(const char* name, const kjit::Texture& texture, double x, double y = 0,
                    int layer = 0) {
    const auto out = kjit::zeros<float>(1);
    kernel(name).launch(kjit::Grid{}, texture, x, y, layer, out);
    return out.to_vector()[0];
  }
};

TEST_F(MoreTextures, LieOverAnArrayAndFollowItsWrites) {
  const auto x = kjit::arange<float>(1 << 20);
  EXPECT_EQ(read("linear", kjit::Texture(x.clone()), 1'000'000), 1'000'000);
  EXPECT_EQ(read("linear4", kjit::Texture(x.reshape({1 << 18, 4}), {}, 4), 3), 14);
  EXPECT_EQ(read("linear4", kjit::Texture(x.reinterpret(kjit::DType::vector(x.dtype(), 4))), 3),
            14);
  const kjit::Texture pitched(x.reshape({1024, 1024}).slice({}, {0, 5}),
                              {.filter = kjit::TextureOptions::Filter::linear});
  EXPECT_EQ(read("plane", pitched, 1, 2.5), 2048.5);
  EXPECT_EQ(read("plane", pitched, 99, 0.5), 4);
  const kjit::Stream stream;
  delay(stream);
  x.zero(stream);
  EXPECT_EQ(read("plane", pitched, 1, 2.5), 0);
  EXPECT_REFUSED(ArgumentError, "must start at a multiple of", kjit::Texture(x.slice({1})));
}

TEST_F(MoreTextures, HaveLayers) {
  const auto lines = kjit::CudaArray::layered(kjit::dtype_of<float>(), {3, 8});
  lines.copy_from(kjit::arange<float>(24).reshape({3, 8}));
  EXPECT_EQ(read("lines", kjit::Texture(lines), 5, 0, 2), 21);
  const auto planes = kjit::CudaArray::layered(kjit::dtype_of<float>(), {2, 3, 4});
  planes.copy_from(kjit::arange<float>(24).reshape({2, 3, 4}));
  kernel("stamp").launch(kjit::Grid{}, kjit::Surface(planes));
  EXPECT_EQ(read("planes", kjit::Texture(planes), 3, 1, 1), 19);
  EXPECT_EQ(read("planes", kjit::Texture(planes), 1, 0, 1), -1);
  EXPECT_REFUSED(ArgumentError, "beyond the limit of [2048,",
                 kjit::CudaArray::layered(kjit::dtype_of<float>(), {2049, 8}));
}

TEST_F(MoreTextures, OfOneDimensionMayBeWiderThanASurface) {
  constexpr int width = 131'072;
  const kjit::CudaArray line(kjit::dtype_of<float>(), width);
  line.copy_from(kjit::arange<float>(width));
  EXPECT_EQ(read("line", kjit::Texture(line), width - 1), width - 1);
  EXPECT_REFUSED(ArgumentError, "a surface of [131072] is beyond the limit of [32768]",
                 kjit::Surface{line});
}

}  // namespace
}  // namespace testing_kjit
