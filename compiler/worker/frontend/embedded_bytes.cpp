// Clang 19 takes the bytes of an #embed as signed in some places. So the linker sends two of its
// functions through here, which make plain numbers of them; the build defines their symbols.

#include <clang/Sema/Sema.h>

namespace kjit {

using ReadNumber = clang::ExprResult(clang::Sema*, const clang::Token&, clang::Scope*);
ReadNumber read_number_by_clang asm("__real_" KJIT_READ_NUMBER);
ReadNumber read_number asm("__wrap_" KJIT_READ_NUMBER);

clang::ExprResult read_number(clang::Sema* sema, const clang::Token& token, clang::Scope* scope) {
  if (token.isNot(clang::tok::binary_data)) return read_number_by_clang(sema, token, scope);
  return sema->ActOnIntegerConstant(token.getLocation(),
                                    static_cast<unsigned char>(*token.getLiteralData()));
}

using ReadList = clang::ExprResult(clang::Sema*, clang::SourceLocation, clang::MultiExprArg,
                                   clang::SourceLocation);
ReadList read_list_by_clang asm("__real_" KJIT_READ_LIST);
ReadList read_list asm("__wrap_" KJIT_READ_LIST);

clang::ExprResult read_list(clang::Sema* sema, clang::SourceLocation open,
                            clang::MultiExprArg written, clang::SourceLocation close) {
  llvm::SmallVector<clang::Expr*> elements;
  for (clang::Expr* each : written) {
    const auto* embed = llvm::dyn_cast<clang::EmbedExpr>(each);
    if (embed == nullptr) {
      elements.push_back(each);
      continue;
    }
    for (const unsigned char byte : embed->getDataStringLiteral()->getBytes().bytes())
      elements.push_back(sema->ActOnIntegerConstant(embed->getLocation(), byte).get());
  }
  return read_list_by_clang(sema, open, elements, close);
}

}  // namespace kjit
