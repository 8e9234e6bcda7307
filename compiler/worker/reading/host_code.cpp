#include "compiler/worker/reading/host_code.hpp"

#include <set>
#include <unordered_map>
#include <utility>

#include "compiler/worker/reading/declarator.hpp"
#include "compiler/worker/reading/fates.hpp"
#include "compiler/worker/reading/hiding.hpp"
#include "compiler/worker/reading/host_needs.hpp"
#include "support/text.hpp"

namespace kjit::reading {
namespace {

/// Follows names from the kernels.
class Reach {
 public:
  using Kind = Declaration::Kind;

  Reach(const Tokens& tokens, const Declarations& declarations, const Vocabulary& vocabulary,
        std::vector<HostNeeds> needs, bool exports)
      : tokens_(&tokens),
        all_(&declarations.all),
        vocabulary_(&vocabulary),
        needs_(std::move(needs)),
        exports_(exports),
        members_(all_->size()),
        is_hidden_(find_hidden_names(tokens, declarations)),
        is_named_(all_->size()),
        is_decided_(all_->size()) {
    cut_.fates.assign(all_->size(), Fate::left_out);
    for (std::size_t i = 0; i < all_->size(); ++i) {
      const Declaration& each = (*all_)[i];
      if (each.parent) members_[*each.parent].push_back(i);
      for (const std::size_t name : each.names) {
        by_name_[tokens[name].text].push_back(i);
        if (each.is_virtual) virtuals_.insert(tokens[name].text);
        if (each.is_kernel) kernels_.insert(tokens[name].text);
      }
      if (each.kind == Kind::function && each.is_template && !each.is_kernel && !each.names.empty())
        other_templates_.insert(name_of(each));
      if (const auto owner = owner_of(each)) outside_members_[*owner].push_back(i);
    }
  }

  Cut follow() {
    for (std::size_t at = tokens_->source_end; at < tokens_->all.size(); ++at) mention(at);
    for (const Directive& directive : tokens_->directives) {
      if (directive.kind != Directive::Kind::pragma) continue;
      for (const std::string_view word : split(directive.text, ' ')) mention(word, false);
    }
    for (std::size_t i = 0; i < all_->size(); ++i) waiting_.push_back(i);
    while (!waiting_.empty()) {
      const std::size_t index = waiting_.back();
      waiting_.pop_back();
      if (!is_decided_[index] && is_wanted(index)) decide(index);
    }
    for (std::size_t i = 0; i < all_->size(); ++i) {
      if (!is_decided_[i] && (*all_)[i].kind == Kind::assertion && !needs_[i].head &&
          has_all_it_names(i))
        cut_.fates[i] = Fate::kept;
    }
    for (std::size_t i = 0; i < all_->size(); ++i) {
      if (cut_.fates[i] == Fate::kept && has_idle_objects((*all_)[i]))
        cut_.without_objects.push_back(i);
    }
    for (const std::size_t index : lost_) add_loss(index);
    return std::move(cut_);
  }

 private:
  bool has_idle_objects(const Declaration& each) const {
    const auto is_object = [&](std::size_t name) { return is_object_of(each, name); };
    return std::ranges::any_of(each.names, is_object) &&
           (*tokens_)[each.begin].is({"struct", "class", "union"}) && !is_object(each.names[0]) &&
           std::ranges::none_of(each.names, [&](std::size_t name) {
             return is_object(name) && mentioned_.contains((*tokens_)[name].text);
           });
  }

  void add_loss(std::size_t index) {
    const Declaration& each = (*all_)[index];
    if (cut_.fates[index] == Fate::kept) return;
    const std::size_t cause = needs_[index].head.value_or(needs_[index].body.value_or(each.begin));
    const std::size_t name = each.names.empty() ? each.begin : each.names[0];
    // A type of a host library is no match for device code's arguments, but a bare name may be
    // anything.
    const bool may_be_anything = cause != name && (*tokens_)[cause - 1].text != "::" &&
                                 (*tokens_)[cause + 1].text != "::" &&
                                 !is_host_name((*tokens_)[cause].text);
    const bool is_usable = each.kind == Kind::function
                               ? !each.is_for_host()
                               : each.kind != Kind::variable || each.is_const || each.is_marked;
    const bool has_namesake = cut_.fates[index] == Fate::left_out && is_usable && may_be_anything &&
                              is_kept(name_of(each));
    const bool is_silent =
        !tokens_->missing_headers.empty() && (has_namesake || each.kind == Kind::unknown);
    if (!each.names.empty() || is_silent) cut_.losses.push_back({name, cause, is_silent});
  }

  std::string_view name_of(const Declaration& each) const {
    return each.names.empty() ? std::string_view() : (*tokens_)[each.names[0]].text;
  }

