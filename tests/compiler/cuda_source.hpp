#pragma once

#include "tests/harness/fixtures.hpp"

namespace testing_kjit {

/// What became of a plain CUDA source, for compute_90.
struct CompiledCuda {
  explicit CompiledCuda(const std::string& source, const kjit::CompileOptions& options = {}) {
    const Scratch folder;
    report = kjit::Module::from_cuda(source, options).save(folder / "k.ptx", {sm_90});
    ptx = read_file(folder / "k.ptx");
  }

  Words kernels() const {
    Words names;
    for (const kjit::Signature& kernel : report.kernels) names.push_back(kernel.name);
    return names;
  }

  kjit::CompileReport report;
  std::string ptx;
};

inline std::string refusal_of_cuda(const std::string& source,
                                   const kjit::CompileOptions& options = {}) {
  return message_of<kjit::CompileError>(
      [&] { kjit::Module::from_cuda(source, options).compile(sm_90); });
}

}  // namespace testing_kjit
