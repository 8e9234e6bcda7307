#pragma once

#include <clang/Basic/Diagnostic.h>
#include <clang/Lex/PPCallbacks.h>
#include <clang/Lex/Preprocessor.h>

#include <functional>

#include "compiler/worker/reading/tokens.hpp"

namespace kjit::reading {

/// Whose a file is.
enum class Owner : std::uint8_t {
  source,   ///< The source, or a header beside it.
  library,  ///< In one of the user's include folders.
  system,   ///< kjit's or the toolkit's.
};

/// Turns what Clang's preprocessor does into Tokens.
class Recorder : public clang::PPCallbacks {
 public:
  using OwnerOf = std::function<Owner(std::string_view path)>;

  /// `host_macros` are hidden from system headers, which NVRTC will read without them.
  Recorder(clang::Preprocessor& preprocessor, Tokens& tokens, OwnerOf owner_of,
           const std::vector<std::string>& host_macros, bool admits_nvrtc);

  /// Reads the whole source.
  void run();

  void add_pragma(clang::Token token);
  void add_diagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic);

  void FileChanged(clang::SourceLocation at, FileChangeReason reason,
                   clang::SrcMgr::CharacteristicKind kind, clang::FileID previous) override;
  void InclusionDirective(clang::SourceLocation at, const clang::Token& keyword,
                          llvm::StringRef name, bool is_angled, clang::CharSourceRange range,
                          clang::OptionalFileEntryRef file, llvm::StringRef folder,
                          llvm::StringRef relative, const clang::Module* module, bool is_imported,
                          clang::SrcMgr::CharacteristicKind kind) override;
  void MacroDefined(const clang::Token& name, const clang::MacroDirective* macro) override;
  void MacroUndefined(const clang::Token& name, const clang::MacroDefinition& old,
                      const clang::MacroDirective* directive) override;
  void Defined(const clang::Token& name, const clang::MacroDefinition& macro,
               clang::SourceRange range) override;
  void Ifdef(clang::SourceLocation at, const clang::Token& name,
             const clang::MacroDefinition& macro) override;
  void Ifndef(clang::SourceLocation at, const clang::Token& name,
              const clang::MacroDefinition& macro) override;

 private:
  /// A macro that only some files see.
  struct Scoped {
    clang::IdentifierInfo* name;
    clang::MacroInfo* outside = nullptr;
  };

  Owner owner_at(clang::SourceLocation at);
  void move_to(Owner owner);
  void set_macro(clang::IdentifierInfo* name, clang::MacroInfo* macro);
  clang::SourceLocation stand_in_macro_behind(clang::SourceLocation at);
  void add(const clang::Token& token);
  void note_absent(clang::SourceLocation at, llvm::StringRef name);
  void leave_out_system_header();
  void add_directive(Directive::Kind kind, std::string name, std::string text = {});
  std::string_view keep(llvm::StringRef text);
  SourceLocation place_of(clang::SourceLocation at) const;

  clang::Preprocessor* preprocessor_;
  clang::SourceManager* sources_;
  Tokens* tokens_;
  OwnerOf owner_of_;
  llvm::DenseMap<clang::FileID, Owner> owners_;
  Owner owner_ = Owner::source;

  std::vector<Scoped> host_macros_;
  Scoped nvrtc_macro_;
  bool admits_nvrtc_;

  llvm::DenseSet<const clang::IdentifierInfo*> system_names_;
  // Of the system header that the user's code is including now.
  llvm::DenseSet<const clang::IdentifierInfo*> new_system_names_;
  bool may_be_for_host_ = false;
  bool is_left_out_ = false;

  llvm::StringMap<std::uint32_t> file_numbers_;
  /// Of the last token.
  const char* file_name_ = nullptr;
  std::uint32_t file_number_ = 0;
  std::vector<std::size_t> open_brackets_;
  /// The name behind the last token, and where the first token of its expansion is spelled.
  clang::SourceLocation last_stand_in_macro_;
  clang::SourceLocation first_of_stand_in_macro_;
  /// The name that the last warning about a missing header was about.
  std::string doubted_;
};

}  // namespace kjit::reading
