#include "compiler/artifact/bundle/instruction_sets.hpp"

#include "support/fail.hpp"

namespace kjit {

std::vector<std::string> portable_instruction_sets() {
#if defined(__x86_64__)
  return {"x86-64-v3", "x86-64"};
#elif defined(__aarch64__)
  return {"generic"};
#else
  fail<UnsupportedError>("bundles hold CPU code only for x86-64 and AArch64");
#endif
}

std::vector<std::string> runnable_instruction_sets() {
  std::vector<std::string> sets = portable_instruction_sets();
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("x86-64-v3")) sets.erase(sets.begin());
#endif
  return sets;
}

}  // namespace kjit
