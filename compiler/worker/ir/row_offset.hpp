#pragma once

#include "compiler/worker/ir/recompute.hpp"

namespace kjit::ir {

/// An offset into a View that grows by one from each thread to the next in its row: the thread's
/// column, plus terms that the whole row shares, plus a constant. It holds modulo 2^32, whatever
/// the kernel's integer types, and that is enough up to `most_sliding_elements`.
struct RowOffset {
  struct Term {
    /// Recomputable.
    Value* value;
    std::int64_t factor;

    friend bool operator==(const Term&, const Term&) = default;
  };

  /// How the terms depend on the thread's row, which is its position in the last dimension but one.
  enum class Rows : std::uint8_t { alike, pitched, irregular };

  SmallVector<Term> terms;
  std::int64_t constant = 0;
  Rows rows = Rows::alike;
  /// Unless it is null, one more term is this times the row plus `rows_down`.
  Value* pitch = nullptr;
  std::int64_t rows_down = 0;
  /// The offset is that of the thread this many rows further down.
  unsigned for_row = 0;

  /// Whether the two differ only in their constants.
  bool has_terms_of(const RowOffset& other) const;
  /// That of a thread further down. If `may_share`, it is put so that it equals those of other rows
  /// where it can.
  RowOffset further_down(unsigned distance, bool may_share) const;
};

/// In a launch of rank 1, the row is the whole launch.
class RowOffsets {
 public:
  RowOffsets(Function& thread, int launch_rank);

  /// Nothing unless it is sure to be one.
  std::optional<RowOffset> of(Value* offset) const;

  /// Whether each index into a View of this rank is the thread's position plus a constant, so that
  /// no two threads have the same element.
  bool is_one_to_one(Value* offset, int rank) const;

 private:
  struct Sum;

  std::optional<std::int64_t> distance_from(int dimension, Value* value) const;
  bool add(Sum& sum, Value* value, std::int64_t factor) const;
  bool add_rows(Sum& sum, Value* pitch, Value* row, std::int64_t factor) const;

  int launch_rank_;
  SetVector<const Value*> of_column_;
  SetVector<const Value*> of_row_;
};

/// The low 32 bits of the offset, for the thread in that row and column. The row has 64 bits, and
/// is null in a launch of rank 1.
Value* compute_offset(Builder& builder, const RowOffset& offset, int launch_rank, Value* row,
                      Value* column);

}  // namespace kjit::ir
