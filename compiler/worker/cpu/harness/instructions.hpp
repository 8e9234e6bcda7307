#pragma once

// What PTX's instructions compute, where that takes more than a few of LLVM's. Most arguments are
// constants, so little is left after inlining.

#include "kjit_simt.hpp"

using kjit::simt::Rounding;
using kjit::simt::Word;

template <class To, class From>
static To as(From value) {
  return __builtin_bit_cast(To, value);
}

static Word low_bits(unsigned count) { return count >= 64 ? ~Word{0} : (Word{1} << count) - 1; }

static double power_of_two(long exponent) {
  return as<double>(static_cast<Word>(exponent + 1023) << 52);
}

/// A NaN loses, unless it is kept. -0 is less than +0.
template <class Real, class Bits>
static Real choose(Real a, Real b, unsigned wants_least, unsigned keeps_nan) {
  if (a != a || b != b) return (a != a) == (keeps_nan != 0) ? a : b;
  if (a == b)
    return as<Real>(wants_least != 0 ? as<Bits>(a) | as<Bits>(b) : as<Bits>(a) & as<Bits>(b));
  return (a < b) == (wants_least != 0) ? a : b;
}

template <class Bits, class Change>
static Bits change_atomically(Bits* place, Change change) {
  Bits old = __atomic_load_n(place, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(place, &old, change(old), true, __ATOMIC_SEQ_CST,
                                      __ATOMIC_RELAXED)) {
  }
  return old;
}

extern "C" {

Word kjit_extract_field(Word bits, unsigned start, unsigned length, unsigned width,
                        unsigned is_signed) {
  if (width == 32) start &= 0xff, length &= 0xff;
  if (length == 0) return 0;
  const unsigned inside = start >= width ? 0 : length < width - start ? length : width - start;
  const bool is_negative =
      is_signed != 0 && (bits >> (inside == 0 ? width - 1 : start + inside - 1) & 1) != 0;
  return (bits >> (start % 64) & low_bits(inside)) | (is_negative ? ~low_bits(inside) : 0);
}

Word kjit_insert_field(Word field, Word into, unsigned start, unsigned length) {
  const Word mask = start >= 64 ? 0 : low_bits(length) << start;
  return (into & ~mask) | (field << (start % 64) & mask);
}

unsigned kjit_find_set_bit(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : ~0U;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned place = base; place < 32; place += static_cast<unsigned>(step)) {
    if ((mask >> place & 1) != 0 && (offset -= step) == 0) return place;
  }
  return ~0U;
}

unsigned kjit_permute(unsigned low, unsigned high, unsigned selectors) {
  const Word bytes = Word{high} << 32 | low;
  unsigned result = 0;
  for (unsigned i = 0; i < 4; ++i, selectors >>= 4) {
    const auto byte = static_cast<unsigned>(bytes >> (8 * (selectors & 7)) & 0xff);
    result |= ((selectors & 8) != 0 ? (byte >> 7) * 0xff : byte) << (8 * i);
  }
  return result;
}

float kjit_quiet(float value) { return value != value ? as<float>(0x7fffffffU) : value; }

float kjit_flush(float value, float least) {
  return __builtin_fabsf(value) < least ? __builtin_copysignf(0, value) : value;
}
double kjit_flush_double(double value, double least) {
  return __builtin_fabs(value) < least ? __builtin_copysign(0, value) : value;
}

float kjit_decode_half(unsigned bits) {
  const unsigned size = bits & 0x7fff;
  const float magnitude = size < 0x400
                              ? static_cast<float>(size) * 0x1p-24F
                              : as<float>((size << 13) + (size < 0x7c00 ? 0x38000000 : 0x70000000));
  return as<float>(as<unsigned>(magnitude) | (bits & 0x8000) << 16);
}

/// These two take a value that their format holds.
unsigned kjit_encode_half(float value) {
  const float size = __builtin_fabsf(value);
  const unsigned magnitude = size < 0x1p-14F
                                 ? static_cast<unsigned>(static_cast<int>(size * 0x1p24F))
                             : size < 0x1p16F ? (as<unsigned>(size) - 0x38000000) >> 13
                                              : 0x7c00;
  return value != value ? 0x7fff : magnitude | (as<unsigned>(value) >> 16 & 0x8000);
}
unsigned kjit_encode_bfloat16(float value) {
  return value != value ? 0x7fff : as<unsigned>(value) >> 16;
}

