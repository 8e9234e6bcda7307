// Device time of a matrix product in NVIDIA's tile C++, beside cuBLAS.

#include <cmath>
#include <cstdio>
#include <random>

#include "benchmarks/bare.hpp"
#include "benchmarks/cublas.hpp"
#include "tests/harness/tile_module.hpp"

namespace bench {
namespace {

using Halves = std::vector<kjit::Half>;

constexpr int product_side = 4096;
constexpr std::size_t product_elements = std::size_t{product_side} * product_side;
/// `rows` times `columns` in tile_product.cu.
constexpr std::size_t tile_elements = std::size_t{256} * 128;

/// Regular data would draw less power, and so let the GPU run faster than it does in real work.
Halves random_matrix(unsigned seed) {
  std::minstd_rand engine(seed);
  std::uniform_real_distribution<float> between(-1, 1);
  Halves matrix(product_elements);
  for (kjit::Half& element : matrix) element = kjit::Half(between(engine));
  return matrix;
}

/// Within two units in a half's last place, plus what the order of a sum can change.
bool is_close(kjit::Half found, double expected) {
  return std::abs(static_cast<float>(found) - expected) <= (std::abs(expected) / 512) + 0.01;
}

void check_product(const Halves& a, const Halves& b, const Halves& ours, const Halves& theirs) {
  for (std::size_t i = 0; i < product_elements; ++i)
    require(is_close(ours[i], static_cast<float>(theirs[i])), "an element, beside cuBLAS's");
  for (std::size_t i = 0; i < product_elements; i += 65521) {
    double sum = 0;
    for (std::size_t k = 0; k < product_side; ++k) {
      sum += double{static_cast<float>(a[i - (i % product_side) + k])} *
             static_cast<float>(b[(k * product_side) + (i % product_side)]);
    }
    require(is_close(ours[i], sum), "an element, beside the host's");
  }
}

}  // namespace

void measure_tile(Results& results) {
  const std::optional<kjit::Module> module = testing_kjit::tile_module("product");
  if (!module || !Cublas::is_installed()) {
    std::fprintf(
        stderr, "  the tile product was not measured: %s\n",
        module ? "cuBLAS was not found" : testing_kjit::why_no_tile_module("product").c_str());
    return;
  }
  BARE(cuCtxSetCurrent, kjit::current_device().native_handle());
  const kjit::Stream stream;
  const kjit::StreamScope scope(stream);
  const Cublas cublas(stream);
  const kjit::Kernel kernel = module->kernel("product");

  const Halves host_a = random_matrix(1);
  const Halves host_b = random_matrix(2);
  const auto a = kjit::from_vector(host_a);
  const auto b = kjit::from_vector(host_b);
  const auto ours = kjit::zeros<kjit::Half>(product_elements);
  const auto theirs = kjit::zeros<kjit::Half>(product_elements);
  const auto by_tiles = [&] {
    kernel.launch(kjit::Grid{.blocks = {product_elements / tile_elements}}, a, b, ours,
                  product_side);
  };
  const auto by_cublas = [&] { cublas.product(a.data(), b.data(), theirs.data(), product_side); };
  by_tiles();
  by_cublas();
  check_product(host_a, host_b, ours.to_vector(), theirs.to_vector());

  const auto [kjit_time, cublas_time] =
      compare(100, 10, timed_on(stream, by_tiles), timed_on(stream, by_cublas));
  results.push_back(
      {"half product in tile C++, 4,096^2", "cuBLAS", kjit_time, cublas_time, at_least(0.90)});
}

}  // namespace bench
