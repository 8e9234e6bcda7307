#pragma once

// A table of numbers, from a CSV file whose first line gives each column as NAME:TYPE.

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <kjit/kjit.hpp>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "expression_csv.hpp"

struct Column {
  kjit::AnyArray array;
  /// The same values, for the check on the host.
  std::vector<double> on_host;
};

struct Table {
  std::vector<std::string> names;
  std::vector<Column> columns;
  std::size_t rows = 0;
};

/// One column of the file, and how its numbers are written.
struct ColumnText {
  std::string name;
  std::string_view type;
  std::span<const Row> rows;
  std::size_t index;
  char decimal_mark;
  /// Semicolons usually go with decimal commas, and then 1.234 is over a thousand.
  bool point_is_ambiguous;
};

/// Whether it has one to three digits, not starting with 0, then a point and three more.
inline bool looks_like_thousands(std::string_view number) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const std::size_t point = number.find('.');
  return point >= 1 && point <= 3 && number.size() == point + 4 && number[0] != '0' &&
         number.find_first_not_of(".0123456789") == std::string_view::npos;
}

template <class T>
T read_number(const ColumnText& column, const Row& row) {
  const std::string& cell = row.cells[column.index];
  const auto refuse = [&](const std::string& problem) {
    throw std::runtime_error(row.place() + ", column " + column.name + ": '" + cell + "' " +
                             problem);
  };
  if (column.decimal_mark == '.' && cell.find(',') != std::string::npos)
    refuse("has a comma; remove thousands separators, or for decimal commas pass --decimal=,");
  if (column.decimal_mark == ',' && cell.find('.') != std::string::npos)
    refuse("has a point; with --decimal=, write a decimal comma, and no thousands separator");

  std::string number = cell.substr(cell.starts_with('+') && !cell.starts_with("+-") ? 1 : 0);
  std::ranges::replace(number, ',', '.');
  T value{};
  const char* last = number.data() + number.size();
  const auto [end, error] = std::from_chars(number.data(), last, value);
  if (error != std::errc() || end != last)
    refuse("is not a number that " + std::string(column.type) + " holds");
  if (column.point_is_ambiguous && looks_like_thousands(number))
    refuse("could be thousands or decimals; remove the point, or pass --decimal=. to keep it");
  return value;
}

template <class T>
Column read_column(const ColumnText& column) {
  std::vector<T> values;
  values.reserve(column.rows.size());
  for (const Row& row : column.rows) values.push_back(read_number<T>(column, row));
  return {kjit::from_vector(values), std::vector<double>(values.begin(), values.end())};
}

struct ColumnType {
  std::string_view name;
  Column (*read)(const ColumnText&);
};

/// The type that a heading ends in, in either case, or null.
inline const ColumnType* type_of(std::string heading) {
  static constexpr ColumnType types[] = {{"uint8", read_column<std::uint8_t>},
                                         {"int32", read_column<std::int32_t>},
                                         {"int64", read_column<std::int64_t>},
                                         {"float32", read_column<float>},
                                         {"float64", read_column<double>}};
  for (char& each : heading)
    each = static_cast<char>(std::tolower(static_cast<unsigned char>(each)));
  for (const ColumnType& type : types) {
    if (heading.ends_with(std::string(":").append(type.name))) return &type;
  }
  return nullptr;
}

/// The separator that splits the first row into the most headings with a type.
inline char find_separator(std::string_view text) {
  char best = ',';
  std::pair<std::ptrdiff_t, std::size_t> best_score;
  bool one_fits = false;
  for (const char separator : {',', ';', '\t'}) {
    std::vector<Row> first;
    try {
      first = read_rows(text, separator, 1);
    } catch (const std::runtime_error&) {
      continue;  // The quotes end where another separator is.
    }
    if (first.empty()) continue;
    const std::vector<std::string>& cells = first[0].cells;
    const std::pair score(std::ranges::count_if(cells, type_of), cells.size());
    if (score.first > 1 && std::exchange(one_fits, true)) {
      throw std::runtime_error(first[0].place() +
                               ": the headings are separated by more than one of commas, "
                               "semicolons and tabs; use one of them");
    }
    if (score > best_score) {
      best_score = score;
      best = separator;
    }
  }
  return best;
}

/// Throws std::runtime_error, which names the line at fault.
inline Table read_table(std::string bytes, std::optional<char> decimal_mark = std::nullopt) {
  const std::string text = decode(std::move(bytes));
  const char separator = find_separator(text);
  const std::vector<Row> all = read_rows(text, separator);
  if (all.empty()) throw std::runtime_error("the table has no line of headings");
  const std::vector<std::string>& headings = all[0].cells;
  const std::span<const Row> rows = std::span(all).subspan(1);

  // A column with no type, such as one of remarks, is skipped. A misspelt type is an error.
  const bool has_types = std::ranges::any_of(headings, type_of);
  for (const std::string& heading : headings) {
    if (type_of(heading) == nullptr && (!has_types || heading.find(':') != std::string::npos)) {
      throw std::runtime_error(all[0].place() + ": the heading '" + heading +
                               "' must end in :uint8, :int32, :int64, :float32 or :float64");
    }
  }
  for (const Row& row : rows) {
    if (row.cells.size() != headings.size()) {
      throw std::runtime_error(row.place() + " needs " + std::to_string(headings.size()) +
                               " cells, and has " + std::to_string(row.cells.size()));
    }
  }

  Table table{.rows = rows.size()};
  for (std::size_t c = 0; c < headings.size(); ++c) {
    const ColumnType* type = type_of(headings[c]);
    if (type == nullptr) continue;
    const std::string name = headings[c].substr(0, headings[c].rfind(':'));
    if (std::ranges::count(table.names, name) != 0)
      throw std::runtime_error(all[0].place() + ": two columns have the name " + name);
    table.names.push_back(name);
    table.columns.push_back(type->read({name, type->name, rows, c, decimal_mark.value_or('.'),
                                        separator == ';' && !decimal_mark}));
  }
  return table;
}
