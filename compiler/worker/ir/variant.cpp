#include "compiler/worker/ir/variant.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/AsmParser/Parser.h>
#include <llvm/Support/SourceMgr.h>

#include <array>

#include "kjit/kernel/abi.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit::ir {
namespace {

struct VariantPass {
  std::string_view name;
  void (*run)(VariantIr&);
  bool applies;
};

std::string symbol_for(const KernelBuild& kernel) {
  std::string symbol = "kjit_";
  for (const char c : kernel.signature.name + ' ' + name_of(kernel.variant)) {
    if (isAlnum(c)) {
      symbol += c;
    } else if (!symbol.ends_with('_')) {
      symbol += '_';
    }
  }
  return symbol;
}

}  // namespace

std::string VariantIr::note() const {
  // The reducing variant then serves instead.
  const bool is_moot = is_contained(
      map_range(wanted->traits.reductions, std::mem_fn(&Reduction::gain)), Reduction::Gain::always);
  return obstacle.empty() || is_moot || entry.variant == Variant::reducing
             ? ""
             : fmt::format("{} is not widened: {}\n", entry.signature.name, obstacle);
}

VariantIr::VariantIr(const Job& job, const KernelBuild& kernel, LLVMContext& context,
                     Simplifier& passes)
    : wanted(&kernel),
      is_for_gpu(job.kind != Job::Kind::build_cpu),
      simplifier(&passes),
      leaves(leaves_of(kernel.signature.parameters)),
      entry{kernel.signature, symbol_for(kernel), abi::version, kernel.variant, kernel.traits} {
  SMDiagnostic problem;
  module = parseAssemblyString(kernel.ir, problem, context);
  if (module == nullptr) fail<CompileError>("unreadable IR: {}", problem.getMessage().str());
  const bool reduces = kernel.variant == Variant::reducing;
  if (!reduces) entry.traits.reductions.clear();

  const auto all = std::to_array<VariantPass>({
      {"lower", nullptr, false},
      {"strict-math", make_maths_strict, kernel.has_strict_math},
      {"bind", bind_arguments, true},
      {"defer", defer_atomics, reduces},
      {"widen", widen, kernel.may_widen},
      {"gather", gather_atomics, reduces},
      {"align", align_elements, kernel.may_widen && is_for_gpu},
      {"views", finish_views, true},
      {"traps", report_traps, !is_for_gpu},
      {"shared-memory", place_shared_memory, is_for_gpu},
      {"gpu-entry", make_gpu_entry, is_for_gpu},
      {"legalise", legalise, is_for_gpu},
  });
  for (const VariantPass& pass : all) {
    if (pass.applies) pass.run(*this);
    if (pass.name == job.last_pass) return;
  }
  if (job.last_pass.empty()) return;
  std::vector<std::string> names;
  names.reserve(all.size());
  for (const VariantPass& pass : all) names.emplace_back(pass.name);
  fail<CompileError>("there is no pass '{}'; the passes are {}", printable(job.last_pass),
                     kjit::join(names));
}

}  // namespace kjit::ir
