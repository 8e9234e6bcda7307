#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kjit {

/// Line `number` of `text`, counting from 1; empty if there is none.
std::string_view line_of(std::string_view text, int number);

std::vector<std::string_view> split(std::string_view text, char separator);

/// Without spaces at either end.
std::string_view trimmed(std::string_view text);

/// Changes ASCII letters alone.
std::string lower_case(std::string_view text);

void replace_all(std::string& text, std::string_view from, std::string_view to);

std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");

/// `text` with control characters written as \xNN, so that it is safe on a terminal.
std::string printable(std::string_view text);

/// A C++ string literal that holds exactly `text`, in ASCII.
std::string string_literal(std::string_view text);

bool is_identifier_character(char c);

}  // namespace kjit
