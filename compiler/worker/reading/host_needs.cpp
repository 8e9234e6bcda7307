#include "compiler/worker/reading/host_needs.hpp"

#include <map>
#include <unordered_map>

#include "compiler/worker/reading/declarator.hpp"
#include "compiler/worker/reading/host_fields.hpp"
#include "compiler/worker/reading/stand_ins.hpp"

namespace kjit::reading {
namespace {

/// Whether an `asm` statement starts here, and has an operand for a register that no GPU has.
bool starts_host_assembly(const Tokens& tokens, std::size_t at) {
  if (!tokens[at].is({"asm", "__asm", "__asm__"})) return false;
  const std::size_t open = tokens[at + 1].text == "(" ? at + 1 : at + 2;
  for (std::size_t i = open + 1; i < tokens[open].last; i = tokens[i].last + 1) {
    const bool is_constraint = tokens[i].kind == Token::Kind::literal && tokens[i + 1].text == "(";
    if (is_constraint &&
        tokens[i].text.find_first_not_of("\"=+&hrlqfdnC0123456789") != std::string_view::npos)
      return true;
  }
  return false;
}

class NeedsFinder {
 public:
  NeedsFinder(const Tokens& tokens, const Declarations& declarations, const Vocabulary& vocabulary)
      : tokens_(&tokens), all_(&declarations.all), vocabulary_(&vocabulary), needs_(all_->size()) {
    for (const Declaration& each : *all_) {
      for (const std::size_t name : each.names) {
        if (!gives_its_names(each)) continue;
        ++left_[tokens[name].text].declarations;
        ++left_[tokens[name].text].usable;
        if (each.kind == Declaration::Kind::type && !each.parent && !each.scope.empty())
          ++types_[{each.scope, tokens[name].text}].declarations;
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
    if (std::ranges::any_of(needs_, [](const HostNeeds& each) { return each.head || each.body; }))
      note_what_nvcc_leaves();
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

  /// Of a declaration in a namespace, and all its members, but for its own name and those of its
  /// types.
  Names locals_of(std::size_t index) const {
    const Declaration& outer = (*all_)[index];
    Names locals = vocabulary_->locals_in(outer.begin, outer.end);
    for (std::size_t i = index; i < all_->size() && (*all_)[i].begin < outer.end; ++i) {
      const Declaration& each = (*all_)[i];
      if (i != index && each.kind != Declaration::Kind::type) continue;
      for (const std::size_t name : each.names) locals.erase((*tokens_)[name].text);
    }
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
          (tokens[at].is({"throw", "try", "typeid", "dynamic_cast"}) || tokens.starts_launch(at) ||
           starts_host_assembly(tokens, at) || calls_runtime(tokens, at));
      if (is_host_statement || vocabulary_->is_unknown(at, locals)) {
        found.push_back({index, at});
      } else if (const auto name = left_.find(tokens[at].text);
                 name != left_.end() && vocabulary_->is_free(at, locals)) {
        // A type of the same namespace hides all others of its name.
        const auto type =
            tokens[at - 1].text == "::" ? types_.end() : types_.find({each.scope, tokens[at].text});
        (type != types_.end() ? type->second : name->second).uses.push_back({index, at});
      }
    });
    const bool adds_to_std = each.is_addition && each.scope == "std::" && !each.names.empty() &&
                             !vocabulary_->is_in_own_std(tokens[each.names[0]].text);
    if (adds_to_std && (supplier_of(tokens[each.names[0]].text).empty() ||
                        each.kind == Declaration::Kind::function))
      found = {{index, each.names[0]}};
    if (each.has_body() && !each.names.empty() && tokens[each.names[0]].text == "main" &&
        each.is_for_host() && !each.parent)
      found = {{index, each.body}};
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
      if (is_pointer_field(*tokens_, each) || size_of_container_field(*tokens_, each) > 0) {
        note_users_of_field(each);
      } else {
        found_.push_back({*each.parent, at});
      }
    } else if (gives_its_names(each) && (!is_in_body || each.is_for_host())) {
      for (const std::size_t name : each.names) {
        take_away((*tokens_)[name].text, !is_in_body, was_usable);
        const auto type = each.kind == Declaration::Kind::type && !each.parent
                              ? types_.find({each.scope, (*tokens_)[name].text})
                              : types_.end();
        if (type != types_.end() && --type->second.declarations == 0)
          found_.insert(found_.end(), type->second.uses.begin(), type->second.uses.end());
      }
    }
  }

