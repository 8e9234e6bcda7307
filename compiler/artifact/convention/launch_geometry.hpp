#pragma once

// How the threads of a dialect launch are laid out on a GPU's grid. It is part of the calling
// convention. The runtime plans the grid, and generated code finds its place in it, both from here.
//
//   flat     x numbers the threads
//   rows     x runs along the last dimension, and y and z number all the others as rows, so that a
//            thread of a launch of rank 2 divides nothing
//   blocks   the same, but of the kernel's own blocks, each one flat block of the grid
//   widened  flat; the first threads each run several of the launch's
//   sliding  flat or rows; each thread runs several of the launch's along the last dimension, and
//            perhaps along the one before it
//
// The reducing variant *sweeps* such a grid: fewer blocks are launched, and each takes the place of
// every so many of the planned ones in turn.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "compiler/artifact/artifact.hpp"
#include "kjit/kernel/abi.hpp"

namespace kjit {

/// The most threads in a GPU's block, for a dialect kernel that has no blocks of its own.
inline constexpr unsigned dialect_block_size = 256;
inline constexpr std::int64_t most_blocks_along_x = 0x7fffffff;

struct LaunchGrid {
  unsigned blocks_x = 1;
  unsigned blocks_y = 1;
  unsigned blocks_z = 1;
  unsigned threads_x = 1;
  unsigned threads_y = 1;
};

/// What a GPU tells one of its threads. `Number` is an integer, or code that computes one.
template <class Number>
struct GridPoint {
  Number block_x, block_y, block_z, thread_x, thread_y;
  Number blocks_y, threads_x, threads_y;
};

/// Where in the launch that thread is.
template <class Number>
struct LaunchPlace {
  /// It has nothing to do if the first of any pair is at least the second.
  std::vector<std::pair<Number, Number>> bounds;
  /// For a widened kernel, this and `position` are the grid's own thread; see `first_of_thread`.
  Number id;
  std::vector<Number> position;
  /// For a kernel with blocks.
  Number block_id;
  std::vector<Number> block_position;
  std::vector<Number> local_position;
};

class LaunchGeometry {
 public:
  /// The traits must outlive this.
  explicit LaunchGeometry(const KernelTraits& traits)
      : block_(traits.block),
        width_(traits.widening.width),
        slides_(traits.widening.slides),
        height_(traits.widening.rows),
        rank_(width_ > 0 && !slides_ ? 1 : std::max(traits.launch_rank, 1)) {}

  /// The dimensions in which a thread is told its position.
  int rank() const { return rank_; }

  /// Nothing if the launch is too large. `threads` is a power of two, and serves a kernel that has
  /// no blocks of its own.
  std::optional<LaunchGrid> plan(const abi::LaunchContext& launch, unsigned threads) const {
    const auto parts = [](std::int64_t all, std::int64_t each) { return ((all - 1) / each) + 1; };
    LaunchGrid grid{.threads_x = threads};
    std::int64_t columns = rank_ == 1 ? launch.count : launch.extent[rank_ - 1];
    std::int64_t rows = rank_ == 1 ? 1 : launch.count / columns;
    const bool is_sliding = slides_ && launch.staged != 0;
    // A sliding row may start anywhere in its first thread's elements.
    columns =
        is_sliding ? parts(columns + width_ - 1, width_) : columns - (launch.staged * (width_ - 1));
    if (is_sliding && rank_ > 1)
      rows = rows / launch.extent[rank_ - 2] * parts(launch.extent[rank_ - 2], height_);
    if (!block_.empty()) {
      grid.threads_x = 1;
      for (const int size : block_) grid.threads_x *= static_cast<unsigned>(size);
      columns /= block_.back();
      rows = launch.count / grid.threads_x / columns;
    } else if (rank_ > 1) {
      // Sliding threads share what they read with the rows above and below.
      const std::int64_t widest = !is_sliding ? 64 : columns < 128 ? 16 : 32;
      const std::int64_t width = std::min<std::int64_t>(columns, rows < 4 ? threads : widest);
      grid.threads_x = std::bit_ceil(static_cast<unsigned>(width));
      grid.threads_y = threads / grid.threads_x;
      rows = parts(rows, grid.threads_y);
      columns = parts(columns, grid.threads_x);
    } else {
      columns = ((columns - 1) >> std::countr_zero(threads)) + 1;
    }
    constexpr std::int64_t most_rows = 65535;
    if (columns > most_blocks_along_x || rows > most_rows * most_rows) return std::nullopt;
    grid.blocks_x = static_cast<unsigned>(columns);
    if (rows > 1) {
      grid.blocks_z = static_cast<unsigned>(parts(rows, most_rows));
      grid.blocks_y = static_cast<unsigned>(parts(rows, grid.blocks_z));
    }
    return grid;
  }

