#pragma once

#include <cstdint>
#include <exception>
#include <kjit/reading.hpp>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace tools {

using Json = nlohmann::ordered_json;

/// With control characters written as \xNN.
std::string escaped(std::string_view text);

void write_file(const std::string& path, std::string_view bytes);

/// Bytes that are not UTF-8, which a file's name may hold, print as U+FFFD.
void print_json(const Json& value);

/// Null for code that is not plain CUDA.
inline Json json_of(kjit::Reading reading) {
  return reading == kjit::Reading::automatic ? Json() : Json(kjit::name_of(reading));
}

/// To standard error, after the program's name; but editors parse a compile's error as it is.
void print_error(const char* program, const std::exception& error) noexcept;

/// Pads the columns, and escapes the text.
void print_table(const std::vector<std::vector<std::string>>& rows);

/// Such as `1.5 MiB`.
std::string size_text(std::uint64_t bytes);

}  // namespace tools
