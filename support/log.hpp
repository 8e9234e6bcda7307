#pragma once

#include <fmt/core.h>

#include <array>
#include <string>

#include "kjit/log.hpp"

namespace kjit {

inline constexpr std::array<std::string_view, 4> log_level_names = {"debug", "info", "warning",
                                                                    "off"};

bool log_enabled(LogLevel level);

/// Hands a message to the sink, whatever the level. A sink that throws loses that message.
void write_log(LogLevel level, std::string_view message) noexcept;

/// Logs a warning, unless this process has had one on that topic, and says whether it did.
bool warn_once(const std::string& topic, std::string_view message);

template <class... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
  if (log_enabled(level)) write_log(level, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace kjit
