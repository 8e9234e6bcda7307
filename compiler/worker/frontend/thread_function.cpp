#include "compiler/worker/frontend/thread_function.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/CodeGen/CGFunctionInfo.h>
#include <clang/CodeGen/CodeGenABITypes.h>
#include <clang/CodeGen/ModuleBuilder.h>

#include "compiler/artifact/convention/convention.hpp"
#include "compiler/worker/ir/ir.hpp"

namespace kjit {
namespace {

using clang::QualType;

class ThreadFunction {
 public:
  ThreadFunction(const FoundKernel& kernel, llvm::Function& callee)
      : context_(&kernel.function->getASTContext()), builder_(callee.getContext()) {
    const std::vector<Parameter> leaves = leaves_of(kernel.lowered.signature.parameters);
    thread_ = ir::begin_wrapper(callee, leaves.size(), builder_);
    for (llvm::Argument& each : thread_->args()) {
      const Parameter& leaf = leaves[each.getArgNo()];
      each.setName(leaf.name);
      each.addAttr(llvm::Attribute::ReadOnly);
      each.addAttr(llvm::Attribute::getWithAlignment(callee.getContext(),
                                                     llvm::Align(packed_alignment(leaf))));
    }
  }

  /// Each thread gets a copy, also for a reference: the type may have mutable members.
  void add_argument(const Parameter& parameter, QualType declared,
                    const clang::CodeGen::ABIArgInfo& passing) {
    const QualType type = declared.getNonReferenceType();
    if (type.isRestrictQualified())
      thread_->getArg(next_leaf_)
          ->addAttr(llvm::Attribute::get(builder_.getContext(), ir::restrict_mark));
    const llvm::Align alignment =
        (passing.isIndirect()
             ? std::max(passing.getIndirectAlign(), context_->getTypeAlignInChars(type))
             : context_->getTypeAlignInChars(type))
            .getAsAlign();
    const bool is_in_memory = declared->isReferenceType() || passing.isIndirect();
    // Registers may be wider than what they pass.
    llvm::Value* copy = ir::make_local(
        *thread_, is_in_memory ? size_of(type) : llvm::alignTo(size_of(type), 16), alignment);
    fill(copy, 0, alignment, parameter, type);
    if (is_in_memory) return arguments_.push_back(copy);
    if (passing.isIgnore()) return;

    const auto load = [&](llvm::Type* part, std::uint64_t offset) {
      const bool is_bool = part->isIntegerTy(1);
      llvm::Value* value = builder_.CreateAlignedLoad(is_bool ? builder_.getInt8Ty() : part,
                                                      ir::at_offset(builder_, copy, offset),
                                                      commonAlignment(alignment, offset));
      arguments_.push_back(is_bool ? builder_.CreateIsNotNull(value) : value);
    };
    auto* parts = llvm::dyn_cast<llvm::StructType>(passing.getCoerceToType());
    if (parts == nullptr || !passing.isDirect() || !passing.getCanBeFlattened())
      return load(passing.getCoerceToType(), passing.getDirectOffset());
    const llvm::StructLayout* layout = thread_->getDataLayout().getStructLayout(parts);
    for (unsigned i = 0; i < parts->getNumElements(); ++i)
      load(parts->getElementType(i),
           passing.getDirectOffset() + layout->getElementOffset(i).getFixedValue());
  }

  llvm::Function& finish(llvm::Function& callee) {
    builder_.CreateCall(&callee, arguments_);
    builder_.CreateRetVoid();
    return *thread_;
  }

 private:
  std::uint64_t size_of(QualType type) const {
    return static_cast<std::uint64_t>(context_->getTypeSizeInChars(type).getQuantity());
  }

  void fill(llvm::Value* copy, std::uint64_t offset, llvm::Align alignment,
            const Parameter& parameter, QualType type) {
    if (parameter.kind != Parameter::Kind::pack) {
      llvm::Argument* leaf = thread_->getArg(next_leaf_++);
      builder_.CreateMemCpy(ir::at_offset(builder_, copy, offset),
                            commonAlignment(alignment, offset), leaf, leaf->getParamAlign(),
                            size_of(type));
    } else if (const clang::ArrayType* array = context_->getAsArrayType(type)) {
      const QualType element = array->getElementType();
      for (std::size_t i = 0; i < parameter.fields.size(); ++i)
        fill(copy, offset + (i * size_of(element)), alignment, parameter.fields[i], element);
    } else {
      for (const clang::FieldDecl* field : type->getAsCXXRecordDecl()->fields()) {
        fill(copy, offset + (context_->getFieldOffset(field) / 8), alignment,
             parameter.fields.at(field->getFieldIndex()), field->getType());
      }
    }
  }

  const clang::ASTContext* context_;
  ir::Builder builder_;
  llvm::Function* thread_;
  unsigned next_leaf_ = 0;
  std::vector<llvm::Value*> arguments_;
};

}  // namespace

llvm::Function& make_thread_function(const FoundKernel& kernel, Translation& translation) {
  const clang::FunctionDecl& function = *kernel.function;
  llvm::Function& callee = *translation.module().getFunction(translation.symbol_of(function));
  const clang::CodeGen::CGFunctionInfo& convention = clang::CodeGen::arrangeFreeFunctionType(
      translation.generator().CGM(),
      function.getType()->getCanonicalTypeUnqualified().castAs<clang::FunctionProtoType>());
  ThreadFunction thread(kernel, callee);
  for (unsigned i = 0; i < function.getNumParams(); ++i) {
    thread.add_argument(kernel.lowered.signature.parameters.at(i),
                        function.getParamDecl(i)->getType(), convention.arguments()[i].info);
  }
  return thread.finish(callee);
}

}  // namespace kjit
