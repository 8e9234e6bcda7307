#pragma once

#include "compiler/worker/ir/row_offset.hpp"
#include "compiler/worker/ir/variant.hpp"

namespace kjit::ir {

/// Neighbouring elements of a View, which a widened thread holds in registers: one for each lane,
/// and `spare` more.
struct Window {
  unsigned leaf;
  std::uint64_t element_bytes;
  /// Of the first element. Only a sliding thread needs it.
  RowOffset start{};
  std::uint64_t spare = 0;
  bool is_read = false;
  bool is_written = false;
};

struct WideningPlan {
  /// Where the first lane of one row has an element; each further lane has the next.
  struct Place {
    unsigned window = 0;
    std::uint64_t shift = 0;
  };
  struct Use {
    Instruction* instruction;
    /// For each row.
    SmallVector<Place, 2> places;
  };

  Widening widening;
  std::vector<Window> windows;
  /// The calls that find an element in a window, and the instructions that write to one.
  std::vector<Use> elements;
  std::vector<Use> writes;
  /// The kernel only computes, and uses its windows. A lane may then run where the launch has no
  /// thread, as long as what it writes is dropped.
  bool is_harmless = false;
  /// If not empty, why widening would be wrong, or no faster.
  std::string obstacle;
};

inline constexpr unsigned most_widened_instructions = 600;
inline constexpr const char* loop_obstacle = "it has a loop";

/// For a dense variant whose arguments are bound. `thread` is its thread, or a copy of that.
WideningPlan plan_widening(const VariantIr& variant, Function& thread);

}  // namespace kjit::ir
