#pragma once

// Turns a file's bytes into rows of cells, with iconv and libcsv.

#include <csv.h>
#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

struct Row {
  /// The line of the file on which the row ends.
  std::size_t line = 1;
  std::vector<std::string> cells;

  std::string place() const { return "line " + std::to_string(line); }
};

/// The text without its byte-order mark, if any, and in UTF-8 if that mark says UTF-16.
inline std::string decode(std::string bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return bytes.substr(3);
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return bytes;
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw std::runtime_error("this system cannot decode UTF-16; save the table as UTF-8");
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) throw std::runtime_error("the table starts as UTF-16, but is damaged");
  text.resize(text.size() - out_left);
  return text;
}

/// The first `most` rows that hold anything. Throws std::runtime_error for wrong quoting.
inline std::vector<Row> read_rows(std::string_view text, char separator,
                                  std::size_t most = SIZE_MAX) {
  struct State {
    std::vector<Row> rows;
    Row row;
  } state;
  const auto on_cell = [](void* cell, std::size_t size, void* data) {
    static_cast<State*>(data)->row.cells.emplace_back(static_cast<const char*>(cell), size);
  };
  const auto on_row = [](int, void* data) {
    auto& [rows, row] = *static_cast<State*>(data);
    if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(row);
    row.cells.clear();
  };
  const auto refuse = [&](const char* problem) {
    throw std::runtime_error(state.row.place() + ": " + problem);
  };

  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  const std::unique_ptr<csv_parser, void (*)(csv_parser*)> owner(&parser, csv_free);
  csv_set_delim(&parser, static_cast<unsigned char>(separator));
  // libcsv counts no lines, so it gets one at a time.
  while (!text.empty() && state.rows.size() < most) {
    std::size_t size = std::min(text.find_first_of("\r\n"), text.size() - 1);
    size += text.substr(size).starts_with("\r\n") ? 2U : 1U;
    if (csv_parse(&parser, text.data(), size, on_cell, on_row, &state) != size)
      refuse("a quote is misplaced; put whole cells in quotes, and double any quote inside one");
    text.remove_prefix(size);
    if (!text.empty()) ++state.row.line;
  }
  if (csv_fini(&parser, on_cell, on_row, &state) != 0) refuse("a quote is still open at the end");
  return std::move(state.rows);
}
