#pragma once

#include <deque>

#include "runtime/tape/step.hpp"

namespace kjit::detail {

/// An array, and where the program wants its gradient.
struct Wanted {
  Elements array;
  Elements gradient;
};

/// A range of memory in which a tape's arrays overlap. Its gradient is one block in the same
/// layout, so all views of it share theirs.
struct Region {
  static constexpr std::size_t never = SIZE_MAX;

  /// All of it, as bytes.
  Elements bytes;
  std::vector<Wanted> wanted{};
  bool is_written = false;
  /// The first step by whose end it depends on an array that has a gradient.
  std::size_t varies_from = never;
  /// The same for integers that are the bits of such numbers.
  std::size_t has_bits_from = never;
  /// While going back over the steps: whether the loss depends on it.
  bool is_useful = false;
  /// What is known of the structs in it.
  std::vector<std::pair<Bytes, const MemberMap*>> structs{};
};

class Regions {
 public:
  Regions(const std::deque<Step>& steps, std::vector<Wanted> wanted);

  std::span<Region> all() { return all_; }
  /// Those that hold its elements; none if the tape never met the array.
  std::vector<Region*> of(const Elements& array);

  /// Of the array's elements. Throws UnsupportedError for a struct that no kernel has described.
  MemberMap members_of(const Elements& array);

 private:
  Region* holding(Bytes bytes);
  const MemberMap* find_struct(const Elements& array);
  /// False if that was known.
  bool note_struct(const Elements& array, const MemberMap* members);
  void find_structs(const std::deque<Step>& steps);
  void add_wanted(std::vector<Wanted> wanted);

  std::vector<Region> all_;
};

/// The arrays that have gradients and may lie in the steps' memory.
std::vector<Wanted> find_wanted(const std::deque<Step>& steps);

}  // namespace kjit::detail
