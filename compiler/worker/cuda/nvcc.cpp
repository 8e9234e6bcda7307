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

class Nvcc {
 public:
  Nvcc(const Request& request, SourceFiles& files) : request_(&request), files_(&files) {
    const Source& source = request.job.source;
    if (request.toolkit.nvcc.empty())
      fail<CompileError>("the toolkit of {} has no bin/nvcc", request.toolkit.nvrtc);
    const std::string library = std::string(SourceFiles::builtin_folder) + "/cuda/";
    std::string prelude =
        "#include <cuda_runtime.h>\n" + *files.find(library + "kjit_reflection.h");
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
  std::string lto_ir(const std::vector<std::string>& names) {
    // For a PTX target, nvcc would write PTX whatever it is told. The last -arch wins.
    const Target target = as_kind(Target(request_->job.target), Target::Kind::cubin);
    Answers answers =
        run(names, {"-arch=" + target.name(), "-dlto", "-ltoir", source_file, "-o", "out.ltoir"});
    if (!answers.succeeded) artifact_of(request_->job, std::move(answers));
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
    replace_all(ended.output, includes_file, "-include");
    replace_all(ended.output, std::string(absolute_folder) + '/', "/");
    if (step.front() == "-cubin") assemblers_log_ = ended.output;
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
  std::string assemblers_log_;
};

}  // namespace

Preprocessed preprocess_with_nvcc(const Request& request, SourceFiles& files) {
  return Nvcc(request, files).preprocess();
}

Artifact build_with_nvcc(const Request& request, SourceFiles& files) {
  Nvcc nvcc(request, files);
  std::vector<std::string> answered;
  Artifact artifact = build_plain(request.job, files, [&](const auto& names) {
    Answers answers = nvcc.ask(names);
    if (answers.succeeded) answered = names;
    return answers;
  });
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