  /// For `void A<T>::f() {}`, `A`; nothing for a member of a namespace.
  std::optional<std::string_view> owner_of(const Declaration& each) const {
    if (!each.is_addition || each.parent) return std::nullopt;
    const Tokens& tokens = *tokens_;
    std::size_t at = each.begin;
    if (!each.names.empty()) {
      at = each.names[0] - (tokens[each.names[0] - 1].text == "~" ? 1 : 0);
    } else {
      while (at < each.end && tokens[at].text != "operator") ++at;
    }
    if (tokens[at - 1].text != "::") return std::nullopt;
    at -= 2;
    for (int depth = 0; at > each.begin && (depth > 0 || tokens[at].is({">", ">>"})); --at) {
      if (tokens[at].is({">", ">>"})) depth += static_cast<int>(tokens[at].text.size());
      if (tokens[at].text == "<") --depth;
    }
    const auto found = by_name_.find(tokens[at].text);
    const bool is_class =
        found != by_name_.end() && std::ranges::any_of(found->second, [&](std::size_t i) {
          return (*all_)[i].kind == Kind::type;
        });
    return is_class ? std::optional(tokens[at].text) : std::nullopt;
  }

  bool is_kept(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found != by_name_.end() && std::ranges::any_of(found->second, [&](std::size_t i) {
             return cut_.fates[i] != Fate::left_out;
           });
  }

  bool has_all_it_names(std::size_t index) const {
    const Tokens& tokens = *tokens_;
    return std::all_of(
        &tokens[(*all_)[index].begin], &tokens[(*all_)[index].end - 1],
        [&](const Token& token) { return !by_name_.contains(token.text) || is_kept(token.text); });
  }

  bool is_virtual(const Declaration& each) const {
    return each.kind == Kind::function && (each.is_virtual || ((each.parent || each.is_addition) &&
                                                               virtuals_.contains(name_of(each))));
  }

  /// What nvcc would compile for a device whether or not anything uses it.
  bool is_root(const Declaration& each) const {
    if (each.is_instance)
      return each.is_kernel ||
             (kernels_.contains(name_of(each)) && !other_templates_.contains(name_of(each)));
    if (each.is_kernel && !each.is_template) return each.has_body() || each.kind != Kind::function;
    return false;
  }

  /// It stays if it can, for the host to use, or so that its mistakes are reported.
  bool is_offered(const Declaration& each) const {
    if (each.kind == Kind::unknown || (each.kind == Kind::assertion && !each.parent))
      return each.kind == Kind::unknown || (*tokens_)[each.begin].file == 0;
    if (!each.is_marked && !each.is_kernel) return false;
    return each.kind != Kind::function || (*tokens_)[each.begin].file == 0 ||
           (exports_ && !each.is_template && !each.is_inline && !each.is_static);
  }

  /// Device code may use it without naming it.
  bool is_implied(const Declaration& each) const {
    const std::string_view name = name_of(each);
    if (each.kind == Kind::using_namespace || each.is_special || is_virtual(each)) return true;
    if (each.kind == Kind::using_name) return each.parent || each.names.empty();
    if (each.parent && (each.kind == Kind::assertion || each.is_friend)) return true;
    if (each.is_addition && !vocabulary_->is_users(name))
      return true;  // It specialises a system's template.
    if (each.kind == Kind::function && each.is_for_host())
      return each.parent && (name == "begin" || name == "end" || name == "get");
    // A system's template may use it.
    return (each.parent || each.kind == Kind::function) &&
           (tokens_->system_names.contains(name) || name == "begin" || name == "end" ||
            name == "get" || name == "type" || name == "value");
  }

  /// Whether it is a function that takes a kernel's address, and holds no other host code.
  bool instantiates(std::size_t index) const {
    const Declaration& each = (*all_)[index];
    if (each.kind != Kind::function || each.is_template || each.parent || needs_[index].head ||
        needs_[index].body)
      return false;
    for (std::size_t at = each.body; at < each.end; ++at) {
      if (takes_address_of(*tokens_, at, kernels_)) return true;
    }
    return false;
  }

  bool is_wanted(std::size_t index) const {
    const Declaration& each = (*all_)[index];
    if (each.parent && cut_.fates[*each.parent] != Fate::kept) return false;
    if (const auto owner = owner_of(each);
        owner && !is_kept(*owner) && !(exports_ && is_offered(each)))
      return false;
    // An explicit instantiation of the host's would need the body of its template.
    if (each.is_instance && (*tokens_)[each.begin + 1].text != "<" && each.is_for_host() &&
        !is_root(each))
      return false;
    return is_named_[index] || instantiates(index) || each.is_field() || is_root(each) ||
           is_offered(each) || is_implied(each);
  }

