// `c ? h : -h` is ambiguous in C++ for any class that converts to and from float, and Sema has no
// hook for it. So the linker sends Clang's check of a conditional through here first; the
// build defines KJIT_CHECK_CONDITIONAL as its symbol.

#include <clang/Sema/Sema.h>

namespace kjit {
namespace {

bool is_short_float(clang::QualType type) {
  const clang::CXXRecordDecl* record = type->getAsCXXRecordDecl();
  if (record == nullptr) return false;
  const std::string name = record->getQualifiedNameAsString();
  return name == "kjit::Half" || name == "kjit::BFloat16";
}

}  // namespace

using Check = clang::QualType(clang::Sema*, clang::ExprResult&, clang::ExprResult&,
                              clang::ExprResult&, clang::ExprValueKind&, clang::ExprObjectKind&,
                              clang::SourceLocation);
Check check_by_clang asm("__real_" KJIT_CHECK_CONDITIONAL);
Check check_conditional asm("__wrap_" KJIT_CHECK_CONDITIONAL);

/// A short float beside a number of another type becomes a float, as it does in arithmetic.
clang::QualType check_conditional(clang::Sema* sema, clang::ExprResult& test,
                                  clang::ExprResult& yes, clang::ExprResult& no,
                                  clang::ExprValueKind& value_kind,
                                  clang::ExprObjectKind& object_kind, clang::SourceLocation at) {
  const auto is_number = [](clang::QualType type) {
    return type->isArithmeticType() || is_short_float(type);
  };
  const clang::QualType first = yes.get()->getType();
  const clang::QualType second = no.get()->getType();
  if (is_number(first) && is_number(second) &&
      !sema->Context.hasSameUnqualifiedType(first, second)) {
    for (clang::ExprResult* side : {&yes, &no}) {
      if (!is_short_float(side->get()->getType())) continue;
      *side = sema->PerformImplicitConversion(side->get(), sema->Context.FloatTy,
                                              clang::Sema::AA_Converting);
      if (side->isInvalid()) return {};
    }
  }
  return check_by_clang(sema, test, yes, no, value_kind, object_kind, at);
}

}  // namespace kjit
