#pragma once

// How the lanes of a warp hold the matrices of `mma` and `wmma`.

#include <bit>
#include <cstdint>

namespace kjit::simt {

enum class Element : std::uint8_t { f16, bf16, tf32, f32, f64, s32, s8, u8, s4, u4, b1 };

constexpr unsigned bits_of(Element element) {
  constexpr unsigned bits[] = {16, 16, 32, 32, 64, 32, 8, 8, 4, 4, 1};
  return bits[static_cast<unsigned>(element)];
}

/// A lane's share of one matrix. Its elements are counted from the low bits of its first register.
struct Fragment {
  enum Role : std::uint8_t { a, b, accumulator };
  struct Place {
    unsigned row;
    unsigned column;
  };

  Role role;
  Element element;
  unsigned rows;
  unsigned columns;

  constexpr unsigned elements() const { return rows * columns / 32; }
  constexpr unsigned in_register() const {
    return element == Element::f64 ? 1 : 32 / bits_of(element);
  }
  constexpr unsigned registers() const { return elements() / in_register(); }
  /// The neighbouring elements that a lane holds.
  constexpr unsigned run() const { return role == accumulator ? 2 : in_register(); }

  /// Where lane 0 has an element. A matrix is cut into tiles of 8 by 4 runs, listed column by
  /// column. Lane n is n / 4 further across the runs, and n % 4 runs further along them.
  constexpr Place first_place(unsigned index) const {
    const unsigned tile = index / run();
    if (role == b) {
      const unsigned down = rows / (4 * run());
      return {(tile % down * 4 * run()) + (index % run()), tile / down * 8};
    }
    const unsigned down = rows / 8;
    return {tile % down * 8, (tile / down * 4 * run()) + (index % run())};
  }

  constexpr Place place(unsigned lane, unsigned index) const {
    const Place first = first_place(index);
    const unsigned across = lane / 4;
    const unsigned along = lane % 4 * run();
    return role == b ? Place{first.row + along, first.column + across}
                     : Place{first.row + across, first.column + along};
  }
};

/// D = A B + C, where A is `m` by `k`, and B is `k` by `n`.
struct Product {
  enum Flags : std::uint8_t {
    saturates = 1,
    counts_xor = 2,  ///< For single bits; else it counts their `and`.
    /// The first tensor cores' shape, in which each 8 lanes have a product of their own.
    in_quads = 4,
    a_by_columns = 8,
    b_by_rows = 16,
    /// A holds half of each row, and its metadata says which.
    sparse = 32
  };

  std::uint8_t m, n;
  std::uint8_t log_k;
  Element a, b, c, d;
  /// Flags, and the Rounding of doubles in the two top bits.
  std::uint8_t flags;

  constexpr unsigned k() const { return 1U << log_k; }
  /// The products in each sum.
  constexpr unsigned terms() const { return (flags & sparse) != 0 ? k() / 2 : k(); }
  constexpr Fragment of_a() const { return {Fragment::a, a, m, terms()}; }
  constexpr Fragment of_b() const { return {Fragment::b, b, k(), n}; }
  constexpr Fragment of_c() const { return {Fragment::accumulator, c, m, n}; }
  constexpr Fragment of_d() const { return {Fragment::accumulator, d, m, n}; }

  /// In a request, the Product is the first word. A's registers, B's and C's follow, each
  /// from a fixed word on.
  static constexpr unsigned first_a = 1, first_b = 9, first_c = 17;
  /// A sparse A leaves room for its metadata, and for the choice of the lanes whose metadata
  /// counts.
  static constexpr unsigned metadata = 7, selector = 8;
  constexpr std::uint64_t as_word() const { return std::bit_cast<std::uint64_t>(*this); }
};

}  // namespace kjit::simt
