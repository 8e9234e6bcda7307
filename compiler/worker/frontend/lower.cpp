// Most sources are parsed once. A parse may show that the library should have been presented
// otherwise, and the source is then parsed again.

#include "compiler/worker/frontend/lower.hpp"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/StringExtras.h>

#include "compiler/worker/frontend/kernels.hpp"
#include "compiler/worker/frontend/lower_parsed.hpp"
#include "compiler/worker/frontend/own_names.hpp"
#include "compiler/worker/frontend/preprocessing.hpp"
#include "compiler/worker/frontend/run_clang.hpp"

namespace kjit {
namespace {

/// How the library is presented to the source.
struct Presentation {
  /// Standard headers that the source uses without including them.
  std::set<std::string> headers;
  /// Names that are the source's own; see Mirrors.
  std::set<std::string> hidden;
  /// Embedded files that Clang would take for text in an encoding that it lacks.
  std::set<std::string> binary_files;
  /// Whether C's functions stay visible beside the source's own of their names.
  bool keeps_c_overloads = false;
  bool defines_assert = true;
  /// Whether the source's rivals to the library's functions have been seen to, and how.
  bool has_settled_rivals = false;
  bool withdraws_functions = false;
};

/// Whether that added anything.
bool add_all(std::set<std::string>& names, const std::set<std::string>& more) {
  const std::size_t before = names.size();
  names.insert(more.begin(), more.end());
  return names.size() > before;
}

class LowerAction : public clang::ASTFrontendAction {
 public:
  LowerAction(const Source& source, SourceFiles& files, const PrecompiledLibrary& library,
              const Presentation& presentation)
      : log(files.main_text().size()),
        source_(&source),
        files_(&files),
        library_(&library),
        presentation_(&presentation),
        mirrors_(presentation.hidden) {}

  void run() {
    ClangInput input{files_->main_text() + name_expression_source(source_->name_expressions),
                     dialect_arguments(), library_->header};
    if (source_->is_for_debugger) input.arguments.emplace_back("-debug-info-kind=standalone");
    const auto include = [&](const std::string& path) {
      input.arguments.insert(input.arguments.end(), {"-include", path});
    };
    for (const std::string& header : presentation_->headers) include(library_folder() + header);
    include(library_folder() + "kjit_prelude.h");
    if (presentation_->withdraws_functions) include(library_folder() + "kjit_withdrawn.h");
    include(SourceFiles::defines_path());
    if (presentation_->defines_assert) include(library_folder() + "cassert");
    for (const std::string& folder : files_->include_dirs())
      input.arguments.insert(input.arguments.end(), {"-I" + folder, "--embed-dir=" + folder});
    run_clang(*this, input, *files_, log);
  }

  DiagnosticLog log;
  Preprocessing seen;
  /// If there are any, nothing was lowered.
  std::set<std::string> overloaded;
  std::set<std::string> rivals;
  Lowered lowered;

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef) override {
    for (const std::string& path : presentation_->binary_files) {
      compiler.getSourceManager().overrideFileContents(
          *compiler.getFileManager().getOptionalFileRef(path, true),
          llvm::MemoryBuffer::getMemBuffer(*files_->find_bytes(path)));
    }
    watch_.emplace(compiler.getPreprocessor(), *files_, *library_, seen);
    compiler.getPreprocessor().setTokenWatcher([this, &compiler](const clang::Token& token) {
      watch_->see(token);
      // This is the very token that the parser is about to get.
      mirrors_.see(const_cast<clang::Token&>(token), compiler.getASTContext());
    });
    auto translation = std::make_unique<Translation>(compiler);
    translation_ = translation.get();
    return translation;
  }

