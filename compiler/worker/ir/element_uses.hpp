#pragma once

#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

/// What a thread does with an element that `kjit_locate` has found.
struct ElementUses {
  std::vector<Instruction*> writes;
  /// Also if a write leaves part of it as it was.
  bool is_read = false;
  bool is_written_in_part = false;
};

/// Nothing unless all uses are plain reads and writes within the element's `size` bytes, so that a
/// local variable could stand in for it.
std::optional<ElementUses> uses_of_element(Instruction& element, std::uint64_t size);

}  // namespace kjit::ir
