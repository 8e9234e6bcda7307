#include "compiler/artifact/names/name_expression.hpp"

#include <algorithm>

#include "compiler/artifact/names/demangle.hpp"
#include "kjit/name_expression.hpp"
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

/// The length of the character or string literal that `text` starts with; 0 if it starts with none.
std::size_t literal_size(std::string_view text) {
  if (!text.starts_with('\'') && !text.starts_with('"')) return 0;
  for (std::size_t i = 1; i < text.size() && static_cast<unsigned char>(text[i]) >= ' '; ++i) {
    if (text[i] == text[0]) return i + 1;
    if (text[i] == '\\' && i + 1 < text.size() && text[i + 1] >= ' ') ++i;
  }
  return 0;
}

/// `text` has no literals.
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
               std::string_view(" <>,:.+-*/%&|^~!?=$").find(c) == std::string_view::npos) {
      return false;
    }
  }
  return closers.empty() && !text.empty();
}

}  // namespace

std::string normalise_name_expression(std::string_view text) {
  std::string result;
  std::string without_literals;
  bool after_space = false;
  bool in_number = false;
  for (std::string_view rest = text; !rest.empty();) {
    const char c = rest[0];
    // In 1'000 a quote separates digits, and after R it would start a raw string.
    const bool is_separator = c == '\'' && in_number && !after_space;
    const std::size_t literal =
        is_separator || (c == '"' && result.ends_with('R')) ? 0 : literal_size(rest);
    const std::string_view part = rest.substr(0, std::max<std::size_t>(literal, 1));
    rest.remove_prefix(part.size());
    if (!is_space(c) && !is_separator) {
      const bool starts_word =
          result.empty() || after_space || !is_identifier_character(result.back());
      if (starts_word || !is_identifier_character(c)) in_number = c >= '0' && c <= '9';
      if (!result.empty() &&
          (result.back() == ',' || (after_space && would_merge(result.back(), c))))
        result += ' ';
      result += part;
      without_literals += literal > 0 ? '0' : c;
    }
    after_space = is_space(c);
  }
  if (result.starts_with('&')) result.erase(0, 1);
  if (result.starts_with("::")) result.erase(0, 2);
  if (result.empty() || !is_one_expression(without_literals)) {
    fail<ArgumentError>("'{}' is not a kernel's name: write one like axpy or ns::scale<float, 4>",
                        printable(text));
  }
  return result;
}

std::string without_literal_suffixes(std::string_view expression) {
  std::string result;
  bool in_number = false;
  for (const char c : expression) {
    const bool starts_word = result.empty() || !is_identifier_character(result.back());
    if (starts_word || !is_identifier_character(c)) in_number = c >= '0' && c <= '9';
    if (!in_number || std::string_view("uUlL").find(c) == std::string_view::npos) result += c;
  }
  return result;
}

std::string with_arguments_replaced(std::string_view expression,
                                    const std::map<std::string, std::string>& values) {
  std::string result(template_name(expression));
  for (std::string_view rest = expression.substr(result.size()); !rest.empty();) {
    const auto word = std::ranges::find_if_not(rest, is_identifier_character) - rest.begin();
    const std::string token(rest.substr(
        0, std::max({literal_size(rest), static_cast<std::size_t>(word), std::size_t{1}})));
    rest.remove_prefix(token.size());
    const auto value = result.ends_with("::") ? values.end() : values.find(token);
    result += value != values.end() ? ' ' + value->second + ' ' : token;
  }
  return result;
}

std::string detail::spell_type(const std::type_info& identity) {
  std::string name =
      template_arguments(demangle_variable(std::string("_Z") + identity.name())).at(0);
  replace_all(name, "kjit::Half", "__half");
  replace_all(name, "kjit::BFloat16", "__nv_bfloat16");
  replace_all(name, "kjit::Fp8<4>", "__nv_fp8_e4m3");
  replace_all(name, "kjit::Fp8<5>", "__nv_fp8_e5m2");
  return name;
}

std::string detail::spell_type(DType type) {
  if (type.kind() == DType::Kind::opaque && !type.has_components())
    fail<ArgumentError>("a {} has no name; give it as text", type.name());
  if (type == dtype_of<Half>()) return "__half";
  if (type == dtype_of<fp8_e4m3>()) return "__nv_fp8_e4m3";
  if (type == dtype_of<fp8_e5m2>()) return "__nv_fp8_e5m2";
  return type == dtype_of<BFloat16>() ? "__nv_bfloat16" : type.name();
}

std::string_view template_name(std::string_view expression) {
  return expression.substr(0, expression.find('<'));
}

}  // namespace kjit
