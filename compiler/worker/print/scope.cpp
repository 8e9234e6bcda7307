#include "compiler/worker/print/scope.hpp"

#include <llvm/ADT/StringExtras.h>

namespace kjit::print {

std::string Names::fresh(StringRef wish) {
  std::string name;
  for (const char c : wish.split('.').first.trim('_')) {
    if (isAlpha(c) || (!name.empty() && (isDigit(c) || c == '_'))) name += c;
  }
  const unsigned number = ++uses_[name];
  if (name.empty()) return 'v' + std::to_string(number);
  return name + '_' + (number == 1 ? "" : std::to_string(number));
}

}  // namespace kjit::print
