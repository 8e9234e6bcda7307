#pragma once

#include <llvm/ADT/DenseMap.h>

#include <vector>

#include "compiler/worker/frontend/translation.hpp"
#include "compiler/worker/ir/refusal.hpp"

namespace kjit {

/// A function or a variable, and the user's line that first led to it.
struct Reached {
  const clang::ValueDecl* decl;
  ir::Place place;
};

/// Says what a kernel reaches, from the IR as Clang made it.
class Reach {
 public:
  explicit Reach(Translation& translation) : translation_(&translation) {}

  /// The kernel comes first.
  std::vector<Reached> from(const llvm::Function& kernel);

 private:
  using Uses = std::vector<std::pair<const llvm::GlobalValue*, const llvm::DILocation*>>;

  const Uses& uses_in(const llvm::GlobalValue& user);

  Translation* translation_;
  llvm::DenseMap<const llvm::GlobalValue*, Uses> uses_;
};

}  // namespace kjit
