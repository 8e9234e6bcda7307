#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace tools {

using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8, which a file's name may hold, print as U+FFFD.
void print_json(const Json& value);

/// Pads the columns; the first row is the heading. Control characters print as \xNN.
void print_table(const std::vector<std::vector<std::string>>& rows);

/// Such as `1.5 MiB`.
std::string size_text(std::uint64_t bytes);

}  // namespace tools
