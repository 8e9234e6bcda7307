// Textures and surfaces give what an H200 gave.

#include "tests/ptx/answers.hpp"

namespace testing_kjit::ptx {
namespace {

using Options = kjit::TextureOptions;

constexpr const char* sampling_source = R"(
__device__ float at(unsigned axis, float scale) {
  unsigned bits = (threadIdx.x * 3 + axis + 1) * 2654435761U;
  bits = (bits ^ bits >> 15) * 2246822519U;
  return scale * ((bits >> 12) * 0x1p-20f * 2.5f - 0.75f);
}
#define READ(name, ...) \
  extern "C" __global__ void name(cudaTextureObject_t t, float s, float4* out) { out[threadIdx.x] = __VA_ARGS__; }
READ(line, tex1D<float4>(t, at(0, s)))
READ(plane, tex2D<float4>(t, at(0, s), at(1, s)))
READ(volume, tex3D<float4>(t, at(0, s), at(1, s), at(2, s)))
READ(lines, tex1DLayered<float4>(t, at(0, s), threadIdx.x % 5))
READ(planes, tex2DLayered<float4>(t, at(0, s), at(1, s), threadIdx.x % 5))
READ(level, tex2DLod<float4>(t, at(0, s), at(1, s), 0))
READ(gather, tex2Dgather<float4>(t, at(0, s), at(1, s), 1))
READ(fetch, tex1Dfetch<float4>(t, int(at(0, s))))
#define MOVE(name, mode) \
  extern "C" __global__ void name(cudaSurfaceObject_t t, float s, float4* out) { \
    out[threadIdx.x] = surf2Dread<float4>(t, 16 * int(at(0, s)), int(at(1, s)), mode); }
MOVE(clamped, cudaBoundaryModeClamp)
MOVE(zeroed, cudaBoundaryModeZero)
)";

template <class T>
kjit::Array<T> texels_for(kjit::Shape shape, int channels) {
  if (channels > 1) shape.push_back(channels);
  const kjit::Array<T> array = kjit::empty<T>(shape);
  std::vector<T> values;
  for (int i = 0; i < array.size(); ++i) {
    const int byte = (i * 89 % 256) - (std::is_unsigned_v<T> ? 0 : 128);
    values.push_back(std::is_integral_v<T>
                         ? static_cast<T>(static_cast<float>(byte * (sizeof(T) == 2 ? 256 : 1)))
                         : static_cast<T>(static_cast<float>(byte) / 128));
  }
  kjit::copy(array, kjit::from_vector(values).reshape(shape));
  return array;
}

class Samples {
 public:
  void add(const std::string& name, const char* kernel, const auto& object, float scale) {
    const auto out = kjit::zeros<float>(4 * 48);
    module_.kernel(kernel).launch(kjit::Grid{.threads = {48}}, object, scale, out);
    Answer& answer = all.emplace_back(Answer{.name = kernel + (' ' + name)});
    for (const float value : out.to_vector())
      answer.bits.push_back(std::bit_cast<std::uint32_t>(value));
  }

  template <class T>
  static kjit::CudaArray image(const kjit::Shape& shape, int channels, bool is_layered = false) {
    const kjit::CudaArray made =
        is_layered ? kjit::CudaArray::layered(kjit::dtype_of<T>(), shape, channels)
                   : kjit::CudaArray(kjit::dtype_of<T>(), shape, channels);
    made.copy_from(texels_for<T>(shape, channels));
    return made;
  }

  template <class T>
  void add_type(Options::Read read) {
    for (const int channels : {1, 2, 4}) {
      add(kjit::dtype_of<T>().name() + " x" + std::to_string(channels) +
              (read == Options::Read::element ? "" : " as float"),
          "plane", kjit::Texture(image<T>({5, 7}, channels), {.read = read}), 6);
    }
  }

  void add_modes(const char* kernel, const kjit::CudaArray& array) {
    for (int choice = 0; choice < 16; ++choice) {
      const auto address = static_cast<Options::Address>(choice % 4);
      const Options options{{address, address, address},
                            static_cast<Options::Filter>(choice / 4 % 2),
                            {},
                            choice >= 8};
      if (choice < 8 && choice % 2 == 0) continue;  // They repeat only with normalised coordinates.
      add("mode " + std::to_string(choice), kernel, kjit::Texture(array, options),
          choice >= 8 ? 1.0F : 6.0F);
    }
  }

  std::vector<Answer> all;

 private:
  kjit::Module module_ = kjit::Module::from_cuda(sampling_source);
};

std::vector<Answer> texture_answers() {
  Samples samples;
  samples.add_modes("line", Samples::image<float>({7}, 4));
  samples.add_modes("plane", Samples::image<float>({5, 7}, 4));
  samples.add_modes("volume", Samples::image<float>({3, 5, 7}, 4));
  samples.add_modes("lines", Samples::image<float>({4, 7}, 4, true));
  samples.add_modes("planes", Samples::image<float>({4, 5, 7}, 4, true));
  samples.add_type<float>(Options::Read::element);
  samples.add_type<kjit::half>(Options::Read::element);
  for (const auto read : {Options::Read::element, Options::Read::normalized_float}) {
    samples.add_type<std::uint8_t>(read);
    samples.add_type<std::int8_t>(read);
    samples.add_type<std::int16_t>(read);
  }
  const kjit::CudaArray plane = Samples::image<float>({5, 7}, 4);
  for (const char* kernel : {"level", "gather"}) samples.add("", kernel, kjit::Texture(plane), 6);
  for (const char* kernel : {"clamped", "zeroed"}) samples.add("", kernel, kjit::Surface(plane), 6);
  samples.add("", "fetch", kjit::Texture(texels_for<float>({7}, 4), {}, 4), 6);
  samples.add("pitched", "plane", kjit::Texture(texels_for<float>({5, 8}, 4), {}, 4), 6);
  return samples.all;
}

SCENARIO(record_textures) {
  print_record(texture_answers(), !arguments.empty());
  return 0;
}

ON_EVERY_DEVICE(Sampling);

TEST_P(Sampling, GivesWhatAGpuGave) { expect_as_recorded(texture_answers(), "textures.txt"); }

}  // namespace
}  // namespace testing_kjit::ptx
