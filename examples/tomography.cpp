// Reconstructs a CT slice from parallel-beam projections by Landweber's iteration. The kernels
// interpolate through textures and write through surfaces. One iteration is captured as a graph,
// and replayed.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <kjit/kjit.hpp>
#include <numbers>
#include <string>
#include <vector>

namespace {

// Lengths are in pixels, from the centre. At an angle a, the point (x, y) falls on the detector at
// x cos a + y sin a.
constexpr const char* source = R"(
// The textures have normalised coordinates, and are zero outside.
__device__ float sample_image(cudaTextureObject_t image, float x, float y) {
  return tex2D<float>(image, x / SIZE + 0.5f, y / SIZE + 0.5f);
}

// One thread for each ray: what was measured, less what the image so far would give.
__global__ void project(cudaTextureObject_t image, const float* measured,
                        cudaSurfaceObject_t residual) {
  const int bin = blockIdx.x * blockDim.x + threadIdx.x;
  const int angle = blockIdx.y * blockDim.y + threadIdx.y;
  if (bin >= BINS || angle >= ANGLES) return;
  float s, c;
  sincospif(float(angle) / ANGLES, &s, &c);
  const float across = bin + 0.5f - BINS / 2.0f;
  float sum = 0;
  for (int step = 0; step < BINS; ++step) {
    const float along = step + 0.5f - BINS / 2.0f;
    sum += sample_image(image, across * c - along * s, across * s + along * c);
  }
  surf2Dwrite(measured[angle * BINS + bin] - sum, residual, bin * int(sizeof(float)), angle);
}

// One thread for each pixel: adds the residuals of the rays through it. No density is negative.
__global__ void correct(cudaTextureObject_t residual, float gain, cudaSurfaceObject_t image) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int row = blockIdx.y * blockDim.y + threadIdx.y;
  if (column >= SIZE || row >= SIZE) return;
  const float x = column + 0.5f - SIZE / 2.0f, y = row + 0.5f - SIZE / 2.0f;
  float sum = 0;
  for (int angle = 0; angle < ANGLES; ++angle) {
    float s, c;
    sincospif(float(angle) / ANGLES, &s, &c);
    sum += tex2D<float>(residual, (x * c + y * s) / BINS + 0.5f, (angle + 0.5f) / ANGLES);
  }
  const int byte = column * int(sizeof(float));
  surf2Dwrite(fmaxf(surf2Dread<float>(image, byte, row) + gain * sum, 0.0f), image, byte, row);
}
)";

constexpr int size = 128;
constexpr int bins = 192;  // They span the image's diagonal.
constexpr int angles = 64;
constexpr int iterations = 50;
// Projecting and projecting back scales an image by at most about angles * size. The iteration
// converges for a gain below twice the inverse of that.
constexpr double gain = 1.5 / (angles * size);

/// The object. Where discs overlap, their densities add.
constexpr struct {
  double x, y, radius, density;
} discs[] = {
    {0, 0, 56, 1}, {0, 0, 49, -0.6}, {-18, -14, 15, 0.5}, {22, 8, 11, -0.4}, {-6, 27, 7, 0.6}};

double centred(int index, int count) { return index + 0.5 - (count / 2.0); }
double radians(int angle) { return std::numbers::pi * angle / angles; }

/// The exact line integrals, by angle and bin.
std::vector<float> scan() {
  std::vector<float> measured;
  for (int angle = 0; angle < angles; ++angle) {
    for (int bin = 0; bin < bins; ++bin) {
      double sum = 0;
      for (const auto& disc : discs) {
        const double miss = centred(bin, bins) - (disc.x * std::cos(radians(angle))) -
                            (disc.y * std::sin(radians(angle)));
        sum += disc.density * 2 *
               std::sqrt(std::max((disc.radius * disc.radius) - (miss * miss), 0.0));
      }
      measured.push_back(static_cast<float>(sum));
    }
  }
  return measured;
}

