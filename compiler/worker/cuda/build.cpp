#include "compiler/worker/cuda/build.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/artifact/image/ptx.hpp"
#include "compiler/worker/cuda/advice.hpp"
#include "compiler/worker/cuda/clock_scan.hpp"
#include "compiler/worker/cuda/file_hooks.hpp"
#include "compiler/worker/cuda/kernel_questions.hpp"
#include "compiler/worker/cuda/log.hpp"
#include "compiler/worker/cuda/nvrtc.hpp"
#include "compiler/worker/cuda/preamble.hpp"
#include "compiler/worker/cuda/prologue.hpp"
#include "compiler/worker/cuda/quoted_paths.hpp"
#include "compiler/worker/cuda/reflection.hpp"
#include "compiler/worker/cuda/tile.hpp"
#include "compiler/worker/reading/prepared.hpp"
#include "compiler/worker/reading/preprocess.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

using Severity = Diagnostic::Severity;

Answers ask(const Request& request, SourceFiles& files, const reading::Prepared& source,
            const Questions& questions) {
  const Nvrtc& nvrtc = Nvrtc::at(request.toolkit.nvrtc);
  Nvrtc::Input input{files.main_path(), source.text, source.options, {}};
  input.options.push_back("-arch=" + request.job.target);
  if (source.suits_minimal) input.options.emplace_back("--minimal");
  // 12.8 and 12.9 would grumble at an old standard, which 13 refuses.
  if (nvrtc.major_version() == 12)
    input.options.emplace_back("-DCCCL_IGNORE_DEPRECATED_CPP_DIALECT");
  for (const std::string& folder : reading::search_path(request, files))
    input.options.push_back("-I" + folder);
  for (const std::string& name : questions.names)
    input.name_expressions.push_back(address_of(name));
  for (const auto* names : {&questions.names, &questions.variables}) {
    if (source.can_describe)
      std::ranges::transform(*names, std::back_inserter(input.name_expressions), probe_for);
  }

  const Nvrtc::Output output = compile_with_tiles(request, input, [&](const Nvrtc::Input& what) {
    return compile_at_any_path(what, [&](const Nvrtc::Input& plain) {
      return source.stands_alone ? compile_after_prologue(request, files, plain)
                                 : preamble().compile(request, files, plain);
    });
  });
  files.throw_if_unreadable();
  Answers answers{output.succeeded, read_log(output.log, files), output.ptx, output.binary};
  if (!output.succeeded) return answers;
  answers.tile_code = tile_code_of(output);
  const auto description_of = [&](const std::string& name) {
    return source.can_describe ? read_probe(output.lowered_names.at(probe_for(name)))
                               : Description();
  };
  for (const std::string& name : questions.names)
    answers.named.push_back({output.lowered_names.at(address_of(name)), description_of(name)});
  for (const std::string& name : questions.variables)
    answers.variables.push_back(description_of(name));
  return answers;
}

/// A compile in one reading.
struct Attempt {
  reading::Prepared source;
  std::optional<Artifact> artifact{};
  Diagnostics said = source.said;

  bool has_kernels() const { return artifact && !artifact->entries.empty(); }
};

/// Those that the code uses get a warning. The others were reached only by a name that is the same.
void settle_host_variables(const std::string& ptx, Attempt& attempt, Artifact& artifact) {
  std::erase_if(artifact.variables, [&](const Variable& variable) {
    const auto declared = attempt.source.host_variables.find(variable.name);
    if (declared == attempt.source.host_variables.end()) return false;
    if (!uses_variable(ptx, variable.symbol)) return attempt.source.has_host_code;
    attempt.said.all.push_back(
        {Severity::warning,
         fmt::format("device code uses the host variable \"{}\", and gets a copy of its own, which "
                     "host code does not change; declare it __device__ or __constant__",
                     variable.name),
         declared->second});
    return false;
  });
}

Attempt attempt(const Request& request, SourceFiles& files, reading::Prepared source) {
  Attempt made{std::move(source)};
  if (made.said.first_error() != nullptr) return made;
  Described built = build_plain(request.job, made.source.outline, [&](const Questions& questions) {
    return ask(request, files, made.source, questions);
  });
  made.said.all.insert(made.said.all.end(), built.said.all.begin(), built.said.all.end());
  made.artifact = std::move(built.artifact);
  if (made.artifact) {
    settle_host_variables(built.ptx, made, *made.artifact);
    made.artifact->state = state_of(*made.artifact, made.source.outline, built.ptx);
    made.artifact->reading = made.source.reading;
  } else {
    // A mistake in the source spoils the questions about it too.
    if (!made.said.blames_name_expression())
      std::erase_if(made.said.all, std::mem_fn(&Diagnostic::is_in_name_expression));
    add_advice(made.source, made.said);
  }
  return made;
}

