#include "compiler/worker/frontend/precompiled.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Sema/Sema.h>
#include <fmt/core.h>

#include <fstream>
#include <span>

#include "compiler/worker/frontend/diagnostics.hpp"
#include "compiler/worker/frontend/layout.hpp"
#include "compiler/worker/frontend/run_clang.hpp"
#include "support/embedded_file.hpp"
#include "support/fail.hpp"
#include "support/file.hpp"

namespace kjit {

std::span<const EmbeddedFile> embedded_headers();

namespace {

using namespace clang;

class PrecompileAction : public GeneratePCHAction {
  std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance& compiler,
                                                 StringRef file) override {
    std::vector<std::unique_ptr<ASTConsumer>> both;
    both.push_back(std::make_unique<LayoutRule>());
    both.push_back(GeneratePCHAction::CreateASTConsumer(compiler, file));
    return std::make_unique<MultiplexConsumer>(std::move(both));
  }
};

class IndexAction : public SyntaxOnlyAction {
 public:
  /// The header that first declares each name, or for a class that defines it.
  std::map<std::string, std::string> headers;

 private:
  void EndSourceFileAction() override {
    const NamespaceDecl* standard = getCompilerInstance().getSema().getStdNamespace();
    const SourceManager& sources = getCompilerInstance().getSourceManager();
    for (const Decl* each :
         getCompilerInstance().getASTContext().getTranslationUnitDecl()->decls()) {
      const auto* scope = dyn_cast<NamespaceDecl>(each);
      if (scope == nullptr || scope->getFirstDecl() != standard->getFirstDecl()) continue;
      for (const Decl* member : scope->decls()) {
        const auto* named = dyn_cast<NamedDecl>(member);
        if (named == nullptr || named->getIdentifier() == nullptr ||
            isa<ClassTemplateSpecializationDecl>(named))
          continue;
        const auto* family = dyn_cast<ClassTemplateDecl>(named);
        const Decl* home =
            family != nullptr ? family->getTemplatedDecl()->getDefinition() : nullptr;
        if (home == nullptr) home = named;
        const StringRef file = sources.getFilename(sources.getExpansionLoc(home->getLocation()));
        headers.try_emplace(named->getNameAsString() + (isa<NamespaceDecl>(named) ? "::" : ""),
                            home->isFromASTFile() ? "" : file.rsplit('/').second.str());
      }
    }
  }
};

void run_on_library(FrontendAction& action, const ClangInput& input) {
  const Request request{.job = {.source = {.name = "library"}}};
  SourceFiles files(request);
  DiagnosticLog log(input.text.size());
  run_clang(action, input, files, log);
  log.text_or_throw();
}

/// The lightest first, so that `std::move` does not bring <algorithm>.
std::string every_standard_header() {
  std::string text = "#include <utility>\n#include <iterator>\n#include <iosfwd>\n";
  for (const EmbeddedFile& file : embedded_headers()) {
    StringRef name = file.name;
    if (name.consume_front("dialect/") && !name.contains('.'))
      text += "#include <" + name.str() + ">\n";
  }
  return text;
}

}  // namespace

std::string_view PrecompiledLibrary::header_declaring(std::string_view name) const {
  const std::string key = fmt::format("\n{} ", name);
  const std::size_t at = index.find(key);
  if (at == std::string_view::npos) return "";
  const std::string_view rest = index.substr(at + key.size());
  return rest.substr(0, rest.find('\n'));
}

std::string library_folder() { return std::string(SourceFiles::builtin_folder) + "/dialect/"; }

std::vector<std::string> dialect_arguments() {
  return {// IR that is ready to be optimised, with no pass run on it. Kernels may pun types.
          "-O2", "-disable-llvm-passes", "-relaxed-aliasing", "-disable-lifetime-markers",
          "-fno-builtin", "-ffp-contract=fast-honor-pragmas", "-fno-threadsafe-statics",
          "-fno-c++-static-destructors",
          // So that code which no kernel reaches may have them.
          "-fcxx-exceptions", "-fexceptions", "-fignore-exceptions",
          // For the places of errors and checks.
          "-debug-info-kind=line-tables-only", "-fdebug-compilation-dir=/", "-Wuninitialized",
          "-Werror=unknown-attributes", "-Wno-gnu-line-marker", "-Wno-pragma-once-outside-header",
          "-Wno-vla", "-Wno-c23-extensions",
          // The host's types and layouts, but none of its processor's extras.
          "-U__MMX__", "-U__SSE__", "-U__SSE2__", "-U__SSE_MATH__", "-U__SSE2_MATH__",
          "-U__ARM_NEON", "-U__SIZEOF_INT128__", "-U__SIZEOF_FLOAT128__", "-U__FLOAT128__",
          "-D__KJIT__=1", "-D__host__=", "-D__device__=", "-D__forceinline__=inline",
          "-D__global__=__attribute__((kjit_cuda_keyword))", "-isystem",
          std::string(SourceFiles::builtin_folder) + "/dialect"};
}

void precompile_library(const std::string& header_path, const std::string& index_path) {
  ClangInput input{"", dialect_arguments()};
  input.arguments.insert(input.arguments.end(),
                         {"-include", library_folder() + "kjit_precompiled.h", "-fno-pch-timestamp",
                          "-fpch-instantiate-templates", "-o", header_path});
  PrecompileAction precompile;
  run_on_library(precompile, input);

  const std::string header = InputFile(header_path).read_all();
  IndexAction list_names;
  run_on_library(list_names, {every_standard_header(), dialect_arguments(), header});
  std::ofstream index(index_path);
  for (const auto& [name, file] : list_names.headers) {
    if (!file.empty()) index << '\n' << name << ' ' << file;
  }
  if (!index.flush()) fail<CompileError>("cannot write {}", index_path);
}

}  // namespace kjit
