#include "compiler/worker/reading/fates.hpp"

#include "compiler/worker/reading/declarator.hpp"
#include "compiler/worker/reading/host_fields.hpp"

namespace kjit::reading {
namespace {

using Kind = Declaration::Kind;

/// With every header at hand, device code that has a bare unknown name has a mistake, for NVRTC to
/// report.
bool is_mistaken(const Tokens& tokens, const Declaration& each, std::size_t cause) {
  if (!tokens.missing_headers.empty() || (!each.is_marked && !each.is_kernel)) return false;
  const bool is_for_device_alone =
      std::none_of(&tokens[each.begin], &tokens[each.body - 1],
                   [](const Token& word) { return word.text == "__host__"; });
  return (is_for_device_alone && tokens[each.begin].file == 0) ||
         (tokens[cause - 1].text != "::" && !is_host_name(tokens[cause].text));
}

Fate fate_without_head(const Tokens& tokens, const Declaration& each, std::size_t cause) {
  // Its name stays taken, or code would find another in silence: a specialisation's template, say.
  if (each.is_class && !each.names.empty() && cause >= end_of_class_name(tokens, each) &&
      tokens[each.names[0] - 1].text != "::" && !each.is_typedef && each.names.size() == 1 &&
      tokens[each.body].last > each.names[0])
    return Fate::incomplete;
  // A virtual function, or a constructor, changes the layout of its class by being there.
  const bool is_constructor =
      each.is_special && !each.names.empty() && tokens[each.names[0] - 1].text != "~";
  return each.parent && (each.is_virtual || is_constructor) ? Fate::slot : Fate::left_out;
}

}  // namespace

Fate fate_of(const Tokens& tokens, const Wanted& wanted) {
  const Declaration& each = *wanted.declaration;
  const auto& [head, body] = wanted.needs;
  if (!head && !body) return Fate::kept;
  if (each.is_field())
    return is_pointer_field(tokens, each) || size_of_container_field(tokens, each) > 0 ? Fate::bytes
                                                                                       : Fate::kept;
  if (each.kind == Kind::unknown)
    return tokens.missing_headers.empty() ? Fate::kept : Fate::left_out;
  if (is_mistaken(tokens, each, head ? *head : *body)) return Fate::kept;
  if (head) return fate_without_head(tokens, each, *head);
  if (!each.is_for_host() &&
      (wanted.is_named || each.is_special || wanted.is_virtual || each.is_constexpr))
    return Fate::kept;
  if (each.is_addition) return Fate::left_out;
  return wanted.is_virtual ? Fate::trapping : Fate::declared;
}

}  // namespace kjit::reading
