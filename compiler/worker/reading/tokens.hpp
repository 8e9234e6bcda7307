#pragma once

// A plain CUDA source after preprocessing. Only the user's own files become tokens: the headers of
// kjit and of the toolkit, called system headers here, stay `#include` lines for NVRTC to read.

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <memory_resource>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "compiler/artifact/protocol/diagnostic.hpp"

namespace kjit::reading {

using Names = std::unordered_set<std::string_view>;

struct Token {
  enum class Kind : std::uint8_t { name, keyword, literal, punctuation };

  std::string_view text;
  Kind kind = Kind::punctuation;
  bool is_from_macro = false;
  /// Into Tokens::files.
  std::uint32_t file = 0;
  int line = 0;
  /// 0 where it is written on another line.
  int column = 0;
  /// For an opening bracket, where it closes. Otherwise its own position.
  std::size_t last = 0;

  bool is_name() const { return kind == Kind::name; }
  bool is(std::initializer_list<std::string_view> texts) const {
    return std::ranges::find(texts, text) != texts.end();
  }
};

/// A line that NVRTC's own preprocessor must see.
struct Directive {
  enum class Kind : std::uint8_t { include, define, undefine, pragma };

  Kind kind;
  /// The position of the token that follows it.
  std::size_t before = 0;
  /// The header, the macro, or the pragma's first word.
  std::string name;
  /// All after the directive's own name.
  std::string text{};
};

struct MissingHeader {
  std::string name;
  bool is_quoted = false;
  SourceLocation where;
};

struct Tokens {
  std::vector<Token> all;
  std::vector<Directive> directives;
  /// The source itself is the first.
  std::vector<std::string> files;
  /// The tokens from here on are those of the name expressions.
  std::size_t source_end = 0;
  bool is_balanced = true;

  /// Every name in the system headers that were read.
  Names system_names;
  /// Those of them that may be a namespace or a type.
  Names system_scopes;
  std::vector<MissingHeader> missing_headers;
  /// It includes a header that holds nothing for a device, such as <vector>.
  bool has_host_header = false;
  /// An `#if` or `#ifdef` of the user's asked about these while they were no macros.
  Names absent_macros;
  Diagnostics said;

  /// Holds the text of the tokens and the names.
  std::unique_ptr<std::pmr::monotonic_buffer_resource> storage =
      std::make_unique<std::pmr::monotonic_buffer_resource>();

  /// An empty token beyond either end.
  const Token& operator[](std::size_t at) const {
    static const Token none;
    return at < all.size() ? all[at] : none;
  }

  SourceLocation place_of(std::size_t at) const {
    return {.file = files[all[at].file], .line = all[at].line, .column = all[at].column};
  }

  /// Whether `<<<` starts here.
  bool starts_launch(std::size_t at) const {
    return all[at].text == "<<" && (*this)[at + 1].text == "<" &&
           (*this)[at - 1].text != "operator";
  }

  /// Whether the name here follows `space::`.
  bool is_in(std::string_view space, std::size_t at) const {
    return (*this)[at - 1].text == "::" && (*this)[at - 2].text == space &&
           !((*this)[at - 3].text == "::" && (*this)[at - 4].is_name());
  }
};

}  // namespace kjit::reading
