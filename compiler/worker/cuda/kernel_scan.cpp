#include "compiler/worker/cuda/kernel_scan.hpp"

#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>

#include <algorithm>

namespace kjit {
namespace {

struct Word {
  std::string_view text;
  bool is_name;
};

/// The tokens outside preprocessor directives.
std::vector<Word> words_of(const std::string& source) {
  clang::LangOptions language;
  language.CPlusPlus = language.CPlusPlus11 = language.CPlusPlus14 = language.LineComment = 1;
  language.RawStringLiterals = 1;
  clang::Lexer lexer({}, language, source.data(), source.data(), source.data() + source.size());
  std::vector<Word> words;
  bool in_directive = false;
  for (clang::Token token; lexer.LexFromRawLexer(token), token.isNot(clang::tok::eof);) {
    if (token.isAtStartOfLine()) in_directive = token.is(clang::tok::hash);
    const std::string_view text(lexer.getBufferLocation() - token.getLength(), token.getLength());
    if (!in_directive) words.push_back({text, token.is(clang::tok::raw_identifier)});
  }
  return words;
}

/// The kernel that `head`, a declaration up to its `{`, defines; empty if none. Its name stands
/// before the last parentheses that are not an attribute's.
std::string kernel_in(llvm::ArrayRef<Word> head) {
  const auto has = [&](std::string_view text) {
    return std::ranges::count(head, text, &Word::text) > 0;
  };
  if (!(has("__global__") || has("__tile_global__")) || has("template")) return {};
  std::string name;
  int depth = 0;
  for (std::size_t i = 1; i < head.size(); ++i) {
    if (head[i].text == ")") --depth;
    if (head[i].text != "(" || depth++ > 0) continue;
    const Word& word = head[i - 1];
    if (!word.is_name || (word.text.starts_with("__") && word.text.ends_with("__"))) continue;
    name = word.text;
    for (std::size_t at = i - 1; at >= 2 && head[at - 1].text == "::"; at -= 2)
      name.insert(0, "::").insert(0, head[at - 2].text);
  }
  return name;
}

/// What a `{` after `head` adds to the qualified names inside it.
std::string prefix_of(llvm::ArrayRef<Word> head) {
  std::string prefix;
  const auto* keyword = std::ranges::find(head, "namespace", &Word::text);
  if (keyword == head.end()) return prefix;
  for (const Word& word : llvm::ArrayRef(keyword + 1, head.end())) {
    if (word.is_name) prefix.append(word.text).append("::");
  }
  return prefix;
}

}  // namespace

std::vector<std::string> guess_kernels(const std::string& source) {
  const std::vector<Word> words = words_of(source);
  std::vector<std::string> kernels;
  std::vector<std::string> prefixes = {""};
  std::size_t start = 0;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view text = words[i].text;
    if (text == "{") {
      const auto head = llvm::ArrayRef(words).slice(start, i - start);
      const std::string name = kernel_in(head);
      if (!name.empty() && std::ranges::count(kernels, prefixes.back() + name) == 0)
        kernels.push_back(prefixes.back() + name);
      prefixes.push_back(prefixes.back() + prefix_of(head));
    }
    if (text == "}" && prefixes.size() > 1) prefixes.pop_back();
    if (text == "{" || text == "}" || text == ";") start = i + 1;
  }
  return kernels;
}

}  // namespace kjit
