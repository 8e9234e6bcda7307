#pragma once

#include "compiler/worker/adjoint/activity.hpp"

namespace kjit::adjoint {

/// The gradient of one number in memory.
struct Cell {
  Value* pointer;
  /// Of a MemberMap.
  char letter;
  /// Whether other threads may change it meanwhile.
  bool is_contended;
  Align alignment;

  /// A 16-bit number comes and goes as a float.
  Value* read(Builder& builder) const;
  /// Leaves zero. Of several threads, only one gets the value.
  Value* take(Builder& builder) const;
  void add(Builder& builder, Value* gradient) const;
};

/// Where the gradients of memory lie. A typed object has the host's gradient, in the same layout. A
/// private one gets a *shadow*, with one number for each granule.
class Shadows {
 public:
  Shadows(const Subject& subject, const Objects& objects, const Activity& activity);

  /// Writes code that calls `visit` for each number that may start within the access.
  void for_each_cell(Builder& builder, const Access& access,
                     function_ref<void(unsigned at, const Cell&)> visit);

  /// From the start of this block until `write_back`, the gradient of a thread's own element is
  /// kept in variables. A GPU then has all its loads in flight at once.
  void hold_from(BasicBlock& block) { start_ = &block; }
  void write_back(Builder& builder);

  void clear_local(Builder& builder) const;
  /// The whole block must do this together.
  void clear_shared(Builder& builder) const;

 private:
  using Visit = function_ref<void(unsigned, const Cell&)>;

  void make_shadow(unsigned number, std::set<std::uint64_t>& scratch_sizes);
  void find_owned_arrays();
  std::uint64_t cells_in(unsigned object) const;
  /// The same steps from the leaf's gradient as lead from the leaf to `value`.
  Value* mirrored(Builder& builder, Value* value, Argument& leaf) const;
  /// `offset` is from the object's start, or from that of an element.
  void visit_object(Builder& builder, const Access& access, unsigned number, Value* gradient,
                    Value* offset, Visit visit) const;
  void visit_held(const Access& access, const Path& path, unsigned number, Visit visit);
  /// The address of the gradient of an object's start.
  Value* start_of_gradient(Builder& builder, unsigned number) const;

  const Subject* subject_;
  const Objects* objects_;
  const Activity* activity_;
  MapVector<unsigned, Value*> shadows_;
  /// The arrays in which no two threads touch one element.
  std::set<unsigned> owned_;
  /// Those of them in which a thread touches only one.
  std::set<unsigned> single_;

  struct Held {
    Value* home;
    AllocaInst* variable;
    bool has_changed = false;
  };
  BasicBlock* start_ = nullptr;
  /// By the object, and the offset in its element.
  MapVector<std::pair<unsigned, std::uint64_t>, Held> held_;
};

}  // namespace kjit::adjoint
