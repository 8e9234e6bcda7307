#include "compiler/worker/cuda/build.hpp"

#include <algorithm>

#include "compiler/worker/cuda/clock_scan.hpp"
#include "compiler/worker/cuda/file_hooks.hpp"
#include "compiler/worker/cuda/kernel_questions.hpp"
#include "compiler/worker/cuda/log.hpp"
#include "compiler/worker/cuda/nvrtc.hpp"
#include "compiler/worker/cuda/preamble.hpp"
#include "compiler/worker/cuda/reflection.hpp"
#include "compiler/worker/cuda/remedies.hpp"
#include "compiler/worker/cuda/tile.hpp"

namespace kjit {
namespace {

std::vector<std::string> options_for(const Request& request, const SourceFiles& files) {
  const Job& job = request.job;
  std::vector<std::string> options = job.source.flags;
  options.push_back("-arch=" + job.target);
  if (!job.kernels.empty()) {
    // Clang has given the warnings already, at the user's own lines.
    options.insert(options.end(), {"-std=c++20", "-w"});
    return options;
  }
  const std::string library = std::string(SourceFiles::builtin_folder) + "/cuda";
  options.insert(options.begin(), "--pre-include=" + library + "/kjit_reflection.h");
  // As flags, macros would reach NVRTC's built-in header, which a -DT=float breaks. So only those
  // that configure it go that way too.
  if (!job.source.defines.empty())
    options.insert(options.begin() + 1, "--pre-include=" + SourceFiles::defines_path());
  for (const auto& [name, value] : job.source.defines) {
    if (name == "NDEBUG" || name.starts_with('_') || name.starts_with("CUDA"))
      options.push_back(("-D" + name).append("=").append(value));
  }
  for (const std::string& folder : files.include_dirs()) options.push_back("-I" + folder);
  // CUDA 13 refuses the old standards, which a remedy mends; 12.8 and 12.9 would only grumble.
  if (Nvrtc::at(request.toolkit.nvrtc).major_version() == 12)
    options.emplace_back("-DCCCL_IGNORE_DEPRECATED_CPP_DIALECT");
  options.push_back("-I" + library);
  for (const std::string& folder : request.toolkit.include_dirs) options.push_back("-I" + folder);
  return options;
}

/// `--minimal` leaves textures and the runtime's API out of NVRTC's built-in header, which is a
/// sixth of a small compile. Code that needs them fails, and is compiled again; this rules out code
/// that could notice and still compile, and code that is likely to fail.
bool suits_minimal(const Job& job, const Nvrtc::Input& input) {
  const auto has_any = [](std::string_view text, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(
        words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
  };
  const auto may_notice = [&](std::string_view text) {
    return has_any(text, {"include", "ifdef", "ifndef", "defined", "##", "\\\n", "cuda", "CUDART",
                          "CU_", "_H_", "tex1D", "tex2D", "tex3D", "texCube", "surf1D", "surf2D",
                          "surf3D", "surfCube", "<<<"});
  };
  const auto rules_out = [&](const std::string& option) {
    const bool is_ours = option == tile_watch_option || option.ends_with("/kjit_reflection.h") ||
                         option.ends_with(SourceFiles::defines_path());
    return !is_ours && !option.starts_with("-I") &&
           has_any(option, {"include", "minimal", "rdc", "dlto"});
  };
  if (std::ranges::any_of(input.options, rules_out)) return false;
  return !job.kernels.empty() || (!may_notice(input.text) &&
                                  std::ranges::none_of(job.source.defines, [&](const auto& each) {
                                    return may_notice(each.first) || may_notice(each.second);
                                  }));
}

Nvrtc::Output compile(const Request& request, SourceFiles& files, const Nvrtc::Input& input) {
  const Nvrtc& nvrtc = Nvrtc::at(request.toolkit.nvrtc);
  if (suits_minimal(request.job, input)) {
    Nvrtc::Input minimal = input;
    minimal.options.emplace_back("--minimal");
    const FileHooks hooks(files, request.toolkit.include_dirs);
    if (Nvrtc::Output output = nvrtc.compile(minimal); output.succeeded) return output;
  }
  return preamble().compile(request, files, input);
}

/// `input` keeps the remedies that it needed, for the next question.
Answers ask(const Request& request, SourceFiles& files, Nvrtc::Input& input,
            const std::vector<std::string>& names) {
  input.name_expressions.clear();
  for (const std::string& name : names)
    input.name_expressions.insert(input.name_expressions.end(), {'&' + name, probe_for(name)});
  const bool is_users = request.job.kernels.empty();
  const auto once = [&](const Nvrtc::Input& what) { return compile(request, files, what); };
  Nvrtc::Output output = is_users ? compile_with_tiles(request, input, once) : once(input);
  while (!output.succeeded && is_users && add_remedies(output.log, input.text, input.options))
    output = compile_with_tiles(request, input, once);
  files.throw_if_unreadable();
  if (is_users && may_use_clock(files.users_texts())) files.note_use_of_clock();

  Answers answers{output.succeeded, read_log(output.log, files), output.ptx, output.binary};
  if (!output.succeeded) {
    if (!is_users || answers.said.blames_name_expression()) return answers;
    if (std::string advice = advice_for(output.log, input.text); !advice.empty())
      answers.said.all.push_back({.message = std::move(advice)});
    return answers;
  }
  answers.tile_code = tile_code_of(output);
  for (const std::string& name : names) {
    EntryPoint& kernel = answers.kernels.emplace_back();
    kernel.signature.parameters = read_probe(output.lowered_names.at(probe_for(name)));
    kernel.symbol = output.lowered_names.at('&' + name);
  }
  return answers;
}

}  // namespace

Artifact build_cuda(const Request& request, SourceFiles& files) {
  Nvrtc::Input input{files.main_path(), files.main_text(), options_for(request, files), {}};
  if (request.job.kernels.empty())
    return build_plain(request.job, files,
                       [&](const auto& names) { return ask(request, files, input, names); });
  return artifact_of(request.job, ask(request, files, input, {}));
}

}  // namespace kjit
