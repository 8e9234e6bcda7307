#include "runtime/backend/cpu/simt/warp_operations.hpp"

#include <algorithm>
#include <array>

namespace kjit::detail {
namespace {

using simt::Word;
using WarpSpan = std::span<simt::Thread>;
using LaneWords = std::array<Word, simt::warp_size>;

/// Zeros for the other lanes.
LaneWords words_of(WarpSpan warp, unsigned lanes, unsigned index) {
  LaneWords words{};
  for (const unsigned lane : Members(lanes)) words[lane] = warp[lane].request.words[index];
  return words;
}

void give_all(WarpSpan warp, unsigned lanes, Word result) {
  for (const unsigned lane : Members(lanes)) warp[lane].request.words[0] = result;
}

void shuffle(WarpSpan warp, unsigned lanes, simt::Shuffle mode) {
  const LaneWords values = words_of(warp, lanes, 0);
  const LaneWords taints = words_of(warp, lanes, 3);
  for (const unsigned lane : Members(lanes)) {
    Word* words = warp[lane].request.words;
    const auto own = static_cast<int>(lane);
    const auto operand = static_cast<int>(words[1] & 31);
    const auto segment = static_cast<int>(words[2] >> 8 & 31);
    const int limit = (own & segment) | (static_cast<int>(words[2] & 31) & ~segment);
    const int wanted = mode == simt::Shuffle::up          ? own - operand
                       : mode == simt::Shuffle::down      ? own + operand
                       : mode == simt::Shuffle::butterfly ? own ^ operand
                                                          : (own & segment) | (operand & ~segment);
    const bool is_in_range = mode == simt::Shuffle::up ? wanted >= limit : wanted <= limit;
    const auto source = static_cast<unsigned>(is_in_range ? wanted : own);
    words[0] = values[source];
    words[1] = is_in_range ? 1 : 0;
    words[2] = (lanes >> source & 1) != 0 ? 0 : source + 1;
    words[3] = taints[source];
  }
}

unsigned lanes_holding(const LaneWords& words, unsigned lanes, Word value) {
  unsigned found = 0;
  for (const unsigned lane : Members(lanes)) found |= words[lane] == value ? 1U << lane : 0;
  return found;
}

void vote(WarpSpan warp, unsigned lanes, simt::Vote mode) {
  const unsigned ayes = lanes_holding(words_of(warp, lanes, 0), lanes, 1);
  const bool holds = mode == simt::Vote::any
                         ? ayes != 0
                         : ayes == lanes || (mode == simt::Vote::uniform && ayes == 0);
  give_all(warp, lanes, mode == simt::Vote::ballot ? ayes : unsigned{holds});
}

void match(WarpSpan warp, unsigned lanes, bool needs_all) {
  const LaneWords values = words_of(warp, lanes, 0);
  for (const unsigned lane : Members(lanes)) {
    const unsigned alike = lanes_holding(values, lanes, values[lane]);
    warp[lane].request.words[0] = needs_all && alike != lanes ? 0 : alike;
  }
}

unsigned combine(simt::Reduce operation, unsigned a, unsigned b) {
  const bool is_less = static_cast<int>(a) < static_cast<int>(b);
  // In the order of simt::Reduce.
  return std::array{a + b,          is_less ? a : b, is_less ? b : a, std::min(a, b),
                    std::max(a, b), a & b,           a | b,           a ^ b}[static_cast<unsigned>(
      operation)];
}

void reduce(WarpSpan warp, unsigned lanes, simt::Reduce operation) {
  const auto value_of = [&](unsigned lane) {
    return static_cast<unsigned>(warp[lane].request.words[0]);
  };
  unsigned result = value_of(*Members(lanes).begin());
  for (const unsigned lane : Members(lanes & (lanes - 1)))
    result = combine(operation, result, value_of(lane));
  give_all(warp, lanes, result);
}

/// A lane gets two neighbours from a matrix of 8 by 8 half words. `pair_at` gives those in a row.
template <class PairAt>
Word fragment_of(unsigned lane, bool transposes, PairAt pair_at) {
  if (!transposes) return pair_at(lane / 4, lane % 4);
  const auto element = [&](unsigned row) {
    return pair_at(row, lane / 8) >> (16 * (lane / 4 % 2)) & 0xffff;
  };
  return element(lane % 4 * 2) | element((lane % 4 * 2) + 1) << 16;
}

void load_matrices(WarpSpan warp, unsigned lanes, bool transposes) {
  const std::array pairs = {words_of(warp, lanes, 0), words_of(warp, lanes, 1),
                            words_of(warp, lanes, 2), words_of(warp, lanes, 3)};
  for (const unsigned lane : Members(lanes)) {
    for (unsigned matrix = 0; matrix < 4; ++matrix) {
      warp[lane].request.words[matrix] =
          fragment_of(lane, transposes,
                      [&](unsigned row, unsigned pair) { return pairs[pair][(8 * matrix) + row]; });
    }
  }
}

void transpose(WarpSpan warp, unsigned lanes) {
  const LaneWords pairs = words_of(warp, lanes, 0);
  for (const unsigned lane : Members(lanes))
    warp[lane].request.words[0] = fragment_of(
        lane, true, [&](unsigned row, unsigned pair) { return pairs[(4 * row) + pair]; });
}

}  // namespace

void carry_out(WarpSpan warp, unsigned lanes) {
  const simt::Request& request = warp[*Members(lanes).begin()].request;
  switch (request.wait) {
    case simt::Wait::shuffle:
      return shuffle(warp, lanes, static_cast<simt::Shuffle>(request.detail));
    case simt::Wait::vote:
      return vote(warp, lanes, static_cast<simt::Vote>(request.detail));
    case simt::Wait::match:
      return match(warp, lanes, request.detail != 0);
    case simt::Wait::reduce:
      return reduce(warp, lanes, static_cast<simt::Reduce>(request.detail));
    case simt::Wait::load_matrices:
      return load_matrices(warp, lanes, request.detail != 0);
    case simt::Wait::transpose:
      return transpose(warp, lanes);
    case simt::Wait::multiply:
      return multiply_fragments(warp, lanes);
    default:
      return;
  }
}

}  // namespace kjit::detail
