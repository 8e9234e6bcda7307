#include <future>

#include "runtime/module/module_state.hpp"
#include "support/threads.hpp"

namespace kjit {
namespace {

/// Not std::async, whose future waits when it is dropped.
template <class Where>
std::future<CompileReport> in_background(const Module& module, const Where& where) {
  detail::state_of(module);
  const auto task = std::make_shared<std::packaged_task<CompileReport()>>(
      [kept = module, where]() mutable { return std::exchange(kept, {}).compile(where); });
  std::future<CompileReport> result = task->get_future();
  if (!start_background_thread([task] { (*task)(); })) (*task)();
  return result;
}

}  // namespace

std::future<CompileReport> Module::compile_async(Device device) const {
  return in_background(*this, device);
}

std::future<CompileReport> Module::compile_async(const Target& target) const {
  return in_background(*this, target);
}

}  // namespace kjit
