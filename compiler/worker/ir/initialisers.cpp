#include "compiler/worker/ir/initialisers.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "compiler/worker/ir/maths.hpp"
#include "support/shared_library.hpp"

namespace kjit::ir {
namespace {

/// The flag that says whether a static local has been initialised, as the Itanium ABI names it.
GlobalVariable* guard_of(GlobalVariable& variable) {
  StringRef name = variable.getName();
  const std::string length = name.consume_front("_Z") ? "" : std::to_string(name.size());
  return variable.getParent()->getNamedGlobal(("_ZGV" + length + name).str());
}

/// Null unless the instruction is a plain write.
const Value* destination_of(const Instruction& instruction) {
  if (const auto* store = dyn_cast<StoreInst>(&instruction)) return store->getPointerOperand();
  const auto* transfer = dyn_cast<MemIntrinsic>(&instruction);
  return transfer != nullptr ? transfer->getRawDest() : nullptr;
}

bool writes_to(const Instruction& instruction, const GlobalVariable* variable) {
  const Value* destination = destination_of(instruction);
  return destination != nullptr && getUnderlyingObject(destination, 0) == variable;
}

std::optional<std::string> bytes_written_by(const Instruction& write, const DataLayout& layout) {
  if (const auto* store = dyn_cast<StoreInst>(&write)) {
    const auto* value = dyn_cast<Constant>(store->getValueOperand());
    auto bytes = value != nullptr ? bytes_of(*value, layout) : std::nullopt;
    if (bytes) bytes->resize(layout.getTypeStoreSize(value->getType()));
    return bytes;
  }
  const auto* length = dyn_cast<ConstantInt>(cast<MemIntrinsic>(write).getLength());
  if (length == nullptr) return std::nullopt;
  if (const auto* byte = dyn_cast<ConstantInt>(write.getOperand(1)))
    return std::string(length->getZExtValue(), static_cast<char>(byte->getZExtValue()));
  std::int64_t offset = 0;
  const auto* table = dyn_cast<GlobalVariable>(
      GetPointerBaseWithConstantOffset(write.getOperand(1), offset, layout));
  if (table == nullptr || !table->isConstant() || !table->hasInitializer()) return std::nullopt;
  const auto bytes = bytes_of(*table->getInitializer(), layout);
  if (!bytes) return std::nullopt;
  return StringRef(*bytes).substr(static_cast<std::size_t>(offset), length->getZExtValue()).str();
}

/// Null unless its one or two arguments are constants of its result's type.
template <class Real>
Constant* evaluate_call(const CallInst& call) {
  static const SharedLibrary library("libm.so.6");
  std::vector<Real> arguments;
  for (const Value* each : call.args()) {
    const auto* known = dyn_cast<ConstantFP>(each);
    if (known == nullptr || known->getType() != call.getType()) return nullptr;
    arguments.push_back(static_cast<Real>(known->getValueAPF().convertToDouble()));
  }
  const std::string name = callee_name(&call).str();
  auto* unary = library.find<Real(Real)>(name.c_str());
  if (unary == nullptr || arguments.empty() || arguments.size() > 2) return nullptr;
  return ConstantFP::get(call.getType(), arguments.size() == 1
                                             ? unary(arguments[0])
                                             : library.find<Real(Real, Real)>(name.c_str())(
                                                   arguments[0], arguments[1]));
}

/// The compiler's own C library evaluates these, once for all devices.
bool fold_maths(BasicBlock& block) {
  bool has_folded = false;
  for (Instruction& each : make_early_inc_range(block)) {
    if (!is_maths_function(callee_name(&each))) continue;
    const auto evaluate =
        each.getType()->isFloatTy() ? evaluate_call<float> : evaluate_call<double>;
    if (Constant* value = evaluate(cast<CallInst>(each))) {
      replace(&each, value);
      has_folded = true;
    }
  }
  return has_folded;
}

/// Only if all writes are of constants, and lie in `block`, which always runs whole.
bool fold_writes(GlobalVariable& variable, BasicBlock& block) {
  const DataLayout& layout = block.getDataLayout();
  std::optional<std::string> bytes = bytes_of(*variable.getInitializer(), layout);
  std::vector<Instruction*> writes;
  for (Instruction& each : instructions(*block.getParent())) {
    const bool is_here = each.getParent() == &block;
    if (!writes_to(each, &variable)) {
      // A call may write to it unseen.
      if (is_here && isa<CallInst>(each) && !isa<IntrinsicInst>(each) && each.mayWriteToMemory())
        return false;
      continue;
    }
    std::int64_t offset = 0;
    const Value* base = GetPointerBaseWithConstantOffset(destination_of(each), offset, layout);
    const auto written = bytes_written_by(each, layout);
    const auto start = static_cast<std::size_t>(offset);
    if (!bytes || !is_here || base != &variable || !written || start > bytes->size() ||
        written->size() > bytes->size() - start)
      return false;
    bytes->replace(start, written->size(), *written);
    writes.push_back(&each);
  }
  if (!bytes) return false;
  for (Instruction* write : writes) write->eraseFromParent();
  Constant* value = ConstantDataArray::getString(block.getContext(), *bytes, false);
  auto* folded = new GlobalVariable(*variable.getParent(), value->getType(), true,
                                    GlobalValue::InternalLinkage, value);
  folded->setAlignment(variable.getAlign());
  variable.replaceAllUsesWith(folded);
  return true;
}

}  // namespace

bool Initialisers::evaluate_in(Function& function) {
  for (GlobalVariable* variable : waiting_) {
    GlobalVariable* guard = guard_of(*variable);
    const bool is_local = variable->getName().starts_with("_ZZ");
    // A local's initialiser ends by setting its guard. Any other has a function to itself.
    const auto body = instructions(function);
    const auto mark = find_if(body, [&](const Instruction& each) {
      return writes_to(each, is_local ? guard : variable);
    });
    if (mark == body.end()) continue;
    BasicBlock& block = *mark->getParent();
    if (fold_maths(block)) return true;
    const BasicBlock* before = guard != nullptr ? block.getSinglePredecessor() : nullptr;
    const bool always_runs =
        guard == nullptr
            ? function.size() == 1
            : before != nullptr && any_of(guard->users(), [&](const User* user) {
                return isa<LoadInst>(user) && cast<LoadInst>(user)->getParent() == before;
              });
    if (!always_runs || !fold_writes(*variable, block)) continue;
    if (guard != nullptr) {
      for (User* user : make_early_inc_range(guard->users())) {
        if (auto* access = dyn_cast<Instruction>(user))
          replace(access, isa<LoadInst>(access) ? ConstantInt::get(access->getType(), 1) : nullptr);
      }
    }
    std::erase(waiting_, variable);
    return true;
  }
  return false;
}

}  // namespace kjit::ir