  /// A source with such needs was written for nvcc, whose rules then leave out more than names
  /// could.
  void note_what_nvcc_leaves() {
    const Tokens& tokens = *tokens_;
    Names marked;
    Names constructed;
    Names mixed_classes;
    Names host_virtuals;
    for (const Declaration& each : *all_) {
      if (each.kind != Declaration::Kind::function) continue;
      if (each.is_marked && each.parent) mixed_classes.insert(name_of((*all_)[*each.parent]));
      if (each.is_marked) marked.insert(name_of(each));
      if (each.is_virtual && each.is_for_host()) host_virtuals.insert(name_of(each));
      if (each.is_special && !each.is_constexpr && !each.is_defaulted)
        constructed.insert(name_of(each));
    }
    for (std::size_t i = 0; i < all_->size(); ++i) {
      const Declaration& each = (*all_)[i];
      if (!each.is_for_host() || each.names.empty() || needs_[i].head || needs_[i].body) continue;
      // The macro before it may be its mark.
      if (i > 0 && (*all_)[i - 1].kind == Declaration::Kind::unknown &&
          (*all_)[i - 1].end == (*all_)[i - 1].begin + 1)
        continue;
      const std::size_t name = each.names[0];
      if (each.kind == Declaration::Kind::variable && !each.parent) {
        const bool is_made =
            tokens[name - 1].text != "*" &&
            std::any_of(&tokens[each.begin], &tokens[name],
                        [&](const Token& word) { return constructed.contains(word.text); });
        if (each.is_addition ? is_made || !each.is_const : is_made && !each.is_const)
          needs_[i].head = name;
      } else if (each.kind == Declaration::Kind::function) {
        // A class that marks some of its functions means the others for the host.
        const std::string_view owner =
            each.parent ? name_of((*all_)[*each.parent])
                        : tokens[name - (tokens[name - 1].text == "~" ? 3 : 2)].text;
        const bool is_unnamed =
            (each.is_special && each.has_body()) || host_virtuals.contains(name_of(each));
        if ((is_unnamed && mixed_classes.contains(owner)) ||
            (each.has_body() && !each.is_addition && marked.contains(name_of(each))))
          needs_[i].body = name;
        for (std::size_t at = each.body; at < each.end; ++at) {
          if (tokens[at].text == "static" && constructed.contains(tokens[at + 1].text))
            needs_[i].body = at;
        }
      }
    }
  }

  std::string_view name_of(const Declaration& each) const {
    return each.names.empty() ? "?" : (*tokens_)[each.names[0]].text;
  }

  /// It stays only as so many bytes, which the host's methods of its class cannot use.
  void note_users_of_field(const Declaration& field) {
    const Tokens& tokens = *tokens_;
    const std::string_view owner = name_of((*all_)[*field.parent]);
    const auto is_field = [&](const Token& word) {
      return std::ranges::any_of(field.names,
                                 [&](std::size_t name) { return tokens[name].text == word.text; });
    };
    for (std::size_t i = 0; i < all_->size(); ++i) {
      const Declaration& each = (*all_)[i];
      if (each.kind != Declaration::Kind::function || !each.is_for_host() || !each.has_body())
        continue;
      const bool is_method =
          each.parent == field.parent ||
          (each.is_addition && std::any_of(&tokens[each.begin], &tokens[each.body],
                                           [&](const Token& word) { return word.text == owner; }));
      const Token* last = &tokens[each.end - 1];
      if (const Token* use = is_method ? std::find_if(&tokens[each.body], last, is_field) : last;
          use != last)
        found_.push_back({i, static_cast<std::size_t>(use - tokens.all.data())});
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
  /// By namespace and name.
  std::map<std::pair<std::string_view, std::string_view>, Left> types_;
  std::vector<Use> found_;
};

}  // namespace

bool calls_runtime(const Tokens& tokens, std::size_t at) {
  const std::string_view name = tokens[at].text;
  return name.size() > 4 && name.starts_with("cuda") && name[4] >= 'A' && name[4] <= 'Z' &&
         tokens[at + 1].text == "(" && !tokens[at - 1].is_name() &&
         !tokens[at].is(
             {"cudaGridDependencySynchronize", "cudaTriggerProgrammaticLaunchCompletion"});
}

std::vector<HostNeeds> find_host_needs(const Tokens& tokens, const Declarations& declarations,
                                       const Vocabulary& vocabulary) {
  return NeedsFinder(tokens, declarations, vocabulary).find();
}

}  // namespace kjit::reading