  void ExecuteAction() override {
    ASTFrontendAction::ExecuteAction();
    if (!presentation_->has_settled_rivals)
      rivals = rival_names(getCompilerInstance().getASTContext());
    if (log.has_errors() || !seen.missing_headers.empty() || !rivals.empty()) return;
    if (!presentation_->keeps_c_overloads)
      overloaded = overloaded_c_names(getCompilerInstance().getASTContext());
    std::erase_if(overloaded,
                  [&](const std::string& name) { return presentation_->hidden.contains(name); });
    if (!overloaded.empty()) return;
    // Clang's libraries are built without exceptions.
    try {
      lowered =
          lower_parsed(getCompilerInstance().getSema(), *translation_, *source_, *files_, log);
    } catch (const std::exception& error) {
      log.add({Diagnostic::Severity::error, error.what(), {source_->name}});
    }
  }

  const Source* source_;
  SourceFiles* files_;
  const PrecompiledLibrary* library_;
  const Presentation* presentation_;
  Mirrors mirrors_;
  std::optional<PreprocessorWatch> watch_;
  Translation* translation_ = nullptr;
};

bool names_a_root(const Lowered& lowered, const Roots& roots) {
  return llvm::any_of(roots, [&](const std::string& root) {
    std::string escaped;
    llvm::raw_string_ostream out(escaped);
    llvm::printEscapedString(root, out);
    return !root.empty() && llvm::any_of(lowered.kernels, [&](const LoweredKernel& kernel) {
      return kernel.ir.find(escaped) != std::string::npos;
    });
  });
}

class Lowerer {
 public:
  Lowerer(const Source& source, SourceFiles& files, const PrecompiledLibrary& library)
      : source_(&source), files_(&files), library_(&library) {}

  Lowered lower(Presentation presentation) const {
    LowerAction action(*source_, *files_, *library_, presentation);
    action.run();
    if (add_all(presentation.headers, action.seen.missing_headers)) return lower(presentation);
    if (!action.rivals.empty()) {
      // The source's functions alone; else they hide the library's, which arguments still lead to.
      presentation.has_settled_rivals = true;
      Presentation own = presentation;
      add_all(own.hidden, action.rivals);
      for (const bool withdraws : {true, false}) {
        own.withdraws_functions = withdraws;
        if (std::optional<Lowered> lowered = try_to_lower(own)) return std::move(*lowered);
      }
      return lower(presentation);
    }
    if (add_all(presentation.hidden, action.log.contested_names()) ||
        add_all(presentation.binary_files, action.log.files_with_marks()))
      return lower(presentation);
    if (!action.overloaded.empty()) {
      // The source's functions alone, unless it needs the library's too.
      Presentation own = presentation;
      add_all(own.hidden, action.overloaded);
      if (std::optional<Lowered> lowered = try_to_lower(own)) return std::move(*lowered);
      presentation.keeps_c_overloads = true;
      return lower(presentation);
    }
    if (Presentation fuller = presentation;
        action.log.has_errors() && add_all(fuller.headers, action.seen.likely_headers)) {
      if (std::optional<Lowered> lowered = try_to_lower(fuller)) return std::move(*lowered);
    }
    if (action.log.has_errors() && action.seen.has_expanded_assert &&
        std::exchange(presentation.defines_assert, false)) {
      if (std::optional<Lowered> lowered = try_to_lower(presentation)) return std::move(*lowered);
    }
    action.lowered.log = action.log.text_or_throw();
    if (action.seen.has_named_its_file || names_a_root(action.lowered, files_->roots()))
      action.lowered.named_roots = files_->roots();
    return std::move(action.lowered);
  }

 private:
  std::optional<Lowered> try_to_lower(const Presentation& presentation) const try {
    return lower(presentation);
  } catch (const CompileFailure&) {
    return std::nullopt;
  }

  const Source* source_;
  SourceFiles* files_;
  const PrecompiledLibrary* library_;
};

}  // namespace

Lowered lower(const Source& source, SourceFiles& files, const PrecompiledLibrary& library) try {
  return Lowerer(source, files, library).lower({});
} catch (const CompileFailure& error) {
  // A brace left open shows up in what we appended; without that, it shows up in the source.
  if (error.diagnostics().blames_name_expression()) {
    Source bare = source;
    bare.name_expressions.clear();
    Lowerer(bare, files, library).lower({});
  }
  throw;
}

}  // namespace kjit
