// The front end's passes, in order.

#include "compiler/worker/frontend/lower.hpp"

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>

#include "compiler/worker/frontend/calls.hpp"
#include "compiler/worker/frontend/diagnostics.hpp"
#include "compiler/worker/frontend/fragments.hpp"
#include "compiler/worker/frontend/kernels.hpp"
#include "compiler/worker/frontend/prelude.hpp"
#include "compiler/worker/frontend/reach.hpp"
#include "compiler/worker/frontend/restrictions.hpp"
#include "compiler/worker/frontend/run_clang.hpp"
#include "compiler/worker/frontend/traits.hpp"
#include "compiler/worker/frontend/variables.hpp"
#include "compiler/worker/frontend/widening.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

class ClockWatcher : public clang::PPCallbacks {
 public:
  explicit ClockWatcher(SourceFiles& files) : files_(&files) {}

  void MacroExpands(const clang::Token& name, const clang::MacroDefinition&, clang::SourceRange,
                    const clang::MacroArgs*) override {
    const clang::IdentifierInfo* macro = name.getIdentifierInfo();
    if (macro->isStr("__DATE__") || macro->isStr("__TIME__") || macro->isStr("__TIMESTAMP__"))
      files_->note_use_of_clock();
  }

 private:
  SourceFiles* files_;
};

class LowerAction : public clang::ASTFrontendAction {
 public:
  LowerAction(const std::vector<std::string>& expressions, bool check_bounds, SourceFiles& files)
      : expressions_(&expressions), check_bounds_(check_bounds), files_(&files) {}

  Lowered take() { return std::move(lowered_); }

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef) override {
    compiler.getPreprocessor().setTokenWatcher(
        [this](const clang::Token& token) { tokens_.add(token); });
    compiler.getPreprocessor().addPPCallbacks(std::make_unique<ClockWatcher>(*files_));
    return std::make_unique<clang::ASTConsumer>();
  }

  void ExecuteAction() override {
    ASTFrontendAction::ExecuteAction();
    clang::CompilerInstance& compiler = getCompilerInstance();
    const auto failed = [&] { return compiler.getDiagnostics().hasErrorOccurred(); };
    if (failed()) return;

    const auto functions = check_restrictions(compiler.getASTContext());
    if (failed()) return;

    FoundKernels found = find_kernels(compiler.getSema(), *expressions_);
    CallGraph calls(compiler.getASTContext());
    for (const clang::FunctionDecl* function : functions) {
      if (!function->isConstexpr()) calls.check(*function);
    }
    for (FoundKernel& kernel : found.kernels) {
      calls.check(*kernel.function);
      find_traits(*kernel.function, calls, kernel.lowered);
    }
    VariableLayout layout = lay_out_variables(compiler.getSema(), found.variables);
    if (failed()) return;
    lowered_.variables = std::move(layout.variables);
    cut(found, calls,
        find_edits(tokens_, compiler.getASTContext(),
                   {files_->roots(), layout.offsets, check_bounds_}));
  }

  /// The library's units that an entry point uses.
  std::vector<std::size_t> units_for_entry(const Reach& reach, const LoweredKernel& kernel) const {
    std::vector<std::size_t> units = reach.declaring("LaunchContext");
    if (check_bounds_) llvm::append_range(units, reach.declaring("kjit_named"));
    if (llvm::is_contained(kernel.natives, "kjit_barrier"))
      llvm::append_range(units, reach.declaring("kjit_write_fault"));
    return units;
  }

  /// Widening changes the kernel's parameters, so nothing else that it reaches may name it.
  void widen(const clang::FunctionDecl& function, const Units& units,
             const std::vector<std::size_t>& reached, CallGraph& calls, const Edits& edits,
             LoweredKernel& kernel) {
    std::size_t mentions = 0;
    for (const std::size_t unit : reached) {
      for (std::size_t at = units.all()[unit].begin; at < units.all()[unit].end; ++at) {
        if (tokens_.is(at, clang::tok::identifier) &&
            tokens_[at].getIdentifierInfo() == function.getIdentifier() &&
            !in_library(getCompilerInstance().getSourceManager(), tokens_[at].getLocation()))
          ++mentions;
      }
    }
    const auto own = std::ranges::find(reached, units.at(function.getLocation()));
    if (mentions != 1 || check_bounds_ || own == reached.end()) return;
    std::optional<WidenedKernel> widened = find_widening(function, kernel, calls, tokens_, edits);
    if (!widened) return;
    kernel.traits.widening = std::move(widened->widening);
    kernel.widened_fragments = kernel.fragments;
    kernel.widened_fragments.at(static_cast<std::size_t>(own - reached.begin())) =
        static_cast<std::uint32_t>(lowered_.fragments.size());
    lowered_.fragments.push_back(FragmentPrinter(tokens_, widened->edits,
                                                 getCompilerInstance().getPreprocessor(),
                                                 files_->roots(), lowered_.files)
                                     .print(units.all()[*own]));
  }

  void cut(FoundKernels& found, CallGraph& calls, const Edits& edits) {
    clang::CompilerInstance& compiler = getCompilerInstance();
    clang::ASTContext& context = compiler.getASTContext();
    const Units units(tokens_, context);
    const Reach reach(units, context, edits);
    FragmentPrinter printer(tokens_, edits, compiler.getPreprocessor(), files_->roots(),
                            lowered_.files);

    std::map<std::size_t, std::uint32_t> fragment_of;
    std::vector<std::vector<std::size_t>> reached;
    for (FoundKernel& kernel : found.kernels) {
      const clang::Decl* root = kernel.function;
      if (kernel.expression != nullptr) root = kernel.expression;
      const std::size_t root_unit = units.at(root->getLocation()).value_or(0);
      std::vector<std::size_t> roots = units_for_entry(reach, kernel.lowered);
      roots.push_back(root_unit);
      reached.push_back(reach.closure(roots));
      kernel.lowered.function = in_ascii(kernel.lowered.function);
      if (kernel.expression != nullptr) {  // Its unit is `constexpr auto* name = &EXPRESSION;`.
        const Unit& unit = units.all()[root_unit];
        kernel.lowered.function = printer.print_inline(unit.begin + 6, unit.end - 1);
        std::erase(reached.back(), root_unit);
      }
      for (const std::size_t unit : reached.back()) fragment_of[unit] = 0;
    }

    for (auto& [unit, index] : fragment_of) {
      index = static_cast<std::uint32_t>(lowered_.fragments.size());
      lowered_.fragments.push_back(printer.print(units.all()[unit]));
    }
    for (std::size_t i = 0; i < reached.size(); ++i) {
      LoweredKernel& kernel = lowered_.kernels.emplace_back(std::move(found.kernels[i].lowered));
      kernel.origin = printer.origin_of(found.kernels[i].function->getLocation());
      for (const std::size_t unit : reached[i]) kernel.fragments.push_back(fragment_of[unit]);
      widen(*found.kernels[i].function, units, reached[i], calls, edits, kernel);
    }
    lowered_.templates = std::move(found.templates);
  }

  const std::vector<std::string>* expressions_;
  bool check_bounds_;
  SourceFiles* files_;
  Tokens tokens_;
  Lowered lowered_;
};

