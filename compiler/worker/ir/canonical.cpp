// The text of a kernel's IR keys its builds. Clang numbers types and literals through the whole
// source, so their names must go, or an unrelated declaration would rebuild the kernel.

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/Endian.h>

#include "compiler/worker/ir/lowering.hpp"
#include "compiler/worker/ir/natives.hpp"
#include "compiler/worker/ir/tables.hpp"
#include "compiler/worker/ir/value_names.hpp"

namespace kjit::ir {
namespace {

/// Becomes one step for each variable index, in units of its size, and one for the constant rest.
void erase_type(GetElementPtrInst& address) {
  using namespace PatternMatch;
  const DataLayout& layout = address.getDataLayout();
  Builder builder(&address);
  Value* pointer = address.getPointerOperand();
  std::int64_t offset = 0;
  for (auto step = gep_type_begin(address); step != gep_type_end(address); ++step) {
    Value* index = step.getOperand();
    const auto* known = dyn_cast<ConstantInt>(index);
    if (StructType* record = step.getStructTypeOrNull()) {
      const auto field = static_cast<unsigned>(known->getZExtValue());
      offset += static_cast<std::int64_t>(layout.getStructLayout(record)->getElementOffset(field));
      continue;
    }
    std::uint64_t unit = step.getSequentialElementStride(layout);
    if (known != nullptr) {
      offset += known->getSExtValue() * static_cast<std::int64_t>(unit);
      continue;
    }
    Value* count = nullptr;
    std::uint64_t size = 0;
    if (unit == 1 && match(index, m_NSWMul(m_Value(count), m_ConstantInt(size))) && size >> 32 == 0)
      std::tie(index, unit) = std::pair(count, size);
    pointer = builder.CreateGEP(bytes_type(address.getContext(), unit), pointer,
                                builder.CreateSExtOrTrunc(index, builder.getInt64Ty()), "",
                                address.getNoWrapFlags());
  }
  if (offset != 0) {
    pointer = builder.CreateGEP(builder.getInt8Ty(), pointer,
                                builder.getInt64(static_cast<std::uint64_t>(offset)), "",
                                address.getNoWrapFlags());
  }
  address.replaceAllUsesWith(pointer);
  address.eraseFromParent();
}

/// `tile`, for a static local `k(int)::tile`.
std::string plain_name(const GlobalVariable& variable) {
  if (variable.hasGlobalUnnamedAddr() || !variable.hasName()) return "table";
  const std::string full = demangle(variable.getName());
  const StringRef last = StringRef(full).substr(StringRef(full).find_last_of(": ") + 1);
  return all_of(last, [](char c) { return isAlnum(c) || c == '_'; }) ? last.str() : "table";
}

/// Remakes variables as plain bytes, or as words and addresses if they hold any. They come in the
/// order of their first use, but each after those that it points to.
class VariableRemaker {
 public:
  GlobalVariable* remake(GlobalVariable& old) {
    if (GlobalVariable* known = remade_.lookup(&old)) return known;
    Module& module = *old.getParent();
    Constant* value =
        old.isConstant()
            ? value_of(image_of(*old.getInitializer(), module.getDataLayout()).value(), module)
            : UndefValue::get(bytes_type(module.getContext(), size_of(module, old.getValueType())));
    auto* variable =
        new GlobalVariable(module, value->getType(), old.isConstant(), GlobalValue::InternalLinkage,
                           value, plain_name(old) + ".v" + std::to_string(remade_.size()));
    variable->setAlignment(old.getAlign());
    variable->setSection(old.getSection());
    return remade_[&old] = variable;
  }

 private:
  Constant* value_of(const TableImage& image, Module& module) {
    if (image.addresses.empty())
      return ConstantDataArray::getString(module.getContext(), image.bytes, false);
    Builder builder(module.getContext());
    std::vector<Constant*> members;
    for (std::size_t at = 0; at < image.bytes.size(); at += sizeof(void*)) {
      if (const auto address = image.addresses.find(at); address != image.addresses.end()) {
        const auto& [target, offset] = address->second;
        members.push_back(cast<Constant>(at_offset(builder, remake(*cast<GlobalVariable>(target)),
                                                   static_cast<std::uint64_t>(offset))));
      } else {
        members.push_back(
            builder.getInt64(support::endian::read64(&image.bytes[at], endianness::native)));
      }
    }
    return ConstantStruct::getAnon(members);
  }

  DenseMap<GlobalVariable*, GlobalVariable*> remade_;
};

void remake_variables(Module& module) {
  VariableRemaker remaker;
  for (Function& function : module) {
    for (Instruction& each : instructions(function)) {
      for (Use& operand : each.operands()) {
        if (auto* variable = dyn_cast<GlobalVariable>(operand.get()))
          operand.set(remaker.remake(*variable));
      }
    }
  }
}

}  // namespace

void erase_types(Function& function) {
  expand_constant_expressions(function);
  for (GetElementPtrInst* address : all_in<GetElementPtrInst>(function)) erase_type(*address);
  // Folding has made constant expressions again, but of bytes.
  expand_constant_expressions(function);
  for (AllocaInst* local : all_in<AllocaInst>(function)) {
    local->setAllocatedType(bytes_type(function.getContext(),
                                       local->getAllocationSize(function.getDataLayout()).value()));
    local->setOperand(0, ConstantInt::get(Type::getInt32Ty(function.getContext()), 1));
  }
}

std::string canonical_text(Function& thread, bool keeps_lines) {
  Module& module = *thread.getParent();
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    if (!keeps_lines) stripDebugInfo(function);
    erase_types(function);
    keep_users_names(function);
    for (CallInst* call : all_in<CallInst>(function)) {
      if (!isa<MemIntrinsic>(call)) call->setAttributes({});
    }
  }
  drop_unused(thread);
  remake_variables(module);
  drop_unused(thread);
  describe_natives(module);
  if (const DISubprogram* scope = thread.getSubprogram()) {
    module.getOrInsertNamedMetadata("llvm.dbg.cu")->addOperand(scope->getUnit());
    module.addModuleFlag(Module::Warning, "Debug Info Version", DEBUG_METADATA_VERSION);
  }
  std::string text;
  raw_string_ostream(text) << module;
  return text;
}

}  // namespace kjit::ir
