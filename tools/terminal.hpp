#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>

namespace tools {

/// A line on standard error, if that is a terminal, which is rubbed out at the end. It fits in 60
/// columns.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (is_shown_) std::fputs("\r\033[K", stderr);
  }

  bool is_shown() const { return is_shown_; }

  /// It is at least `least_part` full.
  void draw(std::string_view title, std::uint64_t done, std::uint64_t total,
            double least_part = 0) const {
    constexpr int width = 30;
    if (!is_shown_) return;
    const double part = total == 0 ? 0 : static_cast<double>(done) / static_cast<double>(total);
    const std::string bar(static_cast<std::size_t>(width * std::max(part, least_part)), '#');
    fmt::print(stderr, "\r{} [{:{}}] {}\033[K", title, bar, width,
               total == 0 ? "" : fmt::format("{}/{}", done, total));
  }

 private:
  bool is_shown_ = ::isatty(STDERR_FILENO) != 0;
};

/// Sends standard output to standard error for a scope, to keep a kernel's printf out of the JSON.
class DivertedOutput {
 public:
  DivertedOutput() : original_(::dup(STDOUT_FILENO)) { ::dup2(STDERR_FILENO, STDOUT_FILENO); }
  DivertedOutput(const DivertedOutput&) = delete;
  DivertedOutput& operator=(const DivertedOutput&) = delete;
  ~DivertedOutput() {
    std::fflush(stdout);
    ::dup2(original_, STDOUT_FILENO);
    ::close(original_);
  }

 private:
  int original_;
};

}  // namespace tools
