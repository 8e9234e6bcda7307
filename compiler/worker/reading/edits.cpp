#include "compiler/worker/reading/edits.hpp"

#include <fmt/core.h>

#include "compiler/worker/reading/declarator.hpp"
#include "compiler/worker/reading/host_fields.hpp"

namespace kjit::reading {
namespace {

constexpr const char* trapping_body = "{ for (;;) __trap(); }";

/// A function that only this file could define must have a body, even where nothing runs it.
void remove_body(const Tokens& tokens, const Declaration& function, std::vector<Edit>& edits) {
  for (std::size_t at = function.begin; at < function.body; ++at) {
    if (tokens[at].is({"inline", "__inline", "__inline__", "__forceinline__"}) ||
        (tokens[at].text == "static" && !function.parent))
      edits.push_back({at, at + 1});
  }
  edits.push_back({function.body, function.end, ";"});
}

/// The alignment and the initialisers stay.
void replace_pointee(const Tokens& tokens, const Declaration& field, std::vector<Edit>& edits) {
  std::size_t begin = field.begin;
  while (tokens[begin].is({"alignas", "__align__", "__attribute__", "(", "[", "mutable"}))
    begin = tokens[begin].last + 1;
  std::size_t end = field.names[0];
  while (tokens[end - 1].is({"*", "&", "const", "volatile", "__restrict__", "__restrict"})) --end;
  const bool is_to_function = tokens[end - 1].text == "(";
  edits.push_back({begin, is_to_function ? end - 1 : end, "char"});
  const std::size_t parameters = tokens[end - 1].last + 1;
  if (is_to_function) edits.push_back({parameters, tokens[parameters].last + 1, "()"});
}

void replace_container(const Tokens& tokens, const Declaration& field, std::vector<Edit>& edits) {
  std::string text;
  for (const std::size_t name : field.names)
    text += fmt::format("__kjit_bytes<{}> {};", size_of_container_field(tokens, field),
                        tokens[name].text);
  edits.push_back({field.begin, field.end, std::move(text)});
}

/// nvcc works out `const float b = -a;` while it compiles, and NVRTC only if both are `constexpr`.
void make_constexpr(const Tokens& tokens, const Declaration& each, std::vector<Edit>& edits) {
  if (each.kind != Declaration::Kind::variable || each.parent || !each.is_const ||
      !each.is_for_host() || each.is_extern || each.is_addition || each.names.empty())
    return;
  const Token* first = &tokens[each.begin];
  const Token* name = &tokens[each.names[0]];
  const bool is_real =
      std::any_of(first, name, [](const Token& word) { return word.is({"float", "double"}); }) &&
      std::all_of(first, name, [](const Token& word) { return word.kind == Token::Kind::keyword; });
  // `1.0 / 0.0` is no constant expression.
  const bool divides_by_zero = std::any_of(name, &tokens[each.end - 1], [](const Token& word) {
    return word.text == "/" &&
           (&word + 1)->text.find_first_not_of("0.fF") == std::string_view::npos;
  });
  if (is_real && !divides_by_zero)
    edits.push_back({each.begin, each.begin + 1, fmt::format("constexpr {}", first->text)});
}

void add_edits(const Tokens& tokens, const Declaration& each, Fate fate, std::vector<Edit>& edits) {
  switch (fate) {
    case Fate::kept:
      return make_constexpr(tokens, each, edits);
    case Fate::left_out:
      return edits.push_back({each.begin, each.end});
    case Fate::declared:
      return remove_body(tokens, each, edits);
    case Fate::trapping:
      return edits.push_back({each.has_body() ? each.body : each.end - 1, each.end, trapping_body});
    case Fate::slot:
      return edits.push_back(
          {each.begin, each.end,
           each.is_virtual
               ? fmt::format("virtual void __kjit_slot_{}() {}", each.begin, trapping_body)
               : fmt::format("{}(__kjit_slot<{}>);", tokens[each.names[0]].text, each.begin)});
    case Fate::bytes:
      return is_pointer_field(tokens, each) ? replace_pointee(tokens, each, edits)
                                            : replace_container(tokens, each, edits);
    case Fate::incomplete:
      return edits.push_back({end_of_class_name(tokens, each), each.end, ";"});
  }
}

}  // namespace

std::vector<Edit> edits_for(const Tokens& tokens, const Declarations& declarations,
                            const Cut& cut) {
  std::vector<Edit> edits;
  for (std::size_t i = 0; i < declarations.all.size(); ++i) {
    const Declaration& each = declarations.all[i];
    if (!each.parent || cut.fates[*each.parent] == Fate::kept)
      add_edits(tokens, each, cut.fates[i], edits);
  }
  for (const std::size_t index : cut.without_objects) {
    const Declaration& each = declarations.all[index];
    edits.push_back({tokens[each.body].last + 1, each.end - 1});
  }
  std::ranges::sort(edits, {}, &Edit::begin);
  return edits;
}

std::vector<std::size_t> tokens_left(const Tokens& tokens, const std::vector<Edit>& edits) {
  std::vector<std::size_t> left;
  std::size_t at = 0;
  for (const Edit& edit : edits) {
    for (; at < edit.begin; ++at) left.push_back(at);
    at = edit.end;
  }
  for (; at < tokens.all.size(); ++at) left.push_back(at);
  return left;
}

}  // namespace kjit::reading
