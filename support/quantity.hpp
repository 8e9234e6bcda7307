#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Sizes, times and switches as people write them in settings.
namespace kjit {

/// A whole number.
std::optional<unsigned> parse_count(std::string_view text);

/// `4096`, `500M`, `1.5 GiB`. K, M, G and T are powers of 1,024, in either case.
std::optional<std::uint64_t> parse_size(std::string_view text);

/// Seconds: `30`, `0.5`, `30s`.
std::optional<std::chrono::milliseconds> parse_seconds(std::string_view text);

/// `1`, `on`, `true` or `yes`; `0`, `off`, `false` or `no`.
std::optional<bool> parse_switch(std::string_view text);

/// The shortest text that `parse_size` reads as exactly `bytes`, such as `500M`.
std::string format_size(std::uint64_t bytes);

}  // namespace kjit
