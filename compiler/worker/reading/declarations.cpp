#include "compiler/worker/reading/declarations.hpp"

#include <unordered_map>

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

/// The types of a function's parameters, more or less: their tokens without the names.
std::string signature_of(const Tokens& tokens, const Declaration& function) {
  std::string text(tokens[function.names[0]].text);
  const std::size_t open = function.names[0] + 1;
  for (std::size_t at = open; at < tokens[open].last; ++at) {
    if (tokens[at].text == "=") {
      while (at + 1 < tokens[open].last && tokens[at + 1].text != ",") at = tokens[at + 1].last;
    } else if (!tokens[at].is_name() || !tokens[at + 1].is({",", ")", "=", "["}) ||
               tokens[at - 1].is({"(", ",", "::"})) {
      text.append(" ").append(tokens[at].text);
    }
  }
  return text;
}

/// A definition need not repeat the marks of a declaration before it.
void inherit_marks(const Tokens& tokens, std::vector<Declaration>& all) {
  std::unordered_map<std::string, const Declaration*> marked;
  for (Declaration& each : all) {
    if (each.kind != Declaration::Kind::function || each.names.empty() ||
        (!each.is_for_host() && each.has_body()))
      continue;
    if (each.is_marked || each.is_kernel) {
      marked[signature_of(tokens, each)] = &each;
    } else if (const auto earlier = each.has_body() && !each.parent
                                        ? marked.find(signature_of(tokens, each))
                                        : marked.end();
               earlier != marked.end()) {
      each.is_marked = earlier->second->is_marked;
      each.is_kernel = earlier->second->is_kernel && each.scope == earlier->second->scope;
    }
  }
}

}  // namespace

Declarations read_declarations(const Tokens& tokens) {
  ScopeReader reader(tokens);
  if (tokens.is_balanced) reader.read(0, tokens.source_end, "", std::nullopt);
  Declarations found = reader.take();
  inherit_marks(tokens, found.all);
  return found;
}

}  // namespace kjit::reading
