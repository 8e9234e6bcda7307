#include "compiler/worker/cuda/build.hpp"

#include <algorithm>

#include "compiler/artifact/demangle.hpp"
#include "compiler/artifact/name_expression.hpp"
#include "compiler/artifact/ptx.hpp"
#include "compiler/worker/cuda/file_hooks.hpp"
#include "compiler/worker/cuda/kernel_scan.hpp"
#include "compiler/worker/cuda/log.hpp"
#include "compiler/worker/cuda/nvrtc.hpp"
#include "compiler/worker/cuda/reflection.hpp"
#include "support/fail.hpp"

namespace kjit {
namespace {

/// A kernel to ask NVRTC about.
struct Question {
  std::string name;
  std::string address;
};

std::string name_of(const std::string& symbol) {
  const std::optional<Demangled> parts = demangle(symbol);
  return parts ? normalise_name_expression(parts->name) : symbol;
}

class Build {
 public:
  Build(const Request& request, SourceFiles& files) : request_(&request), files_(&files) {}

  Artifact generated() {
    Artifact artifact = finish(compile({}));
    artifact.entries = request_->job.entries;
    return artifact;
  }

  /// Kernels must be named before the compile that describes them. Most are found by a scan; one
  /// that a macro or a header hides shows up in the PTX, and costs a second compile.
  Artifact plain() {
    std::vector<Question> questions;
    for (const std::string& name : request_->job.source.name_expressions)
      questions.push_back({name, '&' + name});
    const std::size_t declared = questions.size();
    for (const std::string& name : guess_kernels(files_->main_text())) {
      if (std::ranges::count(questions, name, &Question::name) == 0)
        questions.push_back({name, '&' + name});
    }

    Nvrtc::Output output = compile(questions);
    if (!output.succeeded && questions.size() > declared &&
        translate_log(output.log, *files_).blames_name_expression) {
      questions.resize(declared);
      output = compile(questions);
    }
    if (output.succeeded && add_hidden_kernels(output, questions)) output = compile(questions);

    Artifact artifact = finish(output);
    for (std::size_t i = 0; i < questions.size(); ++i) {
      const std::string& symbol = output.lowered_names.at(questions[i].address);
      // A guess may have been a macro that stands for the name.
      Signature signature{i < declared ? questions[i].name : name_of(symbol),
                          read_probe(output.lowered_names.at(probe_for(questions[i].address)))};
      artifact.entries.push_back({std::move(signature), symbol});
    }
    return artifact;
  }

 private:
  static bool add_hidden_kernels(const Nvrtc::Output& output, std::vector<Question>& questions) {
    const std::size_t before = questions.size();
    for (const PtxKernel& kernel : read_ptx(output.ptx).kernels) {
      if (std::ranges::any_of(output.lowered_names,
                              [&](const auto& known) { return known.second == kernel.symbol; }))
        continue;
      const std::string name = name_of(kernel.symbol);
      questions.push_back({name, '&' + name});
    }
    return questions.size() > before;
  }

  std::vector<std::string> options() const {
    const Job& job = request_->job;
    std::vector<std::string> options = job.source.flags;
    options.push_back("-arch=" + job.target);
    if (!job.entries.empty()) return options;
    const std::string library = std::string(SourceFiles::builtin_folder) + "/cuda";
    options.push_back("--pre-include=" + library + "/kjit_reflection.h");
    for (const auto& [name, value] : job.source.defines)
      options.push_back("-D" + name + '=' + value);
    for (const std::string& folder : files_->include_dirs()) options.push_back("-I" + folder);
    for (const std::string& folder : request_->toolkit.include_dirs)
      options.push_back("-I" + folder);
    return options;
  }

  Nvrtc::Output compile(const std::vector<Question>& questions) {
    Nvrtc::Input input{files_->main_path(), files_->main_text(), options(), {}};
    for (const Question& question : questions) {
      input.name_expressions.insert(input.name_expressions.end(),
                                    {question.address, probe_for(question.address)});
    }
    const Nvrtc& nvrtc = Nvrtc::at(request_->toolkit.nvrtc);
    const FileHooks hooks(*files_, request_->toolkit.include_dirs);
    return nvrtc.compile(input);
  }

  Artifact finish(const Nvrtc::Output& output) {
    files_->throw_if_unreadable();
    NvrtcLog log = translate_log(output.log, *files_);
    if (!output.succeeded) {
      if (log.text.ends_with('\n')) log.text.pop_back();
      throw CompileError(log.text, log.first_error);
    }
    return {.target = request_->job.target,
            .binary = output.cubin.empty() ? output.ptx : output.cubin,
            .log = log.text};
  }

  const Request* request_;
  SourceFiles* files_;
};

}  // namespace

Artifact build_cuda(const Request& request, SourceFiles& files) {
  Build build(request, files);
  return request.job.entries.empty() ? build.plain() : build.generated();
}

}  // namespace kjit
