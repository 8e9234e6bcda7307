#pragma once

// Edge and random operands. The recorded answers depend on every bit of them.

#include <bit>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace testing_kjit::ptx {

/// The first rows hold every pair of edges.
inline constexpr std::size_t rows = 1024;
inline constexpr std::size_t columns = 4;

struct Format {
  unsigned exponent = 0;
  unsigned fraction = 0;
};

/// With no exponent for an integer.
inline Format format_of(const std::string& type) {
  if (type.starts_with("f16")) return {5, 10};
  if (type.starts_with("bf16")) return {8, 7};
  return type == "f32" ? Format{8, 23} : type == "f64" ? Format{11, 52} : Format();
}

inline unsigned bits_of(const std::string& type) {
  if (type == "pred") return 1;
  return type.ends_with("x2")
             ? 32
             : static_cast<unsigned>(std::stoi(type.substr(type.find_first_of("123468"))));
}

inline std::vector<std::uint64_t> edges_of(Format format, unsigned bits) {
  const std::uint64_t one = 1;
  const std::uint64_t sign =
      one << (format.exponent != 0 ? format.exponent + format.fraction : bits - 1);
  if (format.exponent == 0) {
    return {0,
            1,
            2,
            3,
            31,
            32,
            127,
            128,
            255,
            256,
            0x7fff,
            0x8000,
            0xffff,
            0x7fffff,
            0x1000001,
            sign - 1,
            sign,
            sign + 1,
            -one,
            -(2 * one),
            -(128 * one),
            -(129 * one),
            0x80000000,
            (one << 53) + 1};
  }
  const std::uint64_t unit = one << format.fraction;
  const std::uint64_t infinity = sign - unit;
  const std::uint64_t unity = (infinity / 2) & -unit;
  std::vector<std::uint64_t> edges = {0,
                                      1,
                                      unit - 1,
                                      unit,
                                      unity - 1,
                                      unity,
                                      unity - unit,
                                      unity + (unit / 2),
                                      unity + (15 * unit),
                                      infinity - 1,
                                      infinity,
                                      infinity + (unit / 2) + 5};
  for (std::size_t i = 0; i < 12; ++i) edges.push_back(edges[i] | sign);
  return edges;
}

/// Row by row. `type` may start with `~`.
inline std::vector<std::uint64_t> operands_of(std::string type) {
  const bool is_tame = type.starts_with('~');
  type.erase(0, is_tame ? 1 : 0);
  const Format format = format_of(type);
  const std::vector<std::uint64_t> edges = edges_of(format, bits_of(type));
  std::mt19937_64 random(16);  // NOLINT(cert-msc51-cpp): the same operands each time.
  const auto real_near_one = [&](std::uint64_t spread) {
    const std::uint64_t exponent =
        (std::uint64_t{1} << (format.exponent - 1)) - 1 - (spread / 2) + (random() % spread);
    std::uint64_t fraction = random() >> (64 - format.fraction);
    if (random() % 4 == 0)
      fraction &= ~std::uint64_t{0} << (random() % format.fraction);  // For ties.
    return (((random() % 2) << format.exponent | exponent) << format.fraction) | fraction;
  };
  const auto value = [&](std::size_t row, std::size_t column) -> std::uint64_t {
    if (type == "pred") return row / 32 % 4 == 0 ? row / 128 % 2 : random() % 2;
    if (is_tame) return format.exponent == 0 ? random() % 71 : real_near_one(12);
    if (row < edges.size() * edges.size())
      return edges[column == 0   ? row % edges.size()
                   : column == 1 ? row / edges.size()
                                 : random() % edges.size()];
    if (format.exponent != 0 && row % 3 != 0)
      return real_near_one(row % 3 == 1 || format.exponent == 5 ? 8 : 136);
    const std::uint64_t bits = random();
    return format.exponent == 0 && row % 2 == 0 ? bits >> (random() % 64) : bits;
  };
  std::vector<std::uint64_t> table;
  for (std::size_t i = 0; i < rows * columns; ++i) {
    table.push_back(value(i / columns, i % columns));
    if (type.ends_with("x2"))
      table.back() = (table.back() & 0xffff) | value(rows - 1 - (i / columns), i % columns) << 16;
  }
  return table;
}

}  // namespace testing_kjit::ptx
