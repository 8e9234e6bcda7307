#include "compiler/worker/reading/host_needs.hpp"

#include <unordered_map>

#include "compiler/worker/reading/declarator.hpp"

namespace kjit::reading {
namespace {

class NeedsFinder {
 public:
  NeedsFinder(const Tokens& tokens, const Declarations& declarations, const Vocabulary& vocabulary)
      : tokens_(&tokens), all_(&declarations.all), vocabulary_(&vocabulary), needs_(all_->size()) {
    for (const Declaration& each : *all_) {
      for (const std::size_t name : each.names) {
        if (!gives_its_names(each)) continue;
        ++left_[tokens[name].text].declarations;
        ++left_[tokens[name].text].usable;
      }
    }
    for (const std::string_view name : declarations.namespaces) left_.erase(name);
  }

  std::vector<HostNeeds> find() {
    Names locals;
    for (std::size_t i = 0; i < all_->size(); ++i) {
      const Declaration& each = (*all_)[i];
      if (!each.parent) locals = locals_of(i);
      scan(i, locals);
    }
    while (!found_.empty()) {
      const auto [index, at] = found_.back();
      found_.pop_back();
      note(index, at);
    }
    return std::move(needs_);
  }

 private:
  struct Use {
    std::size_t declaration;
    std::size_t at;
  };

  struct Left {
    int declarations = 0;
    /// Those that have their bodies too.
    int usable = 0;
    std::vector<Use> uses;
  };

  static bool gives_its_names(const Declaration& each) {
    return !each.is_addition && !each.is_special && !each.is_friend &&
           each.kind != Declaration::Kind::using_name;
  }

  /// Of a declaration in a namespace, and all its members, but for their own names.
  Names locals_of(std::size_t index) const {
    const Declaration& outer = (*all_)[index];
    Names locals = vocabulary_->locals_in(outer.begin, outer.end);
    for (const std::size_t name : outer.names) locals.erase((*tokens_)[name].text);
    return locals;
  }

  void scan(std::size_t index, const Names& locals) {
    const Tokens& tokens = *tokens_;
    const Declaration& each = (*all_)[index];
    std::size_t attribute_end = 0;
    std::vector<Use> found;
    for_each_own_token(tokens, each, [&](std::size_t at) {
      if (tokens[at].is({"__attribute__", "__declspec", "__location__"}))
        attribute_end = tokens[at + 1].last;
      if (tokens[at].text == "[" && tokens[at + 1].text == "[") attribute_end = tokens[at].last;
      if (at < attribute_end) return;
      const bool is_host_statement =
          each.is_for_host() && at >= each.body &&
          (tokens[at].is({"throw", "try", "typeid", "dynamic_cast"}) || tokens.starts_launch(at));
      if (is_host_statement || vocabulary_->is_unknown(at, locals)) {
        found.push_back({index, at});
      } else if (const auto name = left_.find(tokens[at].text);
                 name != left_.end() && vocabulary_->is_free(at, locals)) {
        name->second.uses.push_back({index, at});
      }
    });
    if (each.kind == Declaration::Kind::unknown) found = {{index, each.begin}};
    found_.insert(found_.end(), found.rbegin(), found.rend());
  }

  void note(std::size_t index, std::size_t at) {
    const Declaration& each = (*all_)[index];
    HostNeeds& needs = needs_[index];
    const bool is_in_body = each.kind == Declaration::Kind::function && at >= each.body;
    if (needs.head || (is_in_body && needs.body)) return;
    const bool was_usable = !needs.body || !each.is_for_host();
    (is_in_body ? needs.body : needs.head) = at;
    if (each.is_field()) {
      if (!is_pointer_field(*tokens_, each)) found_.push_back({*each.parent, at});
    } else if (gives_its_names(each) && (!is_in_body || each.is_for_host())) {
      for (const std::size_t name : each.names)
        take_away((*tokens_)[name].text, !is_in_body, was_usable);
    }
  }

  void take_away(std::string_view name, bool whole, bool was_usable) {
    const auto found = left_.find(name);
    if (found == left_.end() || vocabulary_->is_systems(name)) return;
    Left& left = found->second;
    if (whole) --left.declarations;
    if (was_usable) --left.usable;
    if (left.usable > 0) return;
    for (const Use& use : left.uses) {
      const Declaration& user = (*all_)[use.declaration];
      const bool runs =
          user.is_for_host() &&
          (user.kind == Declaration::Kind::variable ? !user.is_field() : use.at >= user.body);
      if (left.declarations == 0 || runs) found_.push_back(use);
    }
  }

  const Tokens* tokens_;
  const std::vector<Declaration>* all_;
  const Vocabulary* vocabulary_;
  std::vector<HostNeeds> needs_;
  std::unordered_map<std::string_view, Left> left_;
  std::vector<Use> found_;
};

}  // namespace

bool is_pointer_field(const Tokens& tokens, const Declaration& declaration) {
  return declaration.is_field() && !declaration.is_class && !declaration.names.empty() &&
         std::ranges::all_of(declaration.names, [&](std::size_t name) {
           return tokens[name - 1].text == "*" && tokens[name + 1].is({";", ",", "=", "{"});
         });
}

std::vector<HostNeeds> find_host_needs(const Tokens& tokens, const Declarations& declarations,
                                       const Vocabulary& vocabulary) {
  return NeedsFinder(tokens, declarations, vocabulary).find();
}

}  // namespace kjit::reading
