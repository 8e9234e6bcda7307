// `mma`, as the tensor cores of an H100 compute it.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "compiler/artifact/convention/fragments.hpp"
#include "kjit/half.hpp"
#include "runtime/backend/cpu/simt/rounding.hpp"
#include "runtime/backend/cpu/simt/warp_operations.hpp"

namespace kjit::detail {
namespace {

using simt::Element;
using simt::Fragment;
using simt::Product;

double decode(Element element, simt::Word bits) {
  const auto word = static_cast<std::uint32_t>(bits);
  switch (element) {
    case Element::f16:
      return static_cast<float>(std::bit_cast<half>(static_cast<std::uint16_t>(bits)));
    case Element::bf16:
      return std::bit_cast<float>(word << 16);
    case Element::tf32:
      return std::bit_cast<float>(word & ~0x1fffU);
    case Element::f32:
      return std::bit_cast<float>(word);
    case Element::f64:
      return std::bit_cast<double>(bits);
    case Element::s32:
    case Element::s8:
    case Element::s4:
      return static_cast<std::int32_t>(word << (32 - bits_of(element))) >> (32 - bits_of(element));
    default:
      return word & first_lanes(bits_of(element));
  }
}

/// Floats are cut off, and halves rounded.
simt::Word encode(Element element, double value) {
  if (element == Element::f64) return std::bit_cast<simt::Word>(value);
  if (element == Element::s32) return static_cast<std::uint32_t>(static_cast<std::int64_t>(value));
  if (std::isnan(value)) return element == Element::f16 ? 0x7fff : 0x7fffffff;
  if (std::abs(value) >= 0x1p128) value *= std::numeric_limits<double>::infinity();
  const auto nearest = static_cast<float>(value);
  const std::uint32_t cut =
      std::bit_cast<std::uint32_t>(nearest) - (std::abs(nearest) > std::abs(value) ? 1U : 0U);
  if (element == Element::f32) return cut;
  // An odd last bit keeps the second rounding right.
  return std::bit_cast<std::uint16_t>(
      half(std::bit_cast<float>(cut | (nearest != value ? 1U : 0U))));
}

/// The power of two that a number's exponent stands for; 0 for a zero.
double unit_of(double value, Element element) {
  const auto unit =
      std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & (std::uint64_t{0x7ff} << 52));
  return value == 0 ? 0 : std::max(unit, element == Element::f16 ? 0x1p-14 : 0x1p-126);
}

/// One operand, with the terms of each sum side by side.
struct Factors {
  Factors(const Fragment& shape, unsigned depth) : fragment(shape), terms(depth) {}

  std::size_t index_of(Fragment::Place place) const {
    return fragment.role == Fragment::b ? (place.column * terms) + place.row
                                        : (place.row * terms) + place.column;
  }

  Fragment fragment;
  unsigned terms;
  std::array<double, 4096> values;
  std::array<double, 4096> units;
};

class Multiplier {
 public:
  Multiplier(std::span<simt::Thread> warp, const Product& product, unsigned lanes)
      : warp_(warp),
        product_(product),
        lanes_(lanes),
        a_(product.of_a(), product.terms()),
        b_(product.of_b(), product.k()) {
    read(a_, Product::first_a);
    read(b_, Product::first_b);
  }

  void run() const {
    for (const unsigned lane : Members(lanes_)) {
      simt::Word* words = warp_[lane].request.words + Product::first_c;
      std::array<simt::Word, 8> results{};
      const Fragment c = product_.of_c();
      const Fragment d = product_.of_d();
      for (unsigned i = 0; i < elements_of(c); ++i) {
        const Fragment::Place place = place_of(c, lane, i);
        const double sum = add_products_at(place, element_of(c, words, i));
        results[i / d.in_register()] |= encode(d.element, sum)
                                        << (i % d.in_register() * bits_of(d.element));
      }
      std::ranges::copy(results, words);
    }
  }

 private:
  bool has(Product::Flags flag) const { return (product_.flags & flag) != 0; }
  unsigned elements_of(const Fragment& fragment) const {
    return fragment.elements() * (has(Product::in_quads) ? 4 : 1);
  }

  static double element_of(const Fragment& fragment, const simt::Word* words, unsigned index) {
    return decode(fragment.element,
                  words[index / fragment.in_register()] >>
                      (index % fragment.in_register() * bits_of(fragment.element)));
  }

  Fragment::Place place_of(const Fragment& fragment, unsigned lane, unsigned index) const {
    if (!has(Product::in_quads)) return fragment.place(lane, index);
    const unsigned upper = lane / 16 * 4;
    if (fragment.role == Fragment::a && has(Product::a_by_columns))
      return {index + upper, lane % 4};
    if (fragment.role == Fragment::b)
      return has(Product::b_by_rows) ? Fragment::Place{lane % 4, index + upper}
                                     : Fragment::Place{index, (lane % 4) + upper};
    if (fragment.element != Element::f32) return {(lane % 4) + upper, index};
    return {(lane & 1) + (index & 2) + upper, (index & 5) + (lane & 2)};
  }

