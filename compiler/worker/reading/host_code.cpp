#include "compiler/worker/reading/host_code.hpp"

#include <unordered_map>
#include <utility>

#include "compiler/worker/reading/declarator.hpp"
#include "compiler/worker/reading/host_needs.hpp"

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
      if (const auto owner = owner_of(each)) outside_members_[*owner].push_back(i);
    }
  }

  Cut follow() {
    for (std::size_t at = tokens_->source_end; at < tokens_->all.size(); ++at) mention(at);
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
    return std::move(cut_);
  }

 private:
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
    if (each.is_instance) return kernels_.contains(name_of(each));
    if (each.is_kernel && !each.is_template) return each.has_body() || each.kind != Kind::function;
    return false;
  }

  /// It stays if it can, for the host to use, or so that its mistakes are reported.
  bool is_offered(const Declaration& each) const {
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
    if (const auto owner = owner_of(each); owner && !is_kept(*owner)) return false;
    return is_named_[index] || instantiates(index) || each.is_field() || is_root(each) ||
           is_offered(each) || is_implied(each);
  }

  Fate fate_of(std::size_t index) const {
    const Declaration& each = (*all_)[index];
    const HostNeeds& needs = needs_[index];
    if (is_root(each) || (!needs.head && !needs.body)) return Fate::kept;
    if (each.is_field()) return is_pointer_field(*tokens_, each) ? Fate::pointer : Fate::kept;
    // With all headers at hand, an unknown name in device code is a mistake, for NVRTC to report.
    const bool is_device_code = each.is_marked || each.is_kernel;
    if (is_device_code && tokens_->missing_headers.empty() && (*tokens_)[each.begin].file == 0 &&
        !is_for_both(each))
      return Fate::kept;
    if (needs.head) return each.parent && each.is_virtual ? Fate::slot : Fate::left_out;
    if (!each.is_for_host() && (is_named_[index] || !is_offered(each) || each.parent))
      return Fate::kept;
    if (is_virtual(each)) return Fate::trapping;
    return each.is_addition ? Fate::left_out : Fate::declared;
  }

  bool is_for_both(const Declaration& each) const {
    return std::any_of(&(*tokens_)[each.begin], &(*tokens_)[each.body - 1],
                       [](const Token& word) { return word.text == "__host__"; });
  }

  void decide(std::size_t index) {
    const Declaration& each = (*all_)[index];
    const Fate fate = fate_of(index);
    const bool is_new = std::exchange(cut_.fates[index], fate) != fate;
    // One that was only offered is looked at again when it is named.
    is_decided_[index] = fate == Fate::kept || is_named_[index] || !is_offered(each);
    if (fate != Fate::kept && !each.names.empty() && is_named_[index])
      cut_.losses.push_back(
          {each.names[0], needs_[index].head.value_or(needs_[index].body.value_or(each.begin))});
    if (!is_new || fate == Fate::left_out || fate == Fate::slot || fate == Fate::pointer) return;

    const bool only_befriends = each.is_friend && each.end - each.begin == 4;  // friend class X;
    for_each_own_token(*tokens_, each, [&](std::size_t at) {
      if ((fate == Fate::kept || at < each.body) && !only_befriends) mention(at);
    });
    waiting_.insert(waiting_.end(), members_[index].begin(), members_[index].end());
    for (const std::size_t name : each.names) {
      const auto outside = outside_members_.find((*tokens_)[name].text);
      if (outside != outside_members_.end())
        waiting_.insert(waiting_.end(), outside->second.begin(), outside->second.end());
    }
  }

  void mention(std::size_t at) {
    const Tokens& tokens = *tokens_;
    if (!tokens[at].is_name() ||
        (tokens.is_in("std", at) && !vocabulary_->is_users(tokens[at].text)))
      return;
    // After `->` may also come a return type.
    const bool is_member =
        tokens[at + 1].text != "::" &&
        (tokens[at - 1].text == "." || (tokens[at - 1].text == "->" && tokens[at - 2].is_name()));
    if (!(is_member ? mentioned_members_ : mentioned_).insert(tokens[at].text).second) return;
    const auto found = by_name_.find(tokens[at].text);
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

  Names mentioned_;
  Names mentioned_members_;
  std::vector<bool> is_named_;
  std::vector<bool> is_decided_;
  std::vector<std::size_t> waiting_;
  Cut cut_;
};

/// Whether a function for the host launches a kernel, or is reached by no device code.
bool has_host_function(const Tokens& tokens, const Declarations& declarations, const Cut& reached) {
  for (std::size_t i = 0; i < declarations.all.size(); ++i) {
    const Declaration& each = declarations.all[i];
    if (each.kind != Declaration::Kind::function || !each.is_for_host()) continue;
    if (reached.fates[i] == Fate::left_out) return true;
    for (std::size_t at = each.body; at < each.end; ++at) {
      if (tokens.starts_launch(at)) return true;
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
