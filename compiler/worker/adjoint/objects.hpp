#pragma once

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SparseBitVector.h>

#include "compiler/worker/adjoint/subject.hpp"

namespace kjit::adjoint {

/// Some memory that the kernel can reach.
struct Object {
  enum class Kind : std::uint8_t {
    foreign,  ///< Behind an address that came from outside.
    fixed,    ///< A constant, or a leaf itself.
    local,
    shared,  ///< A shared variable, or the CPU's scratch.
    array,   ///< The elements of a View, or of a pointer.
    variable
  };

  Kind kind = Kind::foreign;
  /// Its address; but for an array, its leaf.
  Value* base = nullptr;
  /// Not known for an array.
  std::uint64_t bytes = 0;
  /// Of one element of an array or a variable.
  MemberMap members{};

  /// Its gradient then lies in the host's memory, in the same types.
  bool is_typed() const { return kind == Kind::array || kind == Kind::variable; }
  bool is_private() const { return kind == Kind::local || kind == Kind::shared; }
};

/// A load, a store or an atomic.
struct Access {
  Value* pointer = nullptr;
  /// Null for a load.
  Value* stored = nullptr;
  Type* type = nullptr;
  unsigned bytes = 0;
  Align alignment{};
  /// Whether it adds or subtracts a floating-point number.
  bool adds = false;
  /// Whether it is a store, or like one.
  bool overwrites = false;

  static std::optional<Access> of(Instruction& instruction);
};

/// A pointer as `root + constant + the sum of each term times its scale`.
struct Path {
  Value* root;
  APInt constant{64, 0};
  MapVector<Value*, APInt> terms{};

  explicit Path(Value* pointer, const DataLayout& layout);
  /// What divides each scale; 0 if there is none.
  std::uint64_t step() const;
  Value* offset(Builder& builder) const;
};

/// Which objects each pointer may point into. Addresses are followed through integers and memory.
class Objects {
 public:
  using Set = SparseBitVector<>;
  static constexpr unsigned foreign = 0;

  explicit Objects(const Subject& subject);

  unsigned size() const { return static_cast<unsigned>(all_.size()); }
  const Object& operator[](unsigned number) const { return all_[number]; }
  Set behind(Value* pointer) const { return targets_.lookup(pointer); }

  /// Whether the path starts at the object, or at an element of it, whichever way the code went.
  bool starts_at(const Path& path, const Object& object) const;

 private:
  unsigned add(Object object);
  void add_global(GlobalVariable& global, const Subject& subject);
  void add_held_by(unsigned holder, Constant& value, const Subject& subject);
  /// True if anything was new.
  bool follow(Instruction& each);

  std::vector<Object> all_;
  /// What the addresses in each may point into.
  std::vector<Set> held_;
  DenseMap<Value*, Set> targets_;
};

}  // namespace kjit::adjoint
