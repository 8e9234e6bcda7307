#include "compiler/worker/ir/refusal.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instruction.h>

#include "compiler/worker/source_files.hpp"

namespace kjit::ir {

Place users_place(const llvm::DILocation* location) {
  for (; location != nullptr; location = location->getInlinedAt()) {
    if (location->getLine() != 0 &&
        !location->getFilename().starts_with(SourceFiles::builtin_folder))
      return {location->getFilename().str(), location->getLine(), location->getColumn()};
  }
  return {};
}

Place users_place(const llvm::Instruction& instruction) {
  return users_place(instruction.getDebugLoc().get());
}

void refuse(const llvm::Instruction& at, std::string text, Remark::Kind kind) {
  throw Refusal({users_place(at), std::move(text), kind});
}

}  // namespace kjit::ir
