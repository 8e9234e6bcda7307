#include "compiler/worker/reading/recorder.hpp"

#include <clang/Basic/DiagnosticLex.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/core.h>

#include "compiler/worker/reading/stand_ins.hpp"
#include "compiler/worker/source_files.hpp"

namespace kjit::reading {
namespace {

using Severity = Diagnostic::Severity;

Token::Kind kind_of(const clang::Token& token) {
  if (token.is(clang::tok::identifier)) return Token::Kind::name;
  if (clang::tok::getKeywordSpelling(token.getKind()) != nullptr) return Token::Kind::keyword;
  return clang::tok::getPunctuatorSpelling(token.getKind()) != nullptr ? Token::Kind::punctuation
                                                                       : Token::Kind::literal;
}

/// What follows `#define`.
std::string definition_of(const clang::Preprocessor& preprocessor, llvm::StringRef name,
                          const clang::MacroInfo& macro) {
  std::string text = name.str();
  if (macro.isFunctionLike()) {
    text += '(';
    for (const clang::IdentifierInfo* parameter : macro.params()) {
      if (!text.ends_with('(')) text += ',';
      text += parameter->isStr("__VA_ARGS__") ? "..." : parameter->getName();
    }
    text += macro.isGNUVarargs() ? "...)" : ")";
  }
  for (const clang::Token& token : macro.tokens()) {
    if (&token == macro.tokens_begin() || token.hasLeadingSpace()) text += ' ';
    text += preprocessor.getSpelling(token);
  }
  return text;
}

}  // namespace

Recorder::Recorder(clang::Preprocessor& preprocessor, Tokens& tokens, OwnerOf owner_of,
                   const std::vector<std::string>& host_macros, bool admits_nvrtc)
    : preprocessor_(&preprocessor),
      sources_(&preprocessor.getSourceManager()),
      tokens_(&tokens),
      owner_of_(std::move(owner_of)),
      nvrtc_macro_{preprocessor.getIdentifierInfo("__CUDACC_RTC__")},
      admits_nvrtc_(admits_nvrtc) {
  host_macros_.reserve(host_macros.size());
  for (const std::string& name : host_macros)
    host_macros_.push_back({preprocessor.getIdentifierInfo(name)});
  file_numbers_[tokens.files.at(0)] = 0;

  clang::Token one{};
  one.setKind(clang::tok::numeric_constant);
  preprocessor.CreateString("1", one);
  nvrtc_macro_.outside = preprocessor.AllocateMacroInfo(one.getLocation());
  nvrtc_macro_.outside->setTokens(one, preprocessor.getPreprocessorAllocator());
  if (admits_nvrtc) set_macro(nvrtc_macro_.name, nvrtc_macro_.outside);
}

void Recorder::run() {
  preprocessor_->EnterMainSourceFile();
  llvm::DenseSet<const clang::IdentifierInfo*> scopes;
  clang::Token last{};
  for (clang::Token token; preprocessor_->Lex(token), token.isNot(clang::tok::eof); last = token) {
    using namespace clang::tok;
    if (token.isAnnotation()) continue;
    if (owner_ != Owner::system) {
      add(token);
    } else if (token.is(identifier)) {
      new_system_names_.insert(token.getIdentifierInfo());
      if (last.isOneOf(kw_namespace, kw_struct, kw_class, kw_union, kw_enum, kw_using))
        scopes.insert(token.getIdentifierInfo());
    } else if (last.is(identifier) && token.isOneOf(coloncolon, l_brace, semi)) {
      scopes.insert(last.getIdentifierInfo());
    }
  }
  tokens_->is_balanced &= open_brackets_.empty();
  for (const clang::IdentifierInfo* name : system_names_) {
    const std::string_view text = keep(name->getName());
    tokens_->system_names.insert(text);
    if (scopes.contains(name)) tokens_->system_scopes.insert(text);
  }
}

std::string_view Recorder::keep(llvm::StringRef text) {
  auto* copy = static_cast<char*>(tokens_->storage->allocate(text.size() + 1, 1));
  std::ranges::copy(text, copy);
  return {copy, text.size()};
}

SourceLocation Recorder::place_of(clang::SourceLocation at) const {
  const clang::PresumedLoc place = sources_->getPresumedLoc(at);
  if (place.isInvalid()) return {.file = tokens_->files[0]};
  return {place.getFilename(), static_cast<int>(place.getLine()),
          static_cast<int>(place.getColumn())};
}

Owner Recorder::owner_at(clang::SourceLocation at) {
  const clang::FileID id = sources_->getFileID(at);
  const auto [place, is_new] = owners_.try_emplace(id, Owner::source);
  if (const auto file = is_new ? sources_->getFileEntryRefForID(id) : std::nullopt)
    place->second = owner_of_(file->getName());
  return place->second;
}

void Recorder::set_macro(clang::IdentifierInfo* name, clang::MacroInfo* macro) {
  if (macro != nullptr) {
    preprocessor_->appendDefMacroDirective(name, macro);
  } else if (const clang::MacroInfo* old = preprocessor_->getMacroInfo(name)) {
    preprocessor_->appendMacroDirective(name,
                                        new (preprocessor_->getPreprocessorAllocator())
                                            clang::UndefMacroDirective(old->getDefinitionLoc()));
  }
}

void Recorder::move_to(Owner owner) {
  const Owner old = std::exchange(owner_, owner);
  if (old == Owner::system && owner != Owner::system) {
    if (!is_left_out_) system_names_.insert(new_system_names_.begin(), new_system_names_.end());
    new_system_names_.clear();
    may_be_for_host_ = is_left_out_ = false;
  }
  const auto swap = [&](Scoped& macro) {
    set_macro(macro.name, std::exchange(macro.outside, preprocessor_->getMacroInfo(macro.name)));
  };
  if ((old == Owner::system) != (owner == Owner::system)) std::ranges::for_each(host_macros_, swap);
  if (!admits_nvrtc_ && (old == Owner::source) != (owner == Owner::source)) swap(nvrtc_macro_);
}

void Recorder::FileChanged(clang::SourceLocation at, FileChangeReason reason,
                           clang::SrcMgr::CharacteristicKind, clang::FileID) {
  if (reason == EnterFile || reason == ExitFile) move_to(owner_at(at));
}

/// The place of the name of the object-like macro of kjit's that gave the token at `at`; else none.
clang::SourceLocation Recorder::stand_in_macro_behind(clang::SourceLocation at) {
  clang::SourceLocation name;
  while (at.isMacroID()) {
    while (sources_->isMacroArgExpansion(at)) at = sources_->getImmediateSpellingLoc(at);
    if (!at.isMacroID()) break;
    const clang::SourceLocation spelled = sources_->getImmediateSpellingLoc(at);
    if (!spelled.isFileID() || owner_at(spelled) != Owner::system ||
        !std::string_view(sources_->getFilename(spelled)).starts_with(SourceFiles::builtin_folder))
      break;
    const clang::CharSourceRange use = sources_->getImmediateExpansionRange(at);
    at = use.getBegin();
    if (use.getBegin() == use.getEnd()) name = at;
  }
  return name;
}

void Recorder::add(const clang::Token& token) {
  llvm::SmallString<64> buffer;
  Token made{.kind = kind_of(token), .last = tokens_->all.size()};
  clang::SourceLocation at = token.getLocation();
  // A macro such as M_PI stays a name, as the source may be about to declare it.
  const clang::SourceLocation macro = stand_in_macro_behind(at);
  const bool continues = macro.isValid() && macro == last_stand_in_macro_ &&
                         sources_->getSpellingLoc(at) != first_of_stand_in_macro_;
  if (continues) return;
  last_stand_in_macro_ = macro;
  if (macro.isValid()) {
    first_of_stand_in_macro_ = sources_->getSpellingLoc(at);
    at = macro;
    made.text = keep(preprocessor_->getSpelling(sources_->getSpellingLoc(at), buffer));
    made.kind = Token::Kind::name;
  } else if (const char* text = clang::tok::getPunctuatorSpelling(token.getKind())) {
    made.text = text;
  } else {
    made.text = keep(preprocessor_->getSpelling(token, buffer));
  }

  const clang::PresumedLoc place = sources_->getPresumedLoc(at);
  if (place.getFilename() != file_name_) {
    file_name_ = place.getFilename();
    const auto [number, is_new] = file_numbers_.try_emplace(file_name_, tokens_->files.size());
    if (is_new) tokens_->files.emplace_back(file_name_);
    file_number_ = number->second;
  }
  made.is_from_macro = at.isMacroID();
  made.file = file_number_;
  made.line = static_cast<int>(place.getLine());
  const clang::PresumedLoc written =
      at.isFileID() ? place : sources_->getPresumedLoc(sources_->getFileLoc(at));
  made.column = written.getLine() == place.getLine() ? static_cast<int>(written.getColumn()) : 0;
  if (tokens_->files[file_number_] != name_expression_file) tokens_->source_end = made.last + 1;

  if (made.is({"(", "[", "{"})) open_brackets_.push_back(made.last);
  if (made.is({")", "]", "}"})) {
    const char opener = made.text == ")" ? '(' : static_cast<char>(made.text[0] - 2);
    tokens_->is_balanced &=
        !open_brackets_.empty() && tokens_->all[open_brackets_.back()].text[0] == opener;
    if (tokens_->is_balanced) {
      tokens_->all[open_brackets_.back()].last = made.last;
      open_brackets_.pop_back();
    }
  }
  tokens_->all.push_back(made);
}

void Recorder::add_directive(Directive::Kind kind, std::string name, std::string text) {
  tokens_->directives.push_back({kind, tokens_->all.size(), std::move(name), std::move(text)});
}

/// NVRTC too would stop in the toolkit's header that is being read. So it is one for the host.
void Recorder::leave_out_system_header() {
  if (!std::exchange(may_be_for_host_, false)) return;
  tokens_->has_host_header = true;
  tokens_->said.all.push_back(
      {Severity::note,
       tokens_->directives.back().name + " is left out as a header for the host",
       {.file = tokens_->files[0]}});
  tokens_->directives.pop_back();
  is_left_out_ = true;
}

void Recorder::add_pragma(clang::Token token) {
  if (token.is(clang::tok::eod)) return;
  const std::string name = preprocessor_->getSpelling(token);
  std::string text;
  while (token.isNot(clang::tok::eod)) {
    text.append(text.empty() ? "" : " ").append(preprocessor_->getSpelling(token));
    name == "unroll" || name == "pack" ? preprocessor_->Lex(token)
                                       : preprocessor_->LexUnexpandedToken(token);
  }
  if (owner_ != Owner::system) add_directive(Directive::Kind::pragma, name, text);
}

void Recorder::InclusionDirective(clang::SourceLocation at, const clang::Token&,
                                  llvm::StringRef name, bool is_angled, clang::CharSourceRange,
                                  clang::OptionalFileEntryRef file, llvm::StringRef,
                                  llvm::StringRef, const clang::Module*, bool,
                                  clang::SrcMgr::CharacteristicKind) {
  if (owner_ == Owner::system) {
    if (!file) leave_out_system_header();
  } else if (!file) {
    tokens_->missing_headers.push_back({name.str(), !is_angled, place_of(at)});
  } else if (owner_of_(file->getName()) == Owner::system &&
             std::string_view(name) != implied_header) {
    tokens_->has_host_header |= is_host_header(file->getName());
    // libcu++ also refuses old standards, which the second reading goes on to raise.
    may_be_for_host_ = preprocessor_->getLangOpts().CPlusPlus17 &&
                       !std::string_view(file->getName()).starts_with(SourceFiles::builtin_folder);
    add_directive(Directive::Kind::include, name.str(), '<' + name.str() + '>');
  }
}

void Recorder::MacroDefined(const clang::Token& name, const clang::MacroDirective* macro) {
  const auto is_users = [&](clang::SourceLocation at) {
    return at.isValid() && !sources_->isWrittenInBuiltinFile(at) && owner_at(at) != Owner::system;
  };
  if (!is_users(name.getLocation())) return;
  const llvm::StringRef text = name.getIdentifierInfo()->getName();
  const clang::MacroInfo& now = *macro->getMacroInfo();
  const clang::MacroInfo* old = macro->getPrevious() != nullptr && macro->getPrevious()->isDefined()
                                    ? macro->getPrevious()->getMacroInfo()
                                    : nullptr;
  if (old != nullptr && is_users(old->getDefinitionLoc()) &&
      !now.isIdenticalTo(*old, *preprocessor_, false)) {
    tokens_->said.all.push_back(
        {Severity::warning, fmt::format("incompatible redefinition of macro \"{}\"", text.str()),
         place_of(name.getLocation())});
  }
  // An include guard is no setting that a missing header could have made.
  if (text == doubted_ && now.tokens_empty()) tokens_->said.all.pop_back();
  doubted_.clear();
  if (old != nullptr) add_directive(Directive::Kind::undefine, text.str());
  add_directive(Directive::Kind::define, text.str(), definition_of(*preprocessor_, text, now));
}

void Recorder::MacroUndefined(const clang::Token& name, const clang::MacroDefinition&,
                              const clang::MacroDirective*) {
  if (owner_ != Owner::system)
    add_directive(Directive::Kind::undefine, name.getIdentifierInfo()->getName().str());
}

void Recorder::note_absent(clang::SourceLocation at, llvm::StringRef name) {
  if (owner_ == Owner::system || tokens_->absent_macros.contains(name)) return;
  tokens_->absent_macros.insert(keep(name));
  // Reserved names are the compiler's and the platform's.
  if (tokens_->missing_headers.empty() || name.starts_with("_")) return;
  doubted_ = name;
  tokens_->said.all.push_back(
      {Severity::warning,
       fmt::format(
           "{} is taken as undefined, but a header that was not found, such as {}, may define it",
           doubted_, tokens_->missing_headers.back().name),
       place_of(at)});
}

void Recorder::Defined(const clang::Token& name, const clang::MacroDefinition& macro,
                       clang::SourceRange) {
  Ifdef({}, name, macro);
}

void Recorder::Ifndef(clang::SourceLocation, const clang::Token& name,
                      const clang::MacroDefinition& macro) {
  Ifdef({}, name, macro);
}

void Recorder::Ifdef(clang::SourceLocation, const clang::Token& name,
                     const clang::MacroDefinition& macro) {
  if (!macro) note_absent(name.getLocation(), name.getIdentifierInfo()->getName());
}

void Recorder::add_diagnostic(clang::DiagnosticsEngine::Level level,
                              const clang::Diagnostic& diagnostic) {
  if (owner_ == Owner::system && diagnostic.getID() == clang::diag::err_pp_hash_error)
    leave_out_system_header();
  if (owner_ == Owner::system || level < clang::DiagnosticsEngine::Warning) return;
  if (diagnostic.getID() == clang::diag::warn_pp_undef_identifier) {
    note_absent(diagnostic.getLocation(), diagnostic.getArgIdentifier(0)->getName());
    return;
  }
  llvm::SmallString<128> message;
  diagnostic.FormatDiagnostic(message);
  doubted_.clear();
  tokens_->said.all.push_back(
      {level == clang::DiagnosticsEngine::Warning ? Severity::warning : Severity::error,
       message.str().str(), place_of(diagnostic.getLocation())});
}

}  // namespace kjit::reading
