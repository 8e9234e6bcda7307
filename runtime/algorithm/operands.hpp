#pragma once

#include "runtime/array/array_state.hpp"
#include "runtime/plan/algorithm_plan.hpp"

namespace kjit::detail {

/// The arrays of one call of an algorithm. It stands contiguous ones in for any that are not, so
/// that a plan knows no layouts. No array of the caller's is written before `run`.
class Operands {
 public:
  /// Throws ArgumentError unless all are on one device.
  Operands(const char* algorithm, std::initializer_list<const AnyArray*> arrays);

  /// The array's elements, or with `must_copy` always a copy of them.
  void* read(const AnyArray& array, bool must_copy = false);
  /// Memory whose contents `run` leaves in the array. It starts with the elements if `keeps`.
  void* write(const AnyArray& array, bool keeps);

  /// A new array on the device.
  AnyArray temporary(DType type, const Shape& shape) const;
  /// The same of shape [1], for `plan` to write. It also holds the workspace if that is small, as
  /// one allocation takes half the time of two.
  AnyArray result(DType type, AlgorithmPlan& plan);

  void run(AlgorithmPlan plan);

 private:
  void* use(const AnyArray& array, bool writes);

  const char* name_;
  StreamState* stream_;
  Needs needs_;
  std::vector<AnyArray> held_;
  /// Each array of the caller's that a stand-in is copied to.
  std::vector<std::pair<AnyArray, AnyArray>> written_;
};

}  // namespace kjit::detail
