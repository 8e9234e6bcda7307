#pragma once

// Checks of the fast ways to copy and fill, for real devices and for the fake driver.

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <random>

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {

/// Bytes with no short period, so that a misplaced run of them shows.
inline std::vector<unsigned char> noise(std::size_t size) {
  std::vector<unsigned char> bytes(size + 8);
  unsigned char* data = bytes.data();
  for (std::uint64_t at = 0, state = size; at < size; at += 8) {
    state = (state * 6364136223846793005U) + 1442695040888963407U;
    const std::uint64_t word = state ^ (state >> 32);
    std::memcpy(data + at, &word, 8);
  }
  bytes.resize(size);
  return bytes;
}

/// Copies between views of two arrays of `shape`, and compares all of the destination, so also what
/// lies around its view, with the result on the CPU.
template <class To, class From>
void check_views(std::size_t size, kjit::DType type, const kjit::Shape& shape, To to, From from) {
  for (const std::int64_t extent : shape) size *= static_cast<std::size_t>(extent);
  const auto result_on = [&](const kjit::Device& device) {
    const auto view = [&](const kjit::AnyArray& bytes) {
      return bytes.reinterpret(type).reshape(shape);
    };
    const kjit::Array<unsigned char> bytes = kjit::zeros<unsigned char>(size, device);
    const kjit::AnyArray source = from(view(kjit::from_vector(noise(size), device)));
    kjit::copy(to(view(bytes)), source);
    std::vector<std::byte> given(source.size_bytes());
    std::vector<std::byte> arrived(source.size_bytes());
    source.read_bytes(given);
    to(view(bytes)).read_bytes(arrived);
    EXPECT_TRUE(arrived == given) << type.name() << shape.to_string() << " on " << device.id();
    return bytes.to_vector();
  };
  EXPECT_TRUE(result_on(kjit::current_device()) == result_on(kjit::device("cpu")))
      << type.name() << shape.to_string();
}

template <class T>
void check_transposes_of() {
  using View = const kjit::AnyArray&;
  const auto check = [](const kjit::Shape& shape, auto to, auto from) {
    check_views(sizeof(T), kjit::dtype_of<T>(), shape, to, from);
  };
  const auto whole = [](View x) { return x; };
  check({128, 128}, whole, [](View x) { return x.transpose(); });
  check(
      {140, 140}, [](View x) { return x.slice({1, 66}, {3, 134}).transpose(); },
      [](View x) { return x.slice({135, 4, -1}, {130, 0, -2}); });
  check(
      {2, 33, 3, 33}, [](View x) { return x.slice({}, {}, {}, {.step = -1}); },
      [](View x) { return x.slice({.step = -1}).transpose({0, 3, 2, 1}); });
}

inline void check_transposes() {
  check_transposes_of<std::uint8_t>();
  check_transposes_of<std::uint16_t>();
  check_transposes_of<float>();
  check_transposes_of<double>();
  check_transposes_of<std::complex<double>>();
}

/// Fills stretches that begin and end anywhere in a 16-byte word, and expects no more to change.
template <std::size_t size>
void check_contiguous_fills_of() {
  using Element = std::array<unsigned char, size>;
  Element value{};
  std::iota(value.begin(), value.end(), 1);
  for (const std::size_t start : {0U, 8U, 125U}) {
    for (const std::size_t count : {std::size_t{1}, std::size_t{6}, (50'000 / size) + 1}) {
      const std::size_t end = start + (count * size);
      std::vector<unsigned char> expected(end + 300);
      for (std::size_t at = start; at < end; at += size) std::ranges::copy(value, &expected[at]);
      const auto bytes = kjit::zeros<unsigned char>(expected.size());
      kjit::AnyArray(bytes)
          .slice({static_cast<std::int64_t>(start), static_cast<std::int64_t>(end)})
          .reinterpret(kjit::dtype_of<Element>())
          .fill_bytes(std::as_bytes(std::span(value)));
      EXPECT_TRUE(bytes.to_vector() == expected) << count << " of " << size << " at " << start;
    }
  }
}

inline void check_contiguous_fills() {
  check_contiguous_fills_of<2>();
  check_contiguous_fills_of<3>();
  check_contiguous_fills_of<8>();
  check_contiguous_fills_of<12>();
  check_contiguous_fills_of<16>();
  check_contiguous_fills_of<255>();
  check_contiguous_fills_of<256>();
}

/// More than goes round the pinned ring once, with a ragged end.
inline constexpr std::size_t large_transfer = (std::size_t{33} << 20) + 5;

/// There and back, after work that is still queued, reusing the source at once.
inline void check_large_round_trip(const kjit::Device& device) {
  const std::vector<unsigned char> expected = noise(large_transfer);
  std::vector<unsigned char> host = expected;
  const auto borrowed = kjit::wrap(host.data(), host.size(), kjit::device("cpu"));
  const auto there = kjit::zeros<unsigned char>(host.size(), device);
  kjit::copy(there, borrowed);
  std::memset(host.data(), 1, host.size());
  kjit::copy(borrowed, there);
  EXPECT_TRUE(host == expected);
}

/// Copies and fills through a permutation that is also the destination.
inline void check_own_indices(const kjit::Place& place, const kjit::Stream& stream, int count) {
  std::vector<int> order(static_cast<std::size_t>(count));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937(1));
  std::vector<int> inverse(order.size());
  for (std::size_t i = 0; i < order.size(); ++i)
    inverse[static_cast<std::size_t>(order[i])] = static_cast<int>(i);

  const kjit::Array<int> x = kjit::from_vector(order, place);
  const kjit::Array<int> counting = kjit::arange<int>(count, place);
  kjit::copy(x.indexed({x}), counting, stream);
  EXPECT_EQ(x.to_vector(), inverse);
  const kjit::Array<int> joined = kjit::bucketed({x.slice({0, 7}), x.slice({7, count})});
  kjit::copy(joined.indexed({x.slice({.step = -1})}), counting.slice({.step = -1}), stream);
  EXPECT_EQ(x.to_vector(), order);
  x.indexed({x}).fill(-1, stream);
  EXPECT_THAT(x.to_vector(), Each(-1));
}

}  // namespace testing_kjit
