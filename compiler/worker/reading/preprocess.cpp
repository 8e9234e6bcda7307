#include "compiler/worker/reading/preprocess.hpp"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/FileManager.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/Utils.h>
#include <clang/Lex/HeaderSearch.h>
#include <clang/Lex/HeaderSearchOptions.h>
#include <clang/Lex/ModuleLoader.h>
#include <clang/Lex/Pragma.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <fmt/core.h>
#include <llvm/TargetParser/Host.h>

#include <filesystem>

#include "compiler/worker/cuda/file_hooks.hpp"
#include "compiler/worker/cuda/nvrtc.hpp"
#include "compiler/worker/reading/hooked_files.hpp"
#include "compiler/worker/reading/host_macros.hpp"
#include "compiler/worker/reading/macros.hpp"
#include "compiler/worker/reading/recorder.hpp"
#include "compiler/worker/reading/stand_ins.hpp"
#include "support/text.hpp"

namespace kjit::reading {
namespace {

namespace fs = std::filesystem;

bool lies_in(std::string_view folder, std::string_view path) {
  return path.starts_with(folder) && path.substr(folder.size()).starts_with('/');
}

/// The host's C library has headers of the same names as kjit's, which NVRTC cannot compile.
bool holds_c_library(const std::string& folder) {
  std::error_code absent;
  return fs::exists(folder + "/features.h", absent) &&
         fs::exists(folder + "/stdc-predef.h", absent);
}

Recorder::OwnerOf owners_for(const Request& request, const SourceFiles& files) {
  std::vector<std::string> system = request.toolkit.include_dirs;
  std::vector<std::string> libraries;
  for (const std::string& folder : files.include_dirs()) {
    const auto is_same = [&](const std::string& other) {
      std::error_code absent;
      return fs::equivalent(folder, other, absent);
    };
    if (std::ranges::any_of(request.toolkit.include_dirs, is_same)) {
      system.push_back(folder);
    } else if (!SourceFiles::is_virtual(folder) && !lies_in(folder, files.main_path())) {
      libraries.push_back(folder);
    }
  }
  system.push_back(stand_in_folder());
  return [=, main = files.main_path()](std::string_view path) {
    const auto holds = [&](const std::string& folder) { return lies_in(folder, path); };
    if (path == main) return Owner::source;
    if (std::ranges::any_of(system, holds)) return Owner::system;
    return std::ranges::any_of(libraries, holds) ? Owner::library : Owner::source;
  };
}

clang::LangOptions language_of(int standard, const llvm::Triple& triple) {
  const std::string name = fmt::format("gnu++{:02}", standard % 100);
  clang::LangOptions language;
  std::vector<std::string> unused;
  clang::LangOptions::setLangDefaults(language, clang::Language::CXX, triple, unused,
                                      clang::LangStandard::getLangKind(name));
  language.CXXOperatorNames = language.DollarIdents = language.GNUKeywords = 1;
  language.Exceptions = language.CXXExceptions = 1;
  language.Char8 = language.CPlusPlus20;
  language.GNUCVersion = 120200;
  return language;
}

/// What comes before the source.
std::string opening_of(const Request& request, const Manner& manner) {
  std::string text = cuda_macros(request.job, Nvrtc::at(request.toolkit.nvrtc).describe().version);
  if (manner.is_nvccs) text += fmt::format("#include <{}>\n", implied_header);
  text += fmt::format("#include \"{}\"\n", SourceFiles::defines_path());
  text += manner.includes;
  for (const std::string& flag : request.job.source.flags) {
    if (flag.starts_with("-include="))
      text += fmt::format("#include \"{}\"\n", flag.substr(flag.find('=') + 1));
  }
  return text;
}

class Listener : public clang::DiagnosticConsumer, public clang::PragmaHandler {
 public:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override {
    if (recorder != nullptr) recorder->add_diagnostic(level, diagnostic);
  }
  void HandlePragma(clang::Preprocessor&, clang::PragmaIntroducer, clang::Token& first) override {
    recorder->add_pragma(first);
  }

