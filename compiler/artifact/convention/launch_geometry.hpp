#pragma once

// How the threads of a dialect launch are laid out on a GPU's grid. It is part of the calling
// convention. The runtime plans the grid, and generated code finds its place in it, both from here.
//
//   flat     x numbers the threads
//   rows     x runs along the last dimension, and y and z number all the others as rows, so that a
//            thread of a launch of rank 2 divides nothing
//   blocks   the same, but of the kernel's own blocks, each one flat block of the grid
//   widened  flat; the first threads each run several of the launch's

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
        rank_(width_ > 0 ? 1 : std::max(traits.launch_rank, 1)) {}

  /// Nothing if the launch is too large. `threads` is a power of two, and serves a kernel that has
  /// no blocks of its own.
  std::optional<LaunchGrid> plan(const abi::LaunchContext& launch, unsigned threads) const {
    const auto parts = [](std::int64_t all, std::int64_t each) { return ((all - 1) / each) + 1; };
    LaunchGrid grid{.threads_x = threads};
    std::int64_t columns =
        rank_ == 1 ? launch.count - (launch.staged * (width_ - 1)) : launch.extent[rank_ - 1];
    std::int64_t rows = 1;
    if (!block_.empty()) {
      grid.threads_x = 1;
      for (const int size : block_) grid.threads_x *= static_cast<unsigned>(size);
      columns /= block_.back();
      rows = launch.count / grid.threads_x / columns;
    } else if (rank_ > 1) {
      constexpr std::int64_t widest = 64;
      const std::int64_t width =
          std::min<std::int64_t>(columns, launch.count / columns < 4 ? threads : widest);
      grid.threads_x = std::bit_ceil(static_cast<unsigned>(width));
      grid.threads_y = threads / grid.threads_x;
      rows = parts(launch.count / columns, grid.threads_y);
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

  /// The inverse of `plan`. No number is negative. `constant` makes a Number of an int.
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
  int rank_;
};

}  // namespace kjit
