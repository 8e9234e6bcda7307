#pragma once

#include "compiler/worker/ir/ir.hpp"

namespace kjit::ir {

struct SharedLayout {
  struct Variable {
    std::string name;
    std::uint64_t offset;
    std::uint64_t bytes;
  };

  std::uint64_t bytes = 0;
  Align alignment{64};
  std::vector<Variable> variables{};
};

/// Whether its shared variables may need more than every GPU gives without being asked.
bool has_large_shared_memory(const Module& module);

/// Makes each shared variable a part of `kjit_shared_memory()`. Tables come after them.
SharedLayout lay_out_shared_memory(Function& thread, std::uint64_t table_bytes);

}  // namespace kjit::ir
