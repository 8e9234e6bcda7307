#include "compiler/worker/ir/value_names.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

#include "compiler/worker/source_files.hpp"

namespace kjit::ir {
namespace {

// A marked name is `%name%`, with whatever passes put around it.
constexpr char name_mark = '%';

/// Clang's temporaries have a dot in their name, but for a few.
StringRef variable_name(const AllocaInst& local) {
  StringRef name = local.getName();
  name.consume_back(".addr");
  const bool is_clangs =
      name.contains('.') || name.starts_with("__") ||
      is_contained({"coerce", "retval", "this", "tmp"}, name.rtrim("0123456789"));
  return is_clangs ? "" : name;
}

}  // namespace

bool is_users(const Function& function) {
  const DISubprogram* scope = function.getSubprogram();
  return scope != nullptr && !scope->getFilename().starts_with(SourceFiles::builtin_folder);
}

void mark_users_names(Function& function) {
  if (!is_users(function)) return;
  for (AllocaInst* local : all_in<AllocaInst>(function)) {
    if (variable_name(*local).empty()) continue;
    const std::string marked = name_mark + variable_name(*local).str() + name_mark;
    local->setName(marked);
    for (User* user : local->users()) {
      auto* store = dyn_cast<StoreInst>(user);
      if (store != nullptr && store->getPointerOperand() == local &&
          isa<Instruction>(store->getValueOperand()) && !isa<AllocaInst>(store->getValueOperand()))
        store->getValueOperand()->setName(marked);
    }
  }
}

bool is_users_name(StringRef name) { return name.contains(name_mark); }

std::string users_name_in(StringRef name) {
  return name.split(name_mark).second.split(name_mark).first.str();
}

void keep_users_names(Function& function) {
  std::vector<std::pair<Instruction*, std::string>> named;
  for (BasicBlock& block : function) {
    block.setName("");
    for (Instruction& each : block) {
      const std::string name = users_name_in(each.getName());
      if (!name.empty() && !isa<GetElementPtrInst>(each)) named.emplace_back(&each, name);
      each.setName("");
    }
  }
  // Numbered here, since LLVM's own numbers count all names that the function ever had.
  StringMap<int> uses;
  for (const Argument& leaf : function.args()) ++uses[leaf.getName()];
  for (const auto& [value, name] : named) {
    const int earlier = uses[name]++;
    value->setName(earlier == 0 ? name : name + '.' + std::to_string(earlier));
  }
}

}  // namespace kjit::ir
