#pragma once

#include "compiler/worker/ir/recompute.hpp"

namespace kjit::ir {

/// An offset into a View that grows by one from each thread to the next in its row: the thread's
/// column, plus terms that the whole row shares, plus a constant.
struct RowOffset {
  struct Term {
    /// Recomputable. One of 32 bits is signed.
    Value* value;
    std::int64_t factor;

    friend bool operator==(const Term&, const Term&) = default;
  };

  SmallVector<Term> terms;
  std::int64_t constant = 0;
  /// It holds only while the column is below 2^30, as the kernel keeps that in 32 bits.
  bool is_narrow = false;

  bool has_terms_of(const RowOffset& other) const;
  /// Its value in that column.
  Value* at(Builder& builder, Value* column) const;
};

/// In a launch of rank 1, the row is the whole launch.
class RowOffsets {
 public:
  RowOffsets(Function& thread, int launch_rank);

  /// Nothing unless it is sure to be one.
  std::optional<RowOffset> of(Value* offset) const;

 private:
  struct Sum;

  bool is_column(const Value* value) const;
  std::optional<std::int64_t> distance_from_column(Value* value) const;
  bool add(Sum& sum, Value* value, std::int64_t factor) const;

  int launch_rank_;
  SetVector<const Value*> along_row_;
};

}  // namespace kjit::ir
