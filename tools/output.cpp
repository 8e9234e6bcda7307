#include "output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <kjit/error.hpp>

namespace tools {

std::string escaped(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool starts_c1 =
        byte == 0xc2 && i + 1 < text.size() && static_cast<unsigned char>(text[i + 1]) < 0xa0;
    if (starts_c1) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[++i]));
    } else {
      result +=
          byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, text[i]);
    }
  }
  return result;
}

void write_file(const std::string& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot write " + path);
}

void print_json(const Json& value) {
  fmt::print("{}\n", value.dump(2, ' ', true, Json::error_handler_t::replace));
}

void print_error(const char* program, const std::exception& error) noexcept {
  if (dynamic_cast<const kjit::CompileError*>(&error) == nullptr)
    std::fprintf(stderr, "%s: ", program);
  std::fprintf(stderr, "%s\n", error.what());
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      widths[i] = std::max(widths[i], escaped(row[i]).size() + 2);
  }
  for (const auto& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      fmt::print("{:{}}", escaped(row[i]), widths[i]);
    fmt::print("{}\n", escaped(row.back()));
  }
}

std::string size_text(std::uint64_t bytes) {
  auto size = static_cast<double>(bytes);
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    size /= 1024;
    if (bytes >= 1024 && size < 1024) return fmt::format("{:.1f} {}", size, unit);
  }
  return bytes < 1024 ? fmt::format("{} B", bytes) : fmt::format("{:.1f} TiB", size / 1024);
}

}  // namespace tools