std::vector<float> reconstruct(const kjit::Module& module, const std::vector<float>& measured) {
  const kjit::Stream stream;
  const kjit::StreamScope scope(stream);
  const kjit::Array<float> sinogram = kjit::from_vector(measured);
  const kjit::Array<float> pixels = kjit::zeros<float>({size, size});
  const kjit::CudaArray image(kjit::dtype_of<float>(), {size, size});
  const kjit::CudaArray residual(kjit::dtype_of<float>(), {angles, bins});
  image.copy_from(pixels);

  constexpr auto border = kjit::TextureOptions::Address::border;
  const kjit::TextureOptions smooth{.address = {border, border, border},
                                    .filter = kjit::TextureOptions::Filter::linear,
                                    .normalized_coordinates = true};
  const kjit::Texture image_in(image, smooth);
  const kjit::Texture residual_in(residual, smooth);
  const kjit::Surface image_out(image);
  const kjit::Surface residual_out(residual);
  const auto over = [](int width, int height) {
    return kjit::Grid{.blocks = {(width + 15) / 16, (height + 15) / 16}, .threads = {16, 16}};
  };

  const kjit::Graph iteration = kjit::capture(stream, [&] {
    module.kernel("project").launch(over(bins, angles), image_in, sinogram, residual_out);
    module.kernel("correct").launch(over(size, size), residual_in, gain, image_out);
  });
  for (int i = 0; i < iterations; ++i) iteration.launch(stream);
  image.copy_to(pixels);
  return pixels.to_vector();
}

/// A host's stand-in for a texture: bilinear about the centre, and zero outside.
struct Plane {
  int height, width;
  std::vector<double> values =
      std::vector<double>(static_cast<std::size_t>(height) * static_cast<std::size_t>(width));

  double& at(int row, int column) {
    const int index = (row * width) + column;
    return values[static_cast<std::size_t>(index)];
  }
  double sample(double x, double y) {
    x -= centred(0, width);
    y -= centred(0, height);
    const int left = static_cast<int>(std::floor(x));
    const int top = static_cast<int>(std::floor(y));
    double sum = 0;
    for (int row = std::max(top, 0); row < std::min(top + 2, height); ++row) {
      for (int column = std::max(left, 0); column < std::min(left + 2, width); ++column)
        sum += (1 - std::abs(y - row)) * (1 - std::abs(x - column)) * at(row, column);
    }
    return sum;
  }
};

std::vector<double> reconstruct_on_host(const std::vector<float>& measured) {
  Plane image{size, size};
  Plane residual{angles, bins};
  for (int i = 0; i < iterations; ++i) {
    residual.values.assign(measured.begin(), measured.end());
    for (int angle = 0; angle < angles; ++angle) {
      const double c = std::cos(radians(angle));
      const double s = std::sin(radians(angle));
      for (int bin = 0; bin < bins; ++bin) {
        for (int step = 0; step < bins; ++step) {
          const double across = centred(bin, bins);
          const double along = centred(step, bins);
          residual.at(angle, bin) -=
              image.sample((across * c) - (along * s), (across * s) + (along * c));
        }
      }
    }
    for (int angle = 0; angle < angles; ++angle) {
      const double c = std::cos(radians(angle));
      const double s = std::sin(radians(angle));
      for (int row = 0; row < size; ++row) {
        for (int column = 0; column < size; ++column) {
          const double across = (centred(column, size) * c) + (centred(row, size) * s);
          image.at(row, column) += gain * residual.sample(across, centred(angle, angles));
        }
      }
    }
    for (double& value : image.values) value = std::max(value, 0.0);
  }
  return image.values;
}

double density(double x, double y) {
  double sum = 0;
  for (const auto& disc : discs)
    sum += std::hypot(x - disc.x, y - disc.y) < disc.radius ? disc.density : 0;
  return sum;
}

}  // namespace

int main() try {
  const kjit::Module module =
      kjit::Module::from_cuda(source, {.defines = {{"SIZE", std::to_string(size)},
                                                   {"BINS", std::to_string(bins)},
                                                   {"ANGLES", std::to_string(angles)}},
                                       .name = "tomography.cu"});

  const std::vector<float> measured = scan();
  const std::vector<float> image = reconstruct(module, measured);
  const std::vector<double> expected = reconstruct_on_host(measured);
  double worst = 0;
  double squares = 0;
  std::size_t i = 0;
  for (int row = 0; row < size; ++row) {
    for (int column = 0; column < size; ++column, ++i) {
      const double error = std::abs(image[i] - expected[i]);
      worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
      squares += std::pow(image[i] - density(centred(column, size), centred(row, size)), 2);
    }
  }
  const double miss = std::sqrt(squares) / size;
  // A texture unit's interpolation weights have only 8 bits, so agreement is far from float's.
  const bool is_right = worst < 0.01 && miss < 0.08;
  std::printf("%d iterations: off the object by %.3f RMS, error against the host %.1e: %s\n",
              iterations, miss, worst, is_right ? "ok" : "WRONG");
  return is_right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
