#include "compiler/worker/frontend/preprocessing.hpp"

#include <clang/Lex/Preprocessor.h>
#include <llvm/ADT/SetVector.h>

#include "compiler/worker/frontend/diagnostics.hpp"

namespace kjit {
namespace {

using namespace clang;

class FileWatcher : public PPCallbacks {
 public:
  FileWatcher(SourceManager& sources, SourceFiles& files, Preprocessing& seen,
              std::set<std::string, std::less<>>& entered)
      : sources_(&sources), files_(&files), seen_(&seen), entered_(&entered) {}

  void MacroExpands(const Token& name, const MacroDefinition&, SourceRange,
                    const MacroArgs*) override {
    const StringRef macro = name.getIdentifierInfo()->getName();
    if (llvm::is_contained({"__DATE__", "__TIME__", "__TIMESTAMP__"}, macro))
      files_->note_use_of_clock();
    seen_->has_expanded_assert |= macro == "assert";
    seen_->has_named_its_file |= macro == "__FILE__" || macro == "__BASE_FILE__";
  }

  void InclusionDirective(clang::SourceLocation, const Token&, StringRef, bool, CharSourceRange,
                          OptionalFileEntryRef file, StringRef, StringRef, const clang::Module*,
                          bool, SrcMgr::CharacteristicKind) override {
    if (!file || sources_->isFileOverridden(*file)) return;
    StringRef path = file->getName();
    if (path.consume_front(library_folder())) {
      entered_->emplace(path);
    } else if (path != files_->main_path()) {
      const std::string* text = files_->find(path.str());
      sources_->overrideFileContents(
          *file, llvm::MemoryBuffer::getMemBuffer(text != nullptr ? StringRef(*text) : ""));
    }
  }

 private:
  SourceManager* sources_;
  SourceFiles* files_;
  Preprocessing* seen_;
  std::set<std::string, std::less<>>* entered_;
};

/// The library has its own T and N.
class MacroShield : public PPCallbacks {
 public:
  explicit MacroShield(Preprocessor& preprocessor) : preprocessor_(&preprocessor) {}

  void MacroDefined(const Token& name, const MacroDirective*) override {
    IdentifierInfo* macro = name.getIdentifierInfo();
    if (!library_file_.isValid() && !macro->getName().starts_with("__") &&
        !macro->isStr("NDEBUG") && !macro->isStr("assert"))
      users_.insert(macro);
  }

  void FileChanged(clang::SourceLocation location, FileChangeReason reason,
                   SrcMgr::CharacteristicKind, FileID left) override {
    const SourceManager& sources = preprocessor_->getSourceManager();
    if (reason == EnterFile && !library_file_.isValid() &&
        sources.getFilename(location).starts_with(library_folder())) {
      library_file_ = sources.getFileID(location);
      for (IdentifierInfo* name : users_) {
        MacroInfo* macro = preprocessor_->getMacroInfo(name);
        if (macro == nullptr) continue;
        hidden_.emplace_back(name, macro);
        preprocessor_->appendMacroDirective(
            name, new (preprocessor_->getPreprocessorAllocator()) UndefMacroDirective(location));
      }
    } else if (reason == ExitFile && left == library_file_) {
      library_file_ = {};
      for (const auto& [name, macro] : std::exchange(hidden_, {}))
        preprocessor_->appendDefMacroDirective(name, macro, location);
    }
  }

 private:
  Preprocessor* preprocessor_;
  /// The outermost that is being read.
  FileID library_file_;
  llvm::SetVector<IdentifierInfo*> users_;
  std::vector<std::pair<IdentifierInfo*, MacroInfo*>> hidden_;
};

struct IgnoredPragma : PragmaHandler {
  using PragmaHandler::PragmaHandler;

  void HandlePragma(Preprocessor& preprocessor, PragmaIntroducer, Token& name) override {
    DiagnosticsEngine& diagnostics = preprocessor.getDiagnostics();
    diagnostics.Report(
        name.getLocation(),
        diagnostics.getCustomDiagID(DiagnosticsEngine::Warning,
                                    "this pragma is ignored; to keep multiplies and adds "
                                    "apart, write #pragma STDC FP_CONTRACT OFF"));
  }
};

}  // namespace

PreprocessorWatch::PreprocessorWatch(Preprocessor& preprocessor, SourceFiles& files,
                                     const PrecompiledLibrary& library, Preprocessing& seen)
    : preprocessor_(&preprocessor), library_(&library), seen_(&seen) {
  preprocessor.addPPCallbacks(std::make_unique<FileWatcher>(preprocessor.getSourceManager(), files,
                                                            seen, entered_headers_));
  preprocessor.addPPCallbacks(std::make_unique<MacroShield>(preprocessor));
  preprocessor.AddPragmaHandler(new IgnoredPragma("fp_contract"));
  preprocessor.AddPragmaHandler("GCC", new IgnoredPragma("optimize"));
}

void PreprocessorWatch::imply(std::string_view header, const Token& token,
                              std::set<std::string>& headers) {
  if (!header.empty() && !entered_headers_.contains(header) &&
      !in_library(preprocessor_->getSourceManager(), token.getLocation()))
    headers.emplace(header);
}

void PreprocessorWatch::see(const Token& token) {
  const std::string_view name =
      token.is(tok::identifier) ? token.getIdentifierInfo()->getName() : "";
  if (token.is(tok::spaceship)) imply("compare", token, seen_->missing_headers);
  if (is_after_scope_ && name_ == "std" && !name.empty())
    imply(library_->header_declaring(name), token, seen_->missing_headers);
  has_opened_std_ |= token.is(tok::semi) && name_ == "std";
  if (has_opened_std_ && !name.empty() && unqualified_.insert(name).second)
    imply(library_->header_declaring(name), token, seen_->likely_headers);
  is_after_scope_ = token.is(tok::coloncolon);
  if (!is_after_scope_) {
    name_ = name;
  } else if (!name_.empty() && scopes_.insert(name_).second) {
    imply(library_->header_declaring(std::string(name_) + "::"), token, seen_->missing_headers);
  }
}

}  // namespace kjit