std::vector<std::string> arguments_for(const Source& source,
                                       const std::vector<std::string>& headers,
                                       const SourceFiles& files) {
  const std::string library = std::string(SourceFiles::builtin_folder) + "/dialect";
  // Exceptions are on so that `check_restrictions`, not Clang, explains their absence.
  std::vector<std::string> arguments = {"-fcxx-exceptions",
                                        "-fexceptions",
                                        "-Wuninitialized",
                                        "-Werror=return-type",
                                        "-Werror=vla",
                                        "-Werror=unknown-attributes",
                                        "-Wno-gnu-line-marker",
                                        "-Wno-pragma-once-outside-header",
                                        "-D__KJIT__=1",
                                        "-D__host__=",
                                        "-D__device__=",
                                        "-D__forceinline__=inline",
                                        "-D__global__=__attribute__((kjit_cuda_keyword))",
                                        "-isystem",
                                        library,
                                        "-include",
                                        library + "/kjit/kernel.hpp"};
  if (source.check_bounds) arguments.emplace_back("-D__KJIT_CHECK_BOUNDS__");
  if (source.defines.contains("NDEBUG"))
    arguments.push_back("-DNDEBUG=" + source.defines.at("NDEBUG"));
  for (const std::string& header : headers)
    arguments.insert(arguments.end(), {"-include", (library + '/').append(header)});
  // After the library, which has its own T and N.
  arguments.insert(arguments.end(), {"-include", SourceFiles::defines_path()});
  for (const std::string& folder : files.include_dirs()) arguments.push_back("-I" + folder);
  return arguments;
}

class Lowering {
 public:
  Lowering(const Source& source, SourceFiles& files)
      : source_(&source), files_(&files), expressions_(join(source.name_expressions)) {}

  Lowered run() const {
    // The user's headers are known only once a parse has read them.
    const std::vector<std::string> headers = implied_headers();
    try {
      Lowered lowered = attempt(source_->name_expressions, headers);
      return implied_headers() == headers ? std::move(lowered) : run();
    } catch (const CompileFailure& error) {
      if (implied_headers() != headers) return run();
      if (auto lowered = with_fewer_names(headers)) return std::move(*lowered);
      // A brace left open shows up in what we appended; without that, it shows up in the source.
      if (error.diagnostics().blames_name_expression()) attempt({}, headers);
      throw;
    }
  }

 private:
  std::vector<std::string> implied_headers() const {
    std::vector<const std::string*> texts = files_->users_texts();
    texts.push_back(&expressions_);
    return headers_mentioned_in(texts);
  }

  Lowered attempt(const std::vector<std::string>& expressions,
                  const std::vector<std::string>& headers) const {
    LowerAction action(expressions, source_->check_bounds, *files_);
    const std::string text = files_->main_text() + name_expression_source(expressions);
    std::string log = run_clang(action, text, arguments_for(*source_, headers, *files_), *files_);
    Lowered lowered = action.take();
    lowered.log = std::move(log);
    return lowered;
  }

  std::optional<Lowered> with_fewer_names(const std::vector<std::string>& headers) const try {
    std::vector<std::string> fewer = oldest_of(headers);
    if (fewer == headers) return std::nullopt;
    return attempt(source_->name_expressions, fewer);
  } catch (const CompileError&) {
    return std::nullopt;
  }

  const Source* source_;
  SourceFiles* files_;
  std::string expressions_;
};

}  // namespace

Lowered lower(const Source& source, SourceFiles& files) { return Lowering(source, files).run(); }

}  // namespace kjit
