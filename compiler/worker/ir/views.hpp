#pragma once

#include "compiler/worker/ir/variant.hpp"

namespace kjit::ir {

/// The leaf whose `data` this is, once the arguments are bound; null for any other value.
const Argument* view_with_data(const VariantIr& variant, const Value* value);

/// The operands of `kjit_locate` and `kjit_offset`; see kjit/kernel/view.hpp.
inline constexpr unsigned locate_data = 0;
inline constexpr unsigned locate_offset = 3;
inline constexpr unsigned locate_size = 4;
inline constexpr unsigned offset_before = 0;
inline constexpr unsigned offset_stride = 1;
inline constexpr unsigned offset_index = 2;

}  // namespace kjit::ir
