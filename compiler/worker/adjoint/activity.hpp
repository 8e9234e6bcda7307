#pragma once

#include "compiler/worker/adjoint/objects.hpp"

namespace kjit::adjoint {

/// Which bytes of a value belong to numbers that have a gradient: one bit for each. Compilers move
/// such numbers as integers, so a gradient is kept for each byte at which one may *start*.
struct Bits {
  std::uint64_t starts = 0;
  std::uint64_t maybe = 0;
  /// The rest may also be ordinary integers from the same memory.
  std::uint64_t surely = 0;
  /// The first arithmetic that was done on sure bytes, on the way to this value.
  Instruction* broken_by = nullptr;

  friend bool operator==(const Bits&, const Bits&) = default;
};

/// A number that may start at some byte of an access to a typed object.
struct Member {
  unsigned at;
  char letter;
  /// If not, it depends on where in an element the access falls.
  bool is_certain;
};

/// Which values and objects depend on an array that has a gradient. It refuses all that would lose
/// one.
class Activity {
 public:
  Activity(const Subject& subject, const Objects& objects);

  Bits of(Value* value) const { return bits_.lookup(value); }
  bool is_active(unsigned object) const { return is_active_[object]; }
  /// The active ones among those that it may touch.
  SmallVector<unsigned> active_behind(const Access& access) const;
  /// In a private object, numbers start only at multiples of this.
  unsigned granule(unsigned object) const { return granules_[object]; }
  /// Holds the gradient of any number that moves as an integer, or lies in a private object.
  Type* wide_type() const { return wide_; }

  SmallVector<Member> members(const Access& access, const Object& object) const;

  /// For an integer instruction that only moves the bytes of some operands: how far up each goes.
  /// Empty for arithmetic.
  SmallVector<std::pair<Value*, int>> moves(Instruction& each) const;

 private:
  void spread();
  /// Whether it gives now a number's bits and now an ordinary integer, as a union does.
  bool chooses_between_kinds(Instruction& each) const;
  /// The offsets within an element at which the access may fall.
  SmallVector<std::uint64_t> positions(const Access& access, const Object& object) const;
  /// As if the object were active.
  Bits typed_bits(const Access& access, const Object& object) const;
  Bits loaded(const Access& access) const;
  bool note_access(const Access& access);
  Bits computed(Instruction& each) const;
  Bits integer(Instruction& each) const;
  void check(Instruction& each) const;
  void check_access(Instruction& each, const Access& access) const;

  const Subject* subject_;
  const Objects* objects_;
  const DataLayout* layout_;
  DenseMap<Value*, Bits> bits_;
  DenseSet<Value*> mixed_;
  std::vector<bool> is_active_;
  std::vector<unsigned> granules_;
  Type* wide_;
};

/// The positions of its set bits.
SmallVector<unsigned> each_bit(std::uint64_t mask);

}  // namespace kjit::adjoint