Attempt attempt_as_nvcc(const Request& request, SourceFiles& files) {
  Attempt made = attempt(request, files, reading::read_as_nvcc(request, files, false));
  if (made.has_kernels() || !made.source.denied_nvrtc) return made;
  // It was written for NVRTC alone, and only lacks something that nvcc supplies.
  Attempt admitted = attempt(request, files, reading::read_as_nvcc(request, files, true));
  return admitted.has_kernels() || (admitted.artifact && !made.artifact) ? std::move(admitted)
                                                                         : std::move(made);
}

/// The second reading takes more than the first, so its errors are the user's own. The first
/// reading's one error may be too, where the source tells the compilers apart.
Diagnostics errors_of(Attempt first_attempt, Attempt second) {
  Diagnostics& first = first_attempt.said;
  const Diagnostic* alone = first.first_error();
  if (alone == nullptr) return std::move(second.said);
  const bool is_in_both = std::ranges::any_of(second.said.all, [&](const Diagnostic& each) {
    return each.severity == Severity::error && each.where.line == alone->where.line &&
           SourceFiles::without_virtual_folders(each.where.file) == alone->where.file;
  });
  if (first.blames_name_expression() ||
      (is_in_both && second.source.said.first_error() != nullptr)) {
    std::erase_if(first.all, [](const Diagnostic& each) {
      return each.severity == Severity::verbatim && !each.message.starts_with("note:");
    });
    return std::move(first);
  }
  if (!is_in_both && first_attempt.source.denied_nvcc && !second.said.blames_name_expression())
    second.said.all.push_back(
        {Severity::note,
         "that is as nvcc reads this source; NVRTC alone stops here: " + alone->message,
         alone->where});
  return std::move(second.said);
}

/// Gives the places that came from the preprocessor their text.
Diagnostics shown(Diagnostics said, const SourceFiles& files) {
  for (Diagnostic& each : said.all) {
    if (each.where.source_line.empty())
      each.where.source_line = files.line_in(each.where.file, each.where.line);
    each.where.file = SourceFiles::without_virtual_folders(each.where.file);
  }
  return said;
}

}  // namespace

Artifact build_cuda(const Request& request, SourceFiles& files) {
  const Reading wanted = request.job.source.reading;
  Attempt made = wanted == Reading::nvcc
                     ? attempt_as_nvcc(request, files)
                     : attempt(request, files, reading::read_as_nvrtc(request, files));
  Diagnostic note{Severity::note, "read as nvcc reads it", {.file = request.job.source.name}};
  if (!made.artifact && wanted == Reading::automatic) {
    Attempt first = std::exchange(made, attempt_as_nvcc(request, files));
    if (!made.artifact)
      throw CompileFailure(shown(errors_of(std::move(first), std::move(made)), files));
    if (const Diagnostic* cause = first.said.first_error())
      note.message +=
          fmt::format(", since NVRTC alone stops at {}:{}", cause->where.file, cause->where.line);
  }
  if (!made.artifact) throw CompileFailure(shown(std::move(made.said), files));

  if (may_use_clock(files.users_texts())) files.note_use_of_clock();
  if (made.source.reading == Reading::nvcc) made.said.all.push_back(std::move(note));
  if (!made.has_kernels() && !made.source.launched.empty())
    made.said.all.push_back(
        {Severity::note,
         "its host code launches " + join(made.source.launched) + "; name those that you want",
         {.file = request.job.source.name}});
  made.artifact->log = shown(std::move(made.said), files).text();
  return std::move(*made.artifact);
}

Artifact build_generated(const Request& request, SourceFiles& files) {
  const Job& job = request.job;
  Nvrtc::Input input{files.main_path(), files.main_text(), job.source.flags, {}};
  // Clang has given the warnings already, at the user's own lines.
  input.options.insert(input.options.end(), {"-arch=" + job.target, "-std=c++20", "-w"});
  const bool stands_alone = std::ranges::none_of(job.source.flags, [](const std::string& flag) {
    return flag.ends_with("-minimal") || flag.starts_with("-include=") || flag == "-rdc=true" ||
           flag == "-dlto";
  });
  if (stands_alone) input.options.emplace_back("--minimal");
  Nvrtc::Output output = compile_at_any_path(input, [&](const Nvrtc::Input& plain) {
    if (stands_alone) return compile_after_prologue(request, files, plain);
    const FileHooks hooks(files, request.toolkit.include_dirs);
    return Nvrtc::at(request.toolkit.nvrtc).compile(plain);
  });
  if (!output.succeeded) throw CompileFailure(read_log(output.log, files));
  return {.target = job.target, .binary = std::move(output.binary)};
}

}  // namespace kjit
