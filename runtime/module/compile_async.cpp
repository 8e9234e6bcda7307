#include <future>
#include <list>

#include "runtime/module/live_module.hpp"
#include "support/mutex.hpp"
#include "support/process_local.hpp"
#include "support/threads.hpp"

namespace kjit {
namespace {

/// The results that background threads have yet to give.
struct Promises {
  Mutex mutex;
  std::list<std::promise<CompileReport>> open;

  /// Their threads are gone, so a wait would never end.
  void abandon() {
    for (std::promise<CompileReport>& promise : open) {
      promise.set_exception(std::make_exception_ptr(UnsupportedError(
          "this compile_async began before a fork, and its result goes to the parent; the module "
          "can be compiled again here")));
    }
  }
};

/// Not std::async, whose future waits when it is dropped.
template <class Where>
std::future<CompileReport> in_background(const Module& module, const Where& where) {
  detail::state_of(module);
  Promises& promises = ProcessLocal<Promises>::get();
  std::unique_lock lock(promises.mutex);
  const auto promise = promises.open.emplace(promises.open.end());
  std::future<CompileReport> result = promise->get_future();
  lock.unlock();

  const auto task = [&promises, promise, kept = std::make_shared<Module>(module), where] {
    CompileReport report;
    std::exception_ptr error;
    try {
      report = std::exchange(*kept, {}).compile(where);
    } catch (...) {
      error = std::current_exception();
    }
    const std::lock_guard closing(promises.mutex);
    error ? promise->set_exception(std::move(error)) : promise->set_value(std::move(report));
    promises.open.erase(promise);
  };
  if (!start_background_thread(task)) task();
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
