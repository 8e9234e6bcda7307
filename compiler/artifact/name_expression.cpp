#include "compiler/artifact/name_expression.hpp"

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

bool is_space(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

/// Whether dropping the space between two characters would make one token of them.
bool would_merge(char left, char right) {
  if (is_identifier_character(left) && is_identifier_character(right)) return true;
  return left == right && std::string_view("+-&|<").find(left) != std::string_view::npos;
}

bool is_one_expression(std::string_view text) {
  for (const std::string_view banned : {"//", "/*", "_Pragma", "<%", "%>", "%:"}) {
    if (text.find(banned) != std::string_view::npos) return false;
  }
  std::string closers;
  for (const char c : text) {
    if (c == '(' || c == '[' || c == '{') {
      closers += c == '(' ? ')' : static_cast<char>(c + 2);
    } else if (c == ')' || c == ']' || c == '}') {
      if (!closers.ends_with(c)) return false;
      closers.pop_back();
    } else if (!is_identifier_character(c) &&
               std::string_view(" <>,:.+-*/%&|^~!?='").find(c) == std::string_view::npos) {
      return false;
    }
  }
  return closers.empty() && !text.empty();
}

}  // namespace

std::string normalise_name_expression(std::string_view text) {
  std::string result;
  bool after_space = false;
  bool in_quotes = false;
  for (const char c : text) {
    if (!in_quotes && is_space(c)) {
      after_space = true;
      continue;
    }
    if (!in_quotes && !result.empty() &&
        (result.back() == ',' || (after_space && would_merge(result.back(), c)))) {
      result += ' ';
    }
    result += c;
    after_space = false;
    if (c == '\'') in_quotes = !in_quotes;
  }
  if (result.starts_with('&')) result.erase(0, 1);
  if (result.starts_with("::")) result.erase(0, 2);
  if (!is_one_expression(result)) {
    fail<ArgumentError>("'{}' is not a kernel's name: write one like axpy or ns::scale<float, 4>",
                        printable(text));
  }
  return result;
}

std::string_view template_name(std::string_view expression) {
  return expression.substr(0, expression.find('<'));
}

}  // namespace kjit
