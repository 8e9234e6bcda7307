#pragma once

#include <functional>
#include <string_view>

#include "kjit/export.hpp"

namespace kjit {

enum class LogLevel { debug, info, warning, off };

using LogSink = std::function<void(LogLevel, std::string_view message)>;

/// Drops messages below `level`. Wins over KJIT_LOG; the default is `warning`.
KJIT_API void set_log_level(LogLevel level);

/// Sends messages to `sink`, which any thread may call. An empty sink restores standard error.
KJIT_API void set_log_sink(LogSink sink);

}  // namespace kjit