  void read(Factors& factors, unsigned first_word) const {
    const Fragment& fragment = factors.fragment;
    const std::size_t count = std::size_t{fragment.rows} * fragment.columns;
    if (lanes_ != ~0U) {
      std::fill_n(factors.values.begin(), count, 0);
      std::fill_n(factors.units.begin(), count, 0);
    }
    for (const unsigned lane : Members(lanes_)) {
      for (unsigned i = 0; i < elements_of(fragment); ++i) {
        const std::size_t at = factors.index_of(place_of(fragment, lane, i));
        factors.values[at] = element_of(fragment, warp_[lane].request.words + first_word, i);
        factors.units[at] = unit_of(factors.values[at], fragment.element);
      }
    }
  }

  /// The column of a sparse A's term. Each part of a row, of 8 bits for integers and else of 16,
  /// has two bits that place it among four.
  unsigned column_of(unsigned row, unsigned term) const {
    const bool is_integer = product_.d == Element::s32;
    const unsigned part_bits = is_integer ? 8 : 16;
    const unsigned bits = bits_of(product_.a);
    const unsigned part = term * bits / part_bits;
    const unsigned lanes = product_.terms() * bits / part_bits / 8;
    const auto first = static_cast<unsigned>(warp_[0].request.words[Product::selector]) * lanes;
    const unsigned lane = first + (is_integer ? (part / 16 * 2) + (row / 8) : part / 8);
    const unsigned field = is_integer ? part % 16 : (part % 8) + (row / 8 * 8);
    const simt::Word metadata = warp_[(row % 8 * 4) + (lane % 4)].request.words[Product::metadata];
    const unsigned place = (part / 2 * 4) + static_cast<unsigned>(metadata >> (2 * field) & 3);
    return ((place * part_bits) + (term * bits % part_bits)) / bits;
  }

  double add_products_at(Fragment::Place place, double sum) const {
    const std::size_t row = a_.index_of({place.row, 0});
    const std::size_t column = b_.index_of({0, place.column});
    if (!has(Product::sparse)) return add_products(row, &b_.values[column], &b_.units[column], sum);
    std::array<double, 64> values{};
    std::array<double, 64> units{};
    for (unsigned k = 0; k < product_.terms(); ++k) {
      const std::size_t at = column + column_of(place.row, k);
      values[k] = b_.values[at];
      units[k] = b_.units[at];
    }
    return add_products(row, values.data(), units.data(), sum);
  }

  double add_products(std::size_t row, const double* b, const double* b_units, double sum) const {
    const double* a = &a_.values[row];
    const unsigned depth = product_.terms();
    if (product_.d == Element::s32) {
      for (unsigned k = 0; k < depth; ++k)
        sum += has(Product::counts_xor) ? std::abs(a[k] - b[k]) : a[k] * b[k];
      return has(Product::saturates) ? std::clamp(sum, -0x1p31, 0x1p31 - 1) : sum;
    }
    if (product_.d == Element::f64) {
      for (unsigned k = 0; k < depth; ++k)
        sum = compute_rounded(simt::Arithmetic::fma,
                              static_cast<simt::Rounding>(product_.flags >> 6), a[k], b[k], sum);
      return sum;
    }
    // The exact products are lined up by the largest exponent, and cut off 25 bits below that.
    double largest = unit_of(sum, product_.c);
    for (unsigned k = 0; k < depth; ++k)
      largest = std::max(largest, a_.units[row + k] * b_units[k]);
    double exact = sum;
    for (unsigned k = 0; k < depth; ++k) exact += a[k] * b[k];
    if (largest == 0 || !std::isfinite(exact)) return exact;
    const double scale = 0x1p25 / std::max(largest, 0x1p-133);
    auto steps = static_cast<std::int64_t>(sum * scale);
    for (unsigned k = 0; k < depth; ++k) steps += static_cast<std::int32_t>(a[k] * b[k] * scale);
    return static_cast<double>(steps) / scale;
  }

  std::span<simt::Thread> warp_;
  Product product_;
  unsigned lanes_;
  Factors a_;
  Factors b_;
};

}  // namespace

void multiply_fragments(std::span<simt::Thread> warp, unsigned lanes) {
  const auto product = std::bit_cast<Product>(warp[*Members(lanes).begin()].request.words[0]);
  if ((product.flags & Product::in_quads) == 0) return Multiplier(warp, product, lanes).run();
  for (unsigned first = 0; first < 16; first += 4)
    Multiplier(warp, product, lanes & (0x000f'000fU << first)).run();
}

}  // namespace kjit::detail
