#include "compiler/client/workers/limits.hpp"

#include "support/cores.hpp"
#include "support/settings.hpp"

namespace kjit {
namespace {

/// For a limit, 0 means the default.
template <class T>
T limit(const Setting<T>& setting) {
  const T value = setting.get();
  return value > T() ? value : setting.default_value();
}

}  // namespace

CompileLimits compile_limits() {
  return {limit(settings::max_source_size), limit(settings::compile_timeout),
          limit(settings::worker_memory)};
}

unsigned worker_count() {
  const unsigned count = settings::workers.get();
  return count != 0 ? count : available_cores();
}

}  // namespace kjit
