#include "compiler/worker/gpu_build.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/worker/cuda/build.hpp"
#include "compiler/worker/print/cuda_source.hpp"

namespace kjit {
namespace {

struct Printed {
  print::CudaSource source;
  std::string ir;
  std::vector<EntryPoint> entries;
  std::string notes;
};

Printed print_kernels(const Job& job) {
  Printed printed;
  llvm::LLVMContext context;
  ir::Simplifier simplifier;
  for (const KernelBuild& kernel : job.kernels) {
    ir::VariantIr variant(job, kernel, context, simplifier);
    if (std::ranges::count(printed.entries, variant.entry.symbol, &EntryPoint::symbol) > 0)
      variant.entry.symbol += std::to_string(printed.entries.size());
    if (job.last_pass.empty()) {
      printed.source.add(variant);
    } else {
      variant.module->setModuleIdentifier(variant.entry.symbol);
      llvm::raw_string_ostream(printed.ir) << *variant.module << '\n';
    }
    printed.entries.push_back(variant.entry);
    printed.notes += variant.note();
  }
  return printed;
}

}  // namespace

std::string emit_for_gpu(const Job& job) {
  const Printed printed = print_kernels(job);
  return job.last_pass.empty() ? printed.source.text() : printed.ir;
}

Artifact build_for_gpu(const Request& request, std::string& generated) {
  Printed printed = print_kernels(request.job);
  Request of_source = request;
  of_source.job.source.text = generated = printed.source.text();
  if (printed.source.has_128_bit_integers())
    of_source.job.source.flags.emplace_back("-device-int128");
  SourceFiles files(of_source);
  Artifact artifact = build_generated(of_source, files);
  artifact.entries = std::move(printed.entries);
  artifact.log = std::move(printed.notes);
  return artifact;
}

}  // namespace kjit
