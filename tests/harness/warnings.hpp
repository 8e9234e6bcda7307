#pragma once

#include <kjit/log.hpp>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace testing_kjit {

/// Collects the log's warnings until the scope ends.
class CaughtWarnings {
 public:
  CaughtWarnings() {
    kjit::set_log_sink([this](kjit::LogLevel, std::string_view message) {
      const std::lock_guard lock(mutex_);
      messages_.emplace_back(message);
    });
  }
  CaughtWarnings(const CaughtWarnings&) = delete;
  CaughtWarnings& operator=(const CaughtWarnings&) = delete;
  ~CaughtWarnings() { kjit::set_log_sink({}); }

  std::vector<std::string> take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(messages_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<std::string> messages_;
};

}  // namespace testing_kjit
