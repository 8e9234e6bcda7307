#include "compiler/worker/reading/hiding.hpp"

#include <unordered_map>

#include "compiler/worker/reading/declarator.hpp"

namespace kjit::reading {
namespace {

/// Whether a type comes before the name at `at`. `a * b;` as a whole statement counts as `b`'s
/// declaration.
bool follows_type(const Tokens& tokens, std::size_t at, bool is_parameter) {
  std::size_t last = at - 1;
  while (tokens[last].is({"*", "&", "const", "volatile", "__restrict__", "__restrict"})) --last;
  if (is_built_in_type(tokens[last])) return true;
  if (!tokens[last].is_name() || is_attribute(tokens[last]))
    return is_parameter && tokens[last].is({">", ">>"});
  if (last == at - 1) return true;
  return tokens[last - 1].is({";", "{", "}", "const", "__shared__"}) ||
         (is_parameter && tokens[last - 1].is({"(", ",", "::"}));
}

class Hider {
 public:
  explicit Hider(const Tokens& tokens) : tokens_(&tokens), hidden_(tokens.all.size()) {}

  /// `fields` are those of the function's class.
  void read_function(const Declaration& function, const Names& fields) {
    const Tokens& tokens = *tokens_;
    scope_ends_.clear();
    std::vector<std::size_t> brackets;
    for (std::size_t at = function.begin; at < function.end; ++at) {
      while (!brackets.empty() && tokens[brackets.back()].last <= at) brackets.pop_back();
      if (tokens[at].last > at) brackets.push_back(at);
      if (!tokens[at].is_name() || tokens[at - 1].text == "::" || tokens[at + 1].text == "::")
        continue;
      const bool is_parameter = at < function.body && brackets.size() == 1;
      if (!brackets.empty() && tokens[at + 1].is({"=", ",", ")", ";", "[", "{", ":"}) &&
          (follows_type(tokens, at, is_parameter) || continues_list(at, brackets.back())))
        declare(at, brackets.back(), is_parameter ? function.end : scope_end(brackets.back()));
      const auto found = scope_ends_.find(tokens[at].text);
      hidden_[at] =
          (found != scope_ends_.end() && at < found->second) || fields.contains(tokens[at].text);
    }
  }

  void hide(std::size_t at) { hidden_[at] = true; }
  std::vector<bool> take() { return std::move(hidden_); }

 private:
  /// What a `for` or a lambda declares in its parentheses lasts for the block or the statement
  /// after them.
  std::size_t scope_end(std::size_t bracket) const {
    const Tokens& tokens = *tokens_;
    std::size_t at = tokens[bracket].last;
    if (tokens[bracket].text != "(") return at;
    for (++at; at < tokens.source_end && !tokens[at].is({";", "{", ")", "}"});)
      at = tokens[at].last + 1;
    return tokens[at].last;
  }

  /// The `b` of `int a = 1, b;`.
  bool continues_list(std::size_t at, std::size_t bracket) const {
    const Tokens& tokens = *tokens_;
    if (tokens[at - 1].text != "," || bracket != last_bracket_ || tokens[bracket].text != "{")
      return false;
    for (std::size_t i = last_declared_; i < at; i = tokens[i].last + 1) {
      if (tokens[i].is({";", "<"})) return false;
    }
    return true;
  }

  void declare(std::size_t at, std::size_t bracket, std::size_t end) {
    std::size_t& known = scope_ends_[(*tokens_)[at].text];
    known = std::max(known, end);
    last_declared_ = at;
    last_bracket_ = bracket;
  }

  const Tokens* tokens_;
  std::vector<bool> hidden_;
  std::unordered_map<std::string_view, std::size_t> scope_ends_;
  std::size_t last_declared_ = 0;
  std::size_t last_bracket_ = 0;
};

}  // namespace

std::vector<bool> find_hidden_names(const Tokens& tokens, const Declarations& declarations) {
  Hider hider(tokens);
  std::unordered_map<std::size_t, Names> fields;
  for (const Declaration& each : declarations.all) {
    if (!each.parent || each.kind != Declaration::Kind::variable) continue;
    for (const std::size_t name : each.names) {
      fields[*each.parent].insert(tokens[name].text);
      hider.hide(name);
    }
  }
  const Names none;
  for (const Declaration& each : declarations.all) {
    if (each.kind != Declaration::Kind::function) continue;
    hider.read_function(each, each.parent ? fields[*each.parent] : none);
    if ((each.parent || (each.is_addition && !each.is_instance && !each.names.empty() &&
                         tokens[each.names[0] - 1].text == "::")) &&
        !each.is_friend && !each.is_special && !each.names.empty())
      hider.hide(each.names[0]);
  }
  return hider.take();
}

}  // namespace kjit::reading
