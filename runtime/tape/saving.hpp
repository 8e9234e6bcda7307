#pragma once

#include "runtime/tape/byte_set.hpp"
#include "runtime/tape/step.hpp"

// Keeping values that are about to be overwritten.
namespace kjit::detail {

/// New memory, as bytes, that can stand for `original`: in the same place, and aligned alike.
Elements room_like(const Elements& original);

/// Puts the values back, the last first.
void restore(std::span<const Saved> saved);

std::size_t bytes_in(std::span<const Saved> saved);

/// Saves only what a step's derivative will ask for.
class NeededValues {
 public:
  /// Call it before each step runs. With `saves_all`, it saves whatever the step writes.
  std::vector<Saved> before(const Step& step, bool saves_all);
  /// The derivative of a custom step may also ask for its results.
  void after(const Step& step);

 private:
  ByteSet needed_;
};

/// Saves each byte once, so that it can go back to where it began.
class Undo {
 public:
  void keep(const Elements& bytes);
  void keep(const Touch& touch);
  /// All that the step writes.
  void keep(const Step& step);

  void undo() const { restore(saved_); }
  std::size_t bytes() const { return bytes_; }

 private:
  ByteSet kept_;
  std::vector<Saved> saved_;
  std::size_t bytes_ = 0;
};

}  // namespace kjit::detail
