#include "compiler/worker/cuda/nvcc.hpp"

#include <algorithm>
#include <set>

#include "compiler/artifact/image/image.hpp"
#include "compiler/artifact/image/ptx.hpp"
#include "compiler/artifact/names/demangle.hpp"
#include "compiler/artifact/target.hpp"
#include "compiler/worker/cuda/kernel_questions.hpp"
#include "compiler/worker/cuda/log.hpp"
#include "compiler/worker/cuda/reflection.hpp"
#include "compiler/worker/reading/prepared.hpp"
#include "compiler/worker/work_folder.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

namespace fs = std::filesystem;

// Deep, so that an include of "../x.h" stays in the private folder, and falls through to the links.
constexpr const char* source_file = "s/s/s/s/s/s/s/s/kjit_source.cu";
constexpr const char* includes_file = "s/s/s/s/s/s/s/s/kjit_includes.h";
/// Stands for the root, for headers in memory that have absolute names.
constexpr const char* absolute_folder = "kjit_absolute";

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
    options_ = {"-arch=" + request.job.target, "--pre-include=prelude.h", "-Imemory"};
    write_headers(source.headers);
    take_flags(source.flags);
    for (std::size_t i = 0; i < request.roots.size(); ++i) {
      if (request.roots[i].empty()) continue;
      fs::create_directory_symlink(request.roots[i], folder_.path() / link_name(i));
      options_.push_back((i == 0 ? "-Xcompiler=-iquote" : "-I") + link_name(i));
    }
    options_.emplace_back("-Ibuiltin");
  }

  Preprocessed preprocess() {
    Answers answers =
        run({request_->job.source.name_expressions}, {"-E", source_file, "-o", "out.ii"});
    if (!answers.succeeded) throw CompileFailure(std::move(answers.said));
    const std::string text = folder_.read("out.ii");
    return {hash_fields(text, folder_.run({request_->toolkit.nvcc, "--version"}).output),
            headers_in(text)};
  }

  Answers ask(const Questions& questions) {
    Answers answers = run(questions, {"-ptx", source_file, "-o", "out.ptx"});
    if (!answers.succeeded) return answers;
    answers.binary = answers.ptx = folder_.read("out.ptx");
    describe(read_ptx(answers.ptx), questions, answers);
    if (!request_->job.target.starts_with("sm_")) return answers;
    Answers assembled = run({}, {"-cubin", "out.ptx", "-o", "out.cubin"});
    if (!assembled.succeeded) return assembled;
    answers.binary = folder_.read("out.cubin");
    return answers;
  }

  /// What ptxas said when it last ran, but for its figures on our probes.
  std::string assemblers_log() const {
    constexpr std::string_view heading = "Compiling entry function '";
    std::string kept;
    bool is_ours = false;
    for (const std::string_view line : split(assemblers_log_, '\n')) {
      if (const std::size_t at = line.find(heading); at != std::string_view::npos)
        is_ours = is_probe(std::string(line.substr(at + heading.size())));
      const bool is_figure = line.starts_with("ptxas info") || line.starts_with(' ');
      if (!line.empty() && !(is_ours && is_figure)) kept.append(line) += '\n';
    }
    return kept;
  }

  /// `ask` reads its answers from PTX, so LTO IR takes a compile of its own.
  std::string lto_ir(const Questions& questions) {
    // For a PTX target, nvcc would write PTX whatever it is told. The last -arch wins.
    const Target target = as_kind(Target(request_->job.target), Target::Kind::cubin);
    Answers answers = run(
        questions, {"-arch=" + target.name(), "-dlto", "-ltoir", source_file, "-o", "out.ltoir"});
    if (!answers.succeeded) throw CompileFailure(std::move(answers.said));
    return folder_.read("out.ltoir");
  }

 private:
  /// No folder is searched for an absolute name, so GCC is given a map of those.
  void write_headers(const std::map<std::string, std::string>& headers) {
    std::string map;
    for (const auto& [name, text] : headers) {
      const bool is_absolute = name.starts_with('/');
      const std::string path = (is_absolute ? absolute_folder : "memory/") + name;
      folder_.write(path, SourceFiles::text_of(name, text));
      if (!is_absolute) continue;
      if (name.find_first_of(" \t\r\n") != std::string::npos) {
        fail<CompileError>(
            "with nvcc, the absolute name of a header in memory must have no space: {}",
            printable(name));
      }
      map += fmt::format("{} {}\n", name, path);
    }
    if (map.empty()) return;
    folder_.write("header.gcc", map);
    options_.emplace_back("-Xcompiler=-remap");
  }

  /// The library has held the flags to a list of known ones, whose values are plain words but for
  /// that of -include.
  void take_flags(const std::vector<std::string>& flags) {
    std::string includes;
    for (const std::string& flag : flags) {
      if (!flag.starts_with("-include=")) {
        options_.push_back(flag == "-dlto" ? "-rdc=true" : flag);
        continue;
      }
      const std::string name = flag.substr(flag.find('=') + 1);
      if (name.find('"') != std::string::npos)
        fail<CompileError>("with nvcc, the name after -include must have no '\"': {}", name);
      includes += fmt::format("#include \"{}\"\n", name);
    }
    if (includes.empty()) return;
    folder_.write(includes_file, includes);
    options_.push_back(std::string("--pre-include=") + includes_file);
  }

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

  Answers run(const Questions& questions, const std::vector<std::string>& step) {
    std::string text = files_->main_text() +
                       "\n\n#line 1 \"__nv_name_map\"\nvoid __kjit_questions(void** __out) {\n";
    std::size_t index = 0;
    for (const std::string& name : questions.names) {
      text += fmt::format(
          "*__out++ = (void*)&__kjit_probe_of<{0}, decltype({1}), {1}, "
          "__kjit_describe<decltype({1})>::__type>; *__out++ = (void*){1};\n",
          index++, address_of(name));
    }
    for (const std::string& name : questions.variables) {
      text += fmt::format(
          "*__out++ = (void*)&__kjit_probe_of<{}, int, 0, "
          "__kjit_describe<decltype(&{})>::__type>;\n",
          index++, name);
    }
    folder_.write(source_file, text + "}\n");
    std::vector<std::string> command = {request_->toolkit.nvcc};
    command.insert(command.end(), options_.begin(), options_.end());
    command.insert(command.end(), step.begin(), step.end());
    WorkFolder::Ended ended = folder_.run(command);

    replace_all(ended.output, source_file, files_->main_path());
    for (std::size_t i = 0; i < request_->roots.size(); ++i)
      replace_all(ended.output, link_name(i) + '/', request_->roots[i] + '/');
    replace_all(ended.output, includes_file, "-include");
    replace_all(ended.output, std::string(absolute_folder) + '/', "/");
    if (step.front() == "-cubin") assemblers_log_ = ended.output;
    return {ended.succeeded, read_log(ended.output, *files_)};
  }

  /// A probe's name is `__kjit_probe_of<INDEX, TYPE, ADDRESS, DESCRIPTION>`.
  static void describe(const Image& image, const Questions& questions, Answers& answers) {
    std::multimap<std::string, std::string> symbols;
    for (const Image::Kernel& each : image.kernels)
      symbols.emplace(function_name_of(each.symbol), each.symbol);
    for (const Variable& each : image.variables) symbols.emplace(each.name, each.symbol);
    answers.named.resize(questions.names.size());
    answers.variables.resize(questions.variables.size());
    for (const Image::Kernel& probe : image.kernels) {
      if (!is_probe(probe.symbol)) continue;
      const std::vector<std::string> parts = template_arguments(function_name_of(probe.symbol));
      const std::size_t index = std::stoul(parts.at(0));
      if (index >= questions.names.size()) {
        answers.variables.at(index - questions.names.size()) = read_description(parts.at(3));
        continue;
      }
      const std::string name = function_in_address(parts.at(2));
      // An extern "C" kernel's symbol lacks its namespace.
      const std::string key = symbols.contains(name) ? name : std::string(unqualified(name));
      if (symbols.count(key) != 1) {
        if (!symbols.contains(key)) fail<CompileError>("nvcc made no code for the kernel {}", name);
        fail<CompileError>("with nvcc, name the overloaded kernel {} by its symbol", name);
      }
      answers.named[index] = {symbols.find(key)->second, read_description(parts.at(3))};
    }
  }

  const Request* request_;
  SourceFiles* files_;
  WorkFolder folder_;
  std::vector<std::string> options_;
  std::string assemblers_log_;
};

}  // namespace

Preprocessed preprocess_with_nvcc(const Request& request, SourceFiles& files) {
  return Nvcc(request, files).preprocess();
}

Artifact build_with_nvcc(const Request& request, SourceFiles& files) {
  Nvcc nvcc(request, files);
  const reading::Outline outline = reading::outline_for_nvcc(request);
  Questions answered;
  Described built = build_plain(request.job, outline, [&](const Questions& questions) {
    Answers answers = nvcc.ask(questions);
    if (answers.succeeded) answered = questions;
    return answers;
  });
  if (!built.artifact) throw CompileFailure(std::move(built.said));
  Artifact artifact = std::move(*built.artifact);
  artifact.log = built.said.text();
  artifact.reading = Reading::nvcc;
  artifact.state = state_of(artifact, outline, built.ptx);
  if (std::ranges::count(request.job.source.flags, "-dlto") > 0) {
    artifact.binary = nvcc.lto_ir(answered);
  } else {
    artifact.log += nvcc.assemblers_log();
  }
  if (nvcc.preprocess().digest != request.job.preprocessed)
    files.forbid_caching("its preprocessed text changed during the compile");
  return artifact;
}

}  // namespace kjit