  void decide(std::size_t index) {
    const Declaration& each = (*all_)[index];
    const Fate fate =
        is_root(each)
            ? Fate::kept
            : fate_of(*tokens_, {&each, needs_[index], is_named_[index], is_virtual(each)});
    const bool is_new = std::exchange(cut_.fates[index], fate) != fate;
    // One that was only offered is looked at again when it is named.
    is_decided_[index] = fate == Fate::kept || is_named_[index] || !is_offered(each);
    if (fate != Fate::kept && (is_named_[index] || (each.kind == Kind::unknown && each.parent &&
                                                    (*tokens_)[each.begin + 1].text == "(")))
      lost_.insert(index);
    if (!is_new || fate == Fate::left_out || fate == Fate::slot || fate == Fate::bytes) return;

    const bool only_befriends = each.is_friend && each.end - each.begin == 4;  // friend class X;
    std::size_t end = only_befriends ? each.begin : each.end;
    if (fate != Fate::kept)
      end = fate == Fate::incomplete ? end_of_class_name(*tokens_, each) : each.body;
    for_each_own_token(*tokens_, each, [&](std::size_t at) {
      if (at < end && (!is_object_of(each, at) || std::ranges::count(each.names, at) == 0))
        mention(at);
    });
    waiting_.insert(waiting_.end(), members_[index].begin(), members_[index].end());
    for (const std::size_t name : each.names) {
      const auto outside = outside_members_.find((*tokens_)[name].text);
      if (outside != outside_members_.end())
        waiting_.insert(waiting_.end(), outside->second.begin(), outside->second.end());
    }
  }

  /// Whether the token is among the declarators of a host variable, in `struct S {} object;`.
  bool is_object_of(const Declaration& each, std::size_t at) const {
    return each.is_class && each.is_for_host() && !each.is_typedef && !each.parent &&
           at > (*tokens_)[each.body].last;
  }

  void mention(std::size_t at) {
    const Tokens& tokens = *tokens_;
    if (!tokens[at].is_name() ||
        (tokens.is_in("std", at) && !vocabulary_->is_users(tokens[at].text)))
      return;
    // After `->` may also come a return type.
    const bool follows_object = tokens[at - 1].text == "." ||
                                (tokens[at - 1].text == "->" &&
                                 (tokens[at - 2].is_name() || tokens[at - 2].is({"]", "this"}) ||
                                  tokens[at + 1].text == "("));
    mention(tokens[at].text, is_hidden_[at] ||
                                 (tokens[at - 1].text == "::" && tokens[at - 2].is({">", ">>"})) ||
                                 (follows_object && tokens[at + 1].text != "::"));
  }

  void mention(std::string_view name, bool is_member) {
    if (!(is_member ? mentioned_members_ : mentioned_).insert(name).second) return;
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return;
    for (const std::size_t index : found->second) {
      const Declaration& each = (*all_)[index];
      if (is_member && !each.parent && !each.is_addition) continue;
      is_named_[index] = true;
      waiting_.push_back(index);
    }
  }

  const Tokens* tokens_;
  const std::vector<Declaration>* all_;
  const Vocabulary* vocabulary_;
  std::vector<HostNeeds> needs_;
  bool exports_;

  std::unordered_map<std::string_view, std::vector<std::size_t>> by_name_;
  std::vector<std::vector<std::size_t>> members_;
  /// Members that are defined outside their class, by its name.
  std::unordered_map<std::string_view, std::vector<std::size_t>> outside_members_;
  Names virtuals_;
  Names kernels_;
  Names other_templates_;
  std::vector<bool> is_hidden_;

  Names mentioned_;
  Names mentioned_members_;
  std::vector<bool> is_named_;
  std::vector<bool> is_decided_;
  std::vector<std::size_t> waiting_;
  std::set<std::size_t> lost_;
  Cut cut_;
};

/// Whether a function for the host launches a kernel, calls the CUDA runtime, or is reached by no
/// device code.
bool has_host_function(const Tokens& tokens, const Declarations& declarations, const Cut& reached) {
  for (std::size_t i = 0; i < declarations.all.size(); ++i) {
    const Declaration& each = declarations.all[i];
    if (each.kind != Declaration::Kind::function || !each.is_for_host()) continue;
    if (reached.fates[i] == Fate::left_out ||
        (!each.names.empty() && tokens[each.names[0]].text == "main"))
      return true;
    for (std::size_t at = each.body; at < each.end; ++at) {
      if (tokens.starts_launch(at) || calls_runtime(tokens, at)) return true;
    }
  }
  return false;
}

}  // namespace

Cut cut_host_code(const Tokens& tokens, const Declarations& declarations, bool exports) {
  const Vocabulary vocabulary(tokens, declarations);
  const auto follow = [&](std::vector<HostNeeds> needs) {
    return Reach(tokens, declarations, vocabulary, std::move(needs), exports).follow();
  };
  const std::size_t count = declarations.all.size();
  if (!tokens.has_host_header && tokens.missing_headers.empty() &&
      !has_host_function(tokens, declarations, follow(std::vector<HostNeeds>(count))))
    return {.fates = std::vector(count, Fate::kept)};
  Cut cut = follow(find_host_needs(tokens, declarations, vocabulary));
  cut.has_host_code = true;
  return cut;
}

}  // namespace kjit::reading
