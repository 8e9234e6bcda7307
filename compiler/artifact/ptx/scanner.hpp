#pragma once

#include <string_view>

namespace kjit::ptx {

/// Splits PTX into words and punctuation, without comments and line markers. A dot starts a word.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  /// Empty at the end.
  std::string_view next();
  std::string_view peek() const { return Scanner(*this).next(); }

  /// Skips the next token if it is this one.
  bool take(std::string_view token);

  /// These throw LoadError.
  std::string_view expect();
  void expect(std::string_view token);

  /// What has not been read, from the next token on.
  std::string_view rest();
  void skip(std::size_t characters) { rest_.remove_prefix(characters); }

 private:
  std::string_view rest_;
};

}  // namespace kjit::ptx
