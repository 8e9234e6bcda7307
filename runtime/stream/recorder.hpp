#pragma once

// How the lower floors hand their work to a tape.

#include <atomic>
#include <functional>
#include <utility>
#include <vector>

#include "kjit/any_array.hpp"
#include "runtime/backend/backend.hpp"
#include "support/fail.hpp"

namespace kjit::detail {

class KernelState;
struct LaunchRequest;

/// Work on whole arrays.
struct Operation {
  enum class Kind : std::uint8_t {
    launch,
    copy,
    /// Its results depend on no array.
    fill,
    sum,
    dot,
    inclusive_scan,
    exclusive_scan,
    /// It has no derivative.
    opaque,
    /// The same, and its results go where no tape can follow.
    escape,
    /// From `with_backward`.
    custom
  };

  Kind kind;
  const char* name;
  std::vector<AnyArray> reads;
  std::vector<AnyArray> writes;
  /// Does it, and gives the array that it makes, if any. It may be called again much later.
  std::function<AnyArray()> run;
};

/// Both members do the work too.
struct Recorder : Interface {
  virtual AnyArray perform(Operation operation) = 0;
  virtual void launch(KernelState& kernel, const LaunchRequest& request) = 0;
};

/// While it lives, this thread's work goes to that recorder, or to none.
class RecorderScope {
 public:
  explicit RecorderScope(Recorder* recorder) : before_(std::exchange(own, recorder)) {
    if (recorder != nullptr) ++open;
  }
  RecorderScope(const RecorderScope&) = delete;
  RecorderScope& operator=(const RecorderScope&) = delete;
  ~RecorderScope() {
    if (std::exchange(own, before_) != nullptr) --open;
  }

  /// Null unless this thread is recording. Reading the counter costs less than a thread's variable.
  static Recorder* current() { return open.load(std::memory_order_relaxed) == 0 ? nullptr : own; }

 private:
  static inline std::atomic<int> open = 0;
  static inline thread_local Recorder* own = nullptr;
  Recorder* before_;
};

/// Calls `run`, through this thread's recorder if it has one.
template <class Run>
AnyArray perform_or_run(Operation::Kind kind, const char* name,
                        std::initializer_list<const AnyArray*> reads,
                        std::initializer_list<const AnyArray*> writes, Run run) {
  Recorder* recorder = RecorderScope::current();
  if (recorder == nullptr) [[likely]]
    return run();
  Operation operation{kind, name, {}, {}, std::move(run)};
  for (const AnyArray* each : reads) operation.reads.push_back(*each);
  for (const AnyArray* each : writes) operation.writes.push_back(*each);
  return recorder->perform(std::move(operation));
}

/// For work whose steps a tape cannot see.
inline void refuse_if_recording(const char* work) {
  if (RecorderScope::current() != nullptr) [[unlikely]]
    fail<UnsupportedError>("a tape cannot record {}; do that outside kjit::record", work);
}

}  // namespace kjit::detail
