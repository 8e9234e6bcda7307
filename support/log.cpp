#include "support/log.hpp"

#include <atomic>
#include <cstdio>
#include <set>

#include "support/mutex.hpp"
#include "support/process_local.hpp"
#include "support/settings.hpp"
#include "support/shared_setting.hpp"

namespace kjit {
namespace {

std::atomic<LogLevel>& threshold() {
  // The usual warning would ask for the level that is being read.
  static std::atomic<LogLevel> level = settings::log_level.get(
      [](const char*, const std::string& message) { write_log(LogLevel::warning, message); });
  return level;
}

}  // namespace

void set_log_level(LogLevel level) { threshold() = level; }

void set_log_sink(LogSink sink) { SharedSetting<LogSink>::set(std::move(sink)); }

bool log_enabled(LogLevel level) { return level >= threshold().load(std::memory_order_relaxed); }

bool warn_once(const std::string& topic, std::string_view message) {
  struct Warned {
    Mutex mutex;
    std::set<std::string> topics;
  };
  Warned& warned = ProcessLocal<Warned>::get();
  if (const std::lock_guard lock(warned.mutex); !warned.topics.insert(topic).second) return false;
  log(LogLevel::warning, "{}", message);
  return true;
}

void write_log(LogLevel level, std::string_view message) noexcept {
  const LongWait waiting;
  try {
    if (const LogSink sink = SharedSetting<LogSink>::get()) {
      sink(level, message);
    } else {
      fmt::print(stderr, "kjit: {}: {}\n", log_level_names.at(static_cast<std::size_t>(level)),
                 message);
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): there is nowhere left to report it.
  }
}

}  // namespace kjit
