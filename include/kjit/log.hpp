#pragma once

#include <functional>
#include <string_view>

#include "kjit/export.hpp"

namespace kjit {

/// How important a message is. As a threshold, `off` drops them all.
enum class LogLevel { debug, info, warning, off };

/// A function that receives kjit's log messages.
using LogSink = std::function<void(LogLevel, std::string_view message)>;

/// Drops messages below `level`. It takes precedence over KJIT_LOG; the default is `warning`.
KJIT_API void set_log_level(LogLevel level);

/// Sends messages to `sink`, which any thread may call. An empty sink restores standard error.
KJIT_API void set_log_sink(LogSink sink);

}  // namespace kjit
