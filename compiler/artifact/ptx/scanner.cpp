#include "compiler/artifact/ptx/scanner.hpp"

#include <algorithm>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit::ptx {
namespace {

bool in_word(char c) { return is_identifier_character(c) || c == '$' || c == '%'; }

}  // namespace

std::string_view Scanner::rest() {
  while (!rest_.empty()) {
    std::size_t size = 1;
    if (rest_.starts_with("//") || rest_.starts_with('#')) {
      size = std::min(rest_.find_first_of("\r\n"), rest_.size());
    } else if (rest_.starts_with("/*")) {
      size = std::min(rest_.find("*/", 2), rest_.size() - 2) + 2;
    } else if (rest_[0] != ' ' && rest_[0] != '\t' && rest_[0] != '\r' && rest_[0] != '\n') {
      break;
    }
    rest_.remove_prefix(size);
  }
  return rest_;
}

std::string_view Scanner::next() {
  std::size_t size = std::min<std::size_t>(1, rest().size());
  if (rest_.starts_with('"')) {
    size = std::min(rest_.find_first_of("\"\n", 1), rest_.size() - 1) + 1;
  } else if (size > 0 && (in_word(rest_[0]) || rest_[0] == '.')) {
    while (size < rest_.size() && in_word(rest_[size])) ++size;
  }
  const std::string_view token = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return token;
}

bool Scanner::take(std::string_view token) {
  Scanner ahead = *this;
  if (ahead.next() != token) return false;
  *this = ahead;
  return true;
}

std::string_view Scanner::expect() {
  const std::string_view token = next();
  if (token.empty()) fail<LoadError>("the PTX is cut short");
  return token;
}

void Scanner::expect(std::string_view token) {
  if (const std::string_view found = expect(); found != token)
    fail<LoadError>("the PTX has '{}' where '{}' should be", printable(found), token);
}

}  // namespace kjit::ptx
