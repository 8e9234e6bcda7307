#include "runtime/module/compile_ahead.hpp"

#include "compiler/client/jobs/runners.hpp"
#include "runtime/backend/cuda/cuda_backend.hpp"
#include "runtime/module/live_module.hpp"
#include "runtime/module/module_list.hpp"
#include "support/log.hpp"
#include "support/threads.hpp"

namespace kjit::detail {
namespace {

/// Past these, a guess is more likely to delay the kernel that is wanted than to be it.
constexpr std::size_t most_modules_ahead = 4;
constexpr std::size_t most_binaries_ahead = 8;

/// On a copy, so that the module still sees its headers as they are when it is first used.
void fill_cache(const Program& original, int capability) try {
  GuessingRunner runner;
  const std::shared_ptr<Program> copy = original.with_runner(runner);
  if (copy->declarations().binary_count <= most_binaries_ahead)
    copy->binaries(copy->target_for(capability), Audience::this_process, {});
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): its first use will say so.
}

void compile_ahead(int capability) noexcept try {
  const std::vector<std::shared_ptr<LiveModule>> modules = whole_modules();
  if (modules.size() > most_modules_ahead || cache_settings().mode != CacheMode::on) return;
  for (const auto& module : modules) {
    start_background_thread([program = module->version()->shared_program(), capability] {
      fill_cache(*program, capability);
    });
  }
} catch (const std::exception& error) {
  log(LogLevel::debug, "not compiling ahead: {}", error.what());
}

}  // namespace

void start_compiling_ahead() { before_new_context = compile_ahead; }

}  // namespace kjit::detail