/// To a format with so many bits of fraction, and exponents up to `most`. If it flushes, it has no
/// subnormal numbers to round to.
float kjit_round(double value, int fraction, int most, Rounding rounding, unsigned flushes) {
  const long own = static_cast<long>(as<Word>(value) >> 52 & 0x7ff) - 1023;
  const long least = flushes != 0 ? -most : 1 - most;
  const long exponent = own < least ? least : own > most ? most : own;
  const double steps = value * power_of_two(fraction - exponent);
  const double whole = rounding == Rounding::nearest   ? __builtin_rint(steps)
                       : rounding == Rounding::to_zero ? __builtin_trunc(steps)
                       : rounding == Rounding::down    ? __builtin_floor(steps)
                       : rounding == Rounding::up      ? __builtin_ceil(steps)
                                                       : __builtin_round(steps);
  const double rounded = whole * power_of_two(exponent - fraction);
  const double largest = (2 - power_of_two(-fraction)) * power_of_two(most);
  const bool stays_finite =
      own != 1024 &&
      (rounding == Rounding::to_zero || rounding == (value > 0 ? Rounding::down : Rounding::up));
  const double beyond = __builtin_copysign(stays_finite ? largest : __builtin_inf(), value);
  if (flushes != 0 && __builtin_fabs(rounded) < power_of_two(1 - most))
    return __builtin_copysignf(0, static_cast<float>(value));
  return static_cast<float>(__builtin_fabs(rounded) > largest ? beyond : rounded);
}

/// An inexact result gets an odd last bit, so that rounding it again gives the right answer.
double kjit_fma_to_odd(float a, float b, float c, Rounding rounding) {
  const double product = double{a} * b;
  // Only when rounding down is x - x negative.
  const double sum = rounding == Rounding::down ? -(-product - c) : product + c;
  const double from_c = sum - product;
  const double error = (product - (sum - from_c)) + (c - from_c);
  if (!(error < 0 || error > 0)) return sum;
  return as<double>((as<Word>(sum) - ((error < 0) != (sum < 0) ? 1 : 0)) | 1);
}

double kjit_from_integer(Word bits, unsigned is_signed, Rounding rounding, unsigned is_to_odd) {
  const bool is_negative = is_signed != 0 && bits >> 63 != 0;
  const Word size = is_negative ? -bits : bits;
  const int extra = size >> 53 == 0 ? 0 : 11 - __builtin_clzl(size);
  Word kept = size >> extra;
  if (kept << extra != size) {
    if (is_to_odd != 0) kept |= 1;
    if (is_to_odd == 0 && rounding == (is_negative ? Rounding::down : Rounding::up)) ++kept;
  }
  const double magnitude = static_cast<double>(static_cast<long>(kept)) * power_of_two(extra);
  return is_negative ? -magnitude : magnitude;
}

/// It multiplies by a reciprocal, which is 0 for the largest divisors.
float kjit_fast_divide(float a, float b) {
  return __builtin_fabsf(b) > 0x1p126F ? a * __builtin_copysignf(0, b) : a / b;
}

float kjit_choose(float a, float b, unsigned wants_least, unsigned keeps_nan) {
  return choose<float, unsigned>(a, b, wants_least, keeps_nan);
}
double kjit_choose_double(double a, double b, unsigned wants_least, unsigned keeps_nan) {
  return choose<double, Word>(a, b, wants_least, keeps_nan);
}

/// Only in shared memory does it keep subnormal numbers. A block has one core, so there it needs no
/// lock.
float kjit_atomic_add_f32(unsigned* place, float value, unsigned is_shared) {
  if (is_shared != 0) {
    const auto old = as<float>(*place);
    *place = as<unsigned>(kjit_quiet(old + value));
    return old;
  }
  const auto flushed = [](float each) { return kjit_flush(each, 0x1p-126F); };
  return as<float>(change_atomically(place, [&](unsigned old) {
    return as<unsigned>(kjit_quiet(flushed(flushed(as<float>(old)) + flushed(value))));
  }));
}

double kjit_atomic_add_f64(Word* place, double value) {
  return as<double>(
      change_atomically(place, [&](Word old) { return as<Word>(as<double>(old) + value); }));
}

unsigned kjit_atomic_add_halves(void* place, unsigned value, unsigned lanes, unsigned is_brain) {
  const auto add = [&](unsigned a, unsigned b) {
    if (is_brain != 0) {
      const double sum =
          kjit_fma_to_odd(as<float>(a << 16), 1, as<float>(b << 16), Rounding::nearest);
      return kjit_encode_bfloat16(kjit_round(sum, 7, 127, Rounding::nearest, 0));
    }
    const double sum = double{kjit_decode_half(a & 0xffff)} + kjit_decode_half(b & 0xffff);
    return kjit_encode_half(kjit_round(sum, 10, 15, Rounding::nearest, 0));
  };
  if (lanes == 2) {
    return change_atomically(static_cast<unsigned*>(place), [&](unsigned old) {
      return add(old, value) | add(old >> 16, value >> 16) << 16;
    });
  }
  return change_atomically(static_cast<unsigned short*>(place), [&](unsigned short old) {
    return static_cast<unsigned short>(add(old, value));
  });
}

}  // extern "C"