  Recorder* recorder = nullptr;
};

}  // namespace

std::vector<std::string> search_path(const Request& request, const SourceFiles& files) {
  std::vector<std::string> folders;
  std::vector<std::string> last = request.toolkit.include_dirs;
  for (const std::string& folder : files.include_dirs())
    (holds_c_library(folder) ? last : folders).push_back(folder);
  folders.push_back(stand_in_folder());
  folders.insert(folders.end(), last.begin(), last.end());
  return folders;
}

Tokens preprocess(const Request& request, SourceFiles& files, const Manner& manner) {
  Tokens tokens{.files = {files.main_path()}};
  const Recorder::OwnerOf owner_of = owners_for(request, files);
  const std::vector<std::string> folders = search_path(request, files);
  const FileHooks hooks(files, request.toolkit.include_dirs);

  Listener listener;
  clang::DiagnosticsEngine diagnostics(new clang::DiagnosticIDs, new clang::DiagnosticOptions,
                                       &listener, false);
  diagnostics.setSeverity(clang::diag::warn_pp_undef_identifier, clang::diag::Severity::Warning,
                          {});
  // The recorder knows whose macro it was; pragmas are for other compilers; and `"%"PRId64` is C
  // that they take.
  for (const char* group : {"macro-redefined", "unknown-warning-option", "unknown-pragmas",
                            "pragma-once-outside-header", "reserved-user-defined-literal"})
    diagnostics.setSeverityForGroup(clang::diag::Flavor::WarningOrError, group,
                                    clang::diag::Severity::Ignored);

  const auto target_options = std::make_shared<clang::TargetOptions>();
  target_options->Triple = llvm::sys::getProcessTriple();
  const llvm::IntrusiveRefCntPtr<clang::TargetInfo> target =
      clang::TargetInfo::CreateTargetInfo(diagnostics, target_options);
  const clang::LangOptions language = language_of(standard_of(request.job), target->getTriple());

  const std::string text =
      fmt::format("{}\n\n#line 1 \"{}\"\n{}\n", files.main_text(), name_expression_file,
                  join(request.job.source.name_expressions, " "));
  clang::FileManager file_manager(
      {}, hooked_files(files.main_path(), text, [&](std::string_view path) {
        return !manner.reads_toolkit && !SourceFiles::is_virtual(path) &&
               owner_of(path) == Owner::system;
      }));
  clang::SourceManager sources(diagnostics, file_manager);
  sources.setMainFileID(sources.createFileID(
      llvm::cantFail(file_manager.getFileRef(files.main_path(), true)), {}, clang::SrcMgr::C_User));
  clang::HeaderSearch search(std::make_shared<clang::HeaderSearchOptions>(), sources, diagnostics,
                             language, target.get());
  for (const std::string& folder : folders)
    search.AddSearchPath(
        {llvm::cantFail(file_manager.getDirectoryRef(folder)), clang::SrcMgr::C_User, false}, true);

  clang::TrivialModuleLoader no_modules;
  clang::Preprocessor preprocessor(std::make_shared<clang::PreprocessorOptions>(), diagnostics,
                                   language, sources, search, no_modules);
  preprocessor.Initialize(*target);
  preprocessor.SetSuppressIncludeNotFoundError(true);
  const HostMacros& host = host_macros(preprocessor, standard_of(request.job));
  preprocessor.setPredefines(host.of_language + (manner.is_nvccs ? host.of_nvcc : "") +
                             opening_of(request, manner));

  auto recorder = std::make_unique<Recorder>(
      preprocessor, tokens, owner_of,
      manner.is_nvccs ? host.names_of_nvcc : std::vector<std::string>(), manner.admits_nvrtc);
  listener.recorder = recorder.get();
  preprocessor.addPPCallbacks(std::move(recorder));
  preprocessor.AddPragmaHandler(&listener);
  listener.recorder->run();
  preprocessor.RemovePragmaHandler(&listener);
  listener.recorder = nullptr;
  return tokens;
}

}  // namespace kjit::reading
