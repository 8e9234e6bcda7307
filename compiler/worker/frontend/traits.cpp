#include "compiler/worker/frontend/traits.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <fmt/core.h>

#include "compiler/artifact/convention/simt.hpp"
#include "compiler/worker/frontend/attributes.hpp"
#include "compiler/worker/frontend/diagnostics.hpp"

namespace kjit {
namespace {

using namespace clang;

constexpr std::int64_t most_threads = 1024;
// What the best GPU has. A launch holds a kernel to its own device's limit.
constexpr std::int64_t most_shared_bytes = simt::most_shared_bytes;

class TraitFinder {
 public:
  TraitFinder(const FunctionDecl& function, LoweredKernel& kernel, Reporter& reporter)
      : reporter_(&reporter),
        function_(&function),
        context_(&function.getASTContext()),
        kernel_(&kernel),
        traits_(&kernel.traits) {}

  void find(const std::vector<Reached>& reached) {
    if (const AnnotateAttr* block = block_of(*function_); block != nullptr && !read_block(*block))
      return;
    for (const auto& [decl, place] : reached) {
      const bool is_librarys = in_library(context_->getSourceManager(), decl->getLocation());
      if (const auto* variable = dyn_cast<VarDecl>(decl)) {
        note_variable(*variable, is_librarys ? place : reporter_->place_of(decl->getLocation()));
      } else if (is_librarys && isa<FunctionDecl>(decl)) {
        note_call(*cast<FunctionDecl>(decl), place);
      }
    }
  }

 private:
  void error(const ir::Place& place, const std::string& message) {
    if (!std::exchange(has_failed_, true)) reporter_->error(place, message);
  }

  bool read_block(const AnnotateAttr& block) {
    std::int64_t threads = 1;
    for (const Expr* size : block.args()) {
      const auto value =
          size->getType()->isIntegerType() ? size->getIntegerConstantExpr(*context_) : std::nullopt;
      const std::int64_t count = value ? value->tryExtValue().value_or(0) : 0;
      if (count < 1 || count > most_threads / threads) {
        error(reporter_->place_of(size->getExprLoc()),
              "a block has 1 to 1024 threads in all, and its sizes are integers");
        return false;
      }
      threads *= count;
      traits_->block.push_back(static_cast<int>(count));
    }
    traits_->launch_rank = static_cast<int>(traits_->block.size());
    rank_comes_from_ = fmt::format("a block of {} dimensions", traits_->launch_rank);
    return true;
  }

  void require_block(const ir::Place& location) {
    if (!traits_->block.empty()) return;
    error(location,
          fmt::format("this needs a block of threads, and the kernel '{}' has none; mark it "
                      "[[kjit::kernel, kjit::block(256)]] or the like",
                      kernel_->signature.name));
  }

  void note_group(std::int64_t size, const ir::Place& location) {
    require_block(location);
    if (traits_->block_threads() % size == 0) return;
    error(location,
          fmt::format("'{}' has blocks of {} threads, which do not divide into groups of {}",
                      kernel_->signature.name, traits_->block_threads(), size));
  }

  void note_call(const FunctionDecl& callee, const ir::Place& location) {
    const std::string name = callee.getNameAsString();
    traits_->can_fail |= name == "kjit_errors";
    if (name == "kjit_barrier" || name.starts_with("kjit_local_") ||
        name.starts_with("kjit_block_"))
      require_block(location);
    const TemplateArgumentList* arguments = callee.getTemplateSpecializationArgs();
    if (arguments != nullptr && name == "group")
      return note_group(arguments->get(0).getAsIntegral().getExtValue(), location);
    if (arguments == nullptr || (name != "tid" && name != "local_id" && name != "block_id")) return;
    const auto rank = static_cast<int>(arguments->get(0).getAsIntegral().getExtValue());
    const std::string use = fmt::format("{}<{}>()", name, rank);
    if (traits_->launch_rank != 0 && traits_->launch_rank != rank) {
      error(location, fmt::format("'{}' uses both {} and {}, but a launch has one rank",
                                  function_->getNameAsString(), rank_comes_from_, use));
    }
    traits_->launch_rank = rank;
    rank_comes_from_ = use;
  }

  void note_variable(const VarDecl& variable, const ir::Place& location) {
    traits_->uses_variables |= is_module_variable(variable);
    if (!is_shared(variable)) return;
    require_block(location);
    shared_bytes_ += context_->getTypeSizeInChars(variable.getType()).getQuantity();
    if (shared_bytes_ > most_shared_bytes) {
      error(location,
            fmt::format("with this, '{}' has {} bytes of shared memory, over the limit of {}; "
                        "use smaller tiles",
                        kernel_->signature.name, shared_bytes_, most_shared_bytes));
    }
  }

  Reporter* reporter_;
  const FunctionDecl* function_;
  ASTContext* context_;
  LoweredKernel* kernel_;
  KernelTraits* traits_;
  std::string rank_comes_from_;
  std::int64_t shared_bytes_ = 0;
  bool has_failed_ = false;
};

}  // namespace

void find_traits(const clang::FunctionDecl& function, const std::vector<Reached>& reached,
                 Reporter& reporter, LoweredKernel& kernel) {
  TraitFinder(function, kernel, reporter).find(reached);
}

}  // namespace kjit
