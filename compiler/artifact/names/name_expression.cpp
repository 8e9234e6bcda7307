#include "compiler/artifact/names/name_expression.hpp"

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
