#pragma once

#include "compiler/client/jobs/runners.hpp"
#include "compiler/client/programs/program.hpp"

// Each kind of program. A runner must outlive its program.
namespace kjit {

std::shared_ptr<Program> make_dialect_program(Input input, JobRunner& runner = compiling_runner());
std::shared_ptr<Program> make_cuda_program(Input input, JobRunner& runner = compiling_runner());
std::shared_ptr<Program> make_linked_program(std::vector<std::shared_ptr<Program>> parts,
                                             JobRunner& runner = compiling_runner());

/// These two throw LoadError.
std::shared_ptr<Program> make_prebuilt_program(std::string_view bytes, const std::string& name,
                                               const CompileOptions& options = {});
std::shared_ptr<Program> make_bundle_program(std::string_view bytes, const std::string& name,
                                             const CompileOptions& options = {});

}  // namespace kjit