  /// Has at most `blocks` sweep a planned grid.
  static void sweep(LaunchGrid& grid, abi::LaunchContext& launch, std::int64_t blocks) {
    launch.swept_blocks = std::int64_t{grid.blocks_x} * grid.blocks_y * grid.blocks_z;
    launch.swept_columns = grid.blocks_x;
    grid.blocks_x = static_cast<unsigned>(std::min(blocks, launch.swept_blocks));
    grid.blocks_y = grid.blocks_z = 1;
  }

  /// The inverse of `sweep`: where a thread is, while its block stands for that planned one.
  template <class Number>
  GridPoint<Number> swept(GridPoint<Number> at, const Number& block, const Number& columns) const {
    at.block_x = rank_ == 1 ? block : block % columns;
    if (rank_ > 1) at.block_y = block / columns;
    return at;
  }

  /// The inverse of `plan`. No number is negative. `constant` makes a Number of an int. Where
  /// threads run several rows each, that dimension's extent must count the threads.
  template <class Number, class Constant>
  LaunchPlace<Number> locate(const GridPoint<Number>& at, const Number& count,
                             std::vector<Number> extents, Constant constant) const {
    extents.erase(extents.begin() + rank_, extents.end());
    std::vector<Number> cells = extents;  // What the grid counts: threads, or blocks.
    std::vector<Number> block;
    for (std::size_t d = 0; d < block_.size(); ++d)
      cells[d] = extents[d] / block.emplace_back(constant(block_[d]));

    const Number column = block.empty() ? (at.block_x * at.threads_x) + at.thread_x : at.block_x;
    Number row = (at.block_z * at.blocks_y) + at.block_y;
    if (block.empty()) row = (row * at.threads_y) + at.thread_y;

    LaunchPlace<Number> place{.id = column, .block_id = column};
    if (block.empty()) place.bounds.emplace_back(column, rank_ == 1 ? count : cells.back());
    if (rank_ > 1) {
      const std::vector<Number> leading(cells.begin(), cells.end() - 1);
      Number rows = leading.front();
      for (std::size_t d = 1; d < leading.size(); ++d) rows = rows * leading[d];
      place.bounds.emplace_back(row, rows);
      place.position = unflatten(row, leading);
    }
    place.position.push_back(column);
    if (!block.empty()) {
      place.block_position = place.position;
      place.block_id = flatten(place.position, cells);
      place.local_position = unflatten(at.thread_x, block);
      for (std::size_t d = 0; d < block.size(); ++d)
        place.position[d] = (place.position[d] * block[d]) + place.local_position[d];
    }
    place.id = flatten(place.position, extents);
    return place;
  }

  /// The position of number `flat` in row-major order.
  template <class Number>
  static std::vector<Number> unflatten(Number flat, const std::vector<Number>& extents) {
    std::vector<Number> position(extents.size(), flat);
    for (std::size_t d = extents.size() - 1; d > 0; --d) {
      position[d] = flat % extents[d];
      flat = flat / extents[d];
    }
    position[0] = flat;
    return position;
  }

  template <class Number>
  static Number flatten(const std::vector<Number>& position, const std::vector<Number>& extents) {
    Number flat = position.front();
    for (std::size_t d = 1; d < position.size(); ++d) flat = (flat * extents[d]) + position[d];
    return flat;
  }

  /// In a widened kernel, the first of the launch's threads that a thread of the grid runs. The
  /// first `wide_threads` run `width` each, and the others one.
  template <class Number>
  static Number first_of_thread(const Number& thread, bool is_wide, const Number& wide_threads,
                                const Number& width) {
    return is_wide ? thread * width : thread + (wide_threads * width) - wide_threads;
  }

 private:
  std::span<const int> block_;
  int width_;
  bool slides_;
  int height_;
  int rank_;
};

}  // namespace kjit
