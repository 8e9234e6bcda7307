#include "compiler/worker/cuda/nvcc.hpp"

#include <algorithm>
#include <set>

#include "compiler/artifact/image/image.hpp"
#include "compiler/artifact/image/ptx.hpp"
#include "compiler/artifact/names/demangle.hpp"
#include "compiler/worker/cuda/kernel_questions.hpp"
#include "compiler/worker/cuda/log.hpp"
#include "compiler/worker/cuda/reflection.hpp"
#include "compiler/worker/work_folder.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

namespace fs = std::filesystem;

// Deep, so that an include of "../x.h" stays in the private folder, and falls through to the links.
constexpr const char* source_file = "s/s/s/s/s/s/s/s/kjit_source.cu";

constexpr const char* refusal_of_tiles = R"macro(
#undef __tile_global__
#define __tile_global__ _Pragma("GCC error \"tile kernels need the NVRTC back end, and CUDA 13.3 or later\"")
)macro";

class Nvcc {
 public:
  Nvcc(const Request& request, SourceFiles& files) : request_(&request), files_(&files) {
    const Source& source = request.job.source;
    if (request.toolkit.nvcc.empty())
      fail<CompileError>("the toolkit of {} has no bin/nvcc", request.toolkit.nvrtc);
    const std::string library = std::string(SourceFiles::builtin_folder) + "/cuda/";
    std::string prelude =
        "#include <cuda_runtime.h>\n" + *files.find(library + "kjit_reflection.h");
    prelude += refusal_of_tiles;
    prelude += *files.find(SourceFiles::defines_path());
    folder_.write(
        "prelude.h",
        prelude + "template <int, class __F, __F, class> __global__ void __kjit_probe_of() {}\n");
    folder_.write("builtin/cupy/complex.cuh", *files.find(library + "cupy/complex.cuh"));
    for (const auto& [name, text] : source.headers)
      folder_.write(fs::path("memory") / name, SourceFiles::text_of(name, text));

    options_ = source.flags;  // The library has held these to a list of known ones.
    options_.insert(options_.end(),
                    {"-arch=" + request.job.target, "--pre-include=prelude.h", "-Imemory"});
    for (std::size_t i = 0; i < request.roots.size(); ++i) {
      if (request.roots[i].empty()) continue;
      fs::create_directory_symlink(request.roots[i], folder_.path() / link_name(i));
      options_.push_back((i == 0 ? "-Xcompiler=-iquote" : "-I") + link_name(i));
    }
    options_.emplace_back("-Ibuiltin");
  }

  Preprocessed preprocess() {
    Answers answers =
        run(request_->job.source.name_expressions, {"-E", source_file, "-o", "out.ii"});
    if (!answers.succeeded) artifact_of(request_->job, std::move(answers));
    const std::string text = folder_.read("out.ii");
    return {hash_fields(text, folder_.run({request_->toolkit.nvcc, "--version"}).output),
            headers_in(text)};
  }

  Answers ask(const std::vector<std::string>& names) {
    Answers answers = run(names, {"-ptx", source_file, "-o", "out.ptx"});
    if (!answers.succeeded) return answers;
    answers.binary = answers.ptx = folder_.read("out.ptx");
    describe(read_ptx(answers.ptx), names.size(), answers.kernels);
    if (!request_->job.target.starts_with("sm_")) return answers;
    Answers assembled = run({}, {"-cubin", "out.ptx", "-o", "out.cubin"});
    if (!assembled.succeeded) return assembled;
    answers.binary = folder_.read("out.cubin");
    return answers;
  }

 private:
  static std::string link_name(std::size_t root) { return fmt::format("kjit_folder_{}", root); }

  /// From the line markers: `# 1 "kjit_folder_2/tile.h" 1`.
  std::vector<std::string> headers_in(std::string_view preprocessed) const {
    std::set<std::string> paths;
    for (const std::string_view line : split(preprocessed, '\n')) {
      if (!line.starts_with("# 1 \"")) continue;
      const std::string_view path = line.substr(5, line.rfind('"') - 5);
      for (std::size_t i = 0; i < request_->roots.size(); ++i) {
        if (path.starts_with(link_name(i) + '/'))
          paths.insert(request_->roots[i] + std::string(path.substr(link_name(i).size())));
      }
    }
    return {paths.begin(), paths.end()};
  }

  Answers run(const std::vector<std::string>& names, const std::vector<std::string>& step) {
    std::string text = files_->main_text() +
                       "\n\n#line 1 \"__nv_name_map\"\nvoid __kjit_questions(void** __out) {\n";
    for (std::size_t i = 0; i < names.size(); ++i) {
      text += fmt::format(
          "*__out++ = (void*)&__kjit_probe_of<{0}, decltype(&{1}), &{1}, "
          "__kjit_describe<decltype(&{1})>::__type>; *__out++ = (void*)&{1};\n",
          i, names[i]);
    }
    folder_.write(source_file, text + "}\n");
    std::vector<std::string> command = {request_->toolkit.nvcc};
    command.insert(command.end(), options_.begin(), options_.end());
    command.insert(command.end(), step.begin(), step.end());
    WorkFolder::Ended ended = folder_.run(command);

    replace_all(ended.output, source_file, files_->main_path());
    for (std::size_t i = 0; i < request_->roots.size(); ++i)
      replace_all(ended.output, link_name(i) + '/', request_->roots[i] + '/');
    return {ended.succeeded, read_log(ended.output, *files_)};
  }

  /// A probe's name is `__kjit_probe_of<INDEX, TYPE, &KERNEL, PARAMETERS>`.
  static void describe(const Image& image, std::size_t count, std::vector<EntryPoint>& kernels) {
    kernels.resize(count);
    for (const Image::Kernel& probe : image.kernels) {
      if (!is_probe(probe.symbol)) continue;
      const std::vector<std::string> parts =
          template_arguments(demangle(probe.symbol).value().name);
      EntryPoint& kernel = kernels.at(std::stoul(parts.at(0)));
      kernel.signature.parameters = read_parameter_list(parts.at(3));
      const std::string name = function_in_address(parts.at(2));
      for (const Image::Kernel& each : image.kernels) {
        const std::optional<Demangled> demangled = demangle(each.symbol);
        if (demangled ? demangled->name == name
                      : name == each.symbol || name.ends_with("::" + each.symbol))
          kernel.symbol = each.symbol;
      }
      if (kernel.symbol.empty()) fail<CompileError>("nvcc made no code for the kernel {}", name);
    }
  }

  const Request* request_;
  SourceFiles* files_;
  WorkFolder folder_;
  std::vector<std::string> options_;
};

}  // namespace

Preprocessed preprocess_with_nvcc(const Request& request, SourceFiles& files) {
  return Nvcc(request, files).preprocess();
}

Artifact build_with_nvcc(const Request& request, SourceFiles& files) {
  Nvcc nvcc(request, files);
  Artifact artifact =
      build_plain(request.job, files, [&](const auto& names) { return nvcc.ask(names); });
  if (nvcc.preprocess().digest != request.job.preprocessed)
    files.forbid_caching("its preprocessed text changed during the compile");
  return artifact;
}

}  // namespace kjit
