#pragma once

#include <filesystem>
#include <vector>

#include "kjit/cache_mode.hpp"
#include "kjit/checks.hpp"
#include "kjit/log.hpp"
#include "support/quantity.hpp"
#include "support/setting.hpp"

// The kinds of value that settings have.
namespace kjit::syntax {

std::optional<std::string> parse_text(std::string_view text);
std::optional<std::filesystem::path> parse_path(std::string_view text);
std::optional<std::vector<std::filesystem::path>> parse_paths(std::string_view text);
std::optional<CacheMode> parse_cache_mode(std::string_view text);
std::optional<LogLevel> parse_log_level(std::string_view text);
std::optional<Checks> parse_checks(std::string_view text);

inline constexpr Syntax<std::string> text{parse_text, "any text"};
/// Made absolute.
inline constexpr Syntax<std::filesystem::path> path{parse_path, "a path"};
inline constexpr Syntax<std::vector<std::filesystem::path>> paths{parse_paths,
                                                                  "paths with colons between"};
inline constexpr Syntax<unsigned> count{parse_count, "a whole number"};
inline constexpr Syntax<std::uint64_t> size{parse_size, "a size such as 500M"};
inline constexpr Syntax<std::chrono::milliseconds> seconds{parse_seconds, "a number of seconds"};
inline constexpr Syntax<bool> on_or_off{parse_switch, "1 or 0"};
inline constexpr Syntax<CacheMode> cache_mode{parse_cache_mode, "on, readonly or memory"};
inline constexpr Syntax<LogLevel> log_level{parse_log_level, "debug, info, warning or off"};
inline constexpr Syntax<Checks> checks{parse_checks,
                                       "all, none, or a list of bounds, races and nan"};

}  // namespace kjit::syntax
