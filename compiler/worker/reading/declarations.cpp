#include "compiler/worker/reading/declarations.hpp"

#include "compiler/worker/reading/declarator.hpp"

namespace kjit::reading {
namespace {

class ScopeReader {
 public:
  explicit ScopeReader(const Tokens& tokens) : tokens_(&tokens) {}

  void read(std::size_t at, std::size_t end, const std::string& scope,
            std::optional<std::size_t> parent) {
    const Tokens& tokens = *tokens_;
    while (at < end) {
      if (tokens[at].text == ";") {
        ++at;
      } else if (tokens[at].is({"public", "protected", "private"}) && tokens[at + 1].text == ":") {
        at += 2;
      } else if (const std::size_t next = read_namespace(at, end, scope); next != at) {
        at = next;
      } else {
        at = add({.begin = at, .parent = parent, .scope = scope}, end);
      }
    }
  }

  Declarations take() { return std::move(found_); }

 private:
  /// Or an `extern "C"` block. Returns where it ends, or `start` if none starts there.
  std::size_t read_namespace(std::size_t start, std::size_t end, std::string scope) {
    const Tokens& tokens = *tokens_;
    std::size_t at = tokens[start].text == "inline" ? start + 1 : start;
    if (tokens[at].text == "extern" && tokens[at + 1].kind == Token::Kind::literal) {
      at += 2;
    } else if (tokens[at].text == "namespace") {
      for (; at < end && !tokens[at].is({"{", "=", ";"}); at = tokens[at].last + 1) {
        if (!tokens[at].is_name()) continue;
        found_.namespaces.insert(tokens[at].text);
        scope.append(tokens[at].text).append("::");
      }
    } else {
      return start;
    }
    if (tokens[at].text != "{") return start;
    read(at + 1, tokens[at].last, scope, std::nullopt);
    return tokens[at].last + 1;
  }

  std::size_t add(Declaration declaration, std::size_t end) {
    const Tokens& tokens = *tokens_;
    std::string_view class_name;
    if (declaration.parent && !found_.all[*declaration.parent].names.empty())
      class_name = tokens[found_.all[*declaration.parent].names[0]].text;
    read_declaration(tokens, end, class_name, declaration);
    found_.all.push_back(declaration);
    if (declaration.is_class)
      read(declaration.body + 1, tokens[declaration.body].last, declaration.scope,
           found_.all.size() - 1);
    return declaration.end;
  }

  const Tokens* tokens_;
  Declarations found_;
};

}  // namespace

Declarations read_declarations(const Tokens& tokens) {
  ScopeReader reader(tokens);
  if (tokens.is_balanced) reader.read(0, tokens.source_end, "", std::nullopt);
  return reader.take();
}

}  // namespace kjit::reading
