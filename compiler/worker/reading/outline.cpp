#include "compiler/worker/reading/outline.hpp"

#include <map>

#include "compiler/worker/reading/declarator.hpp"

namespace kjit::reading {
namespace {

std::string spelled(const Tokens& tokens, std::size_t begin, std::size_t end) {
  std::string text;
  for (std::size_t at = begin; at < end; ++at)
    text.append(at == begin ? "" : " ").append(tokens[at].text);
  return text;
}

std::string qualified_name(const Tokens& tokens, const Declaration& declaration, std::size_t name) {
  std::size_t first = name;
  while (tokens[first - 1].text == "::" && tokens[first - 2].is_name()) first -= 2;
  const bool has_arguments = tokens[name + 1].text == "<";
  const std::size_t last = has_arguments ? closing_angle(tokens, name + 1, declaration.end) : name;
  std::string text = declaration.scope + spelled(tokens, first, last + 1);
  if (!has_arguments) std::erase(text, ' ');
  return text;
}

/// `&k<float>` in a function, which is how sources for NVRTC ask for an instantiation.
void add_addresses(const Tokens& tokens, const Declaration& function, const Names& templates,
                   Outline& outline) {
  for (std::size_t at = function.body; at < function.end; ++at) {
    if (!takes_address_of(tokens, at, templates)) continue;
    const std::size_t close = closing_angle(tokens, at + 1, function.end);
    // Its arguments must mean the same outside the function.
    const auto is_local = [&](const Token& argument) {
      return argument.is_name() &&
             std::any_of(&tokens[function.begin], &tokens[at], [&](const Token& earlier) {
               return earlier.text == argument.text && (&earlier + 1)->is({"=", "{"});
             });
    };
    if (std::none_of(&tokens[at + 1], &tokens[close], is_local))
      outline.kernels.push_back(qualified_name(tokens, function, at));
  }
}

void add_kernels(const Tokens& tokens, const std::vector<Declaration>& declarations,
                 Outline& outline) {
  Names templates;
  std::map<std::string, int> definitions;
  for (const Declaration& each : declarations) {
    if (each.kind != Declaration::Kind::function || each.names.empty() || each.parent) continue;
    const Token& name = tokens[each.names[0]];
    if (each.is_kernel && each.is_template) templates.insert(name.text);
    if (each.scope.empty() && !each.is_template) add_addresses(tokens, each, templates, outline);
    // Inside a namespace, an instance's arguments may mean nothing outside it.
    const bool is_instance = each.is_instance && !each.is_extern && each.scope.empty() &&
                             templates.contains(name.text) &&
                             tokens[each.names[0] + 1].text == "<" &&
                             (each.has_body() || tokens[each.begin + 1].text != "<");
    if (!is_instance && (!each.has_body() || each.is_instance)) continue;
    const std::string full = qualified_name(tokens, each, each.names[0]);
    if (++definitions[full] == 1 && (is_instance || (each.is_kernel && !each.is_template)))
      outline.kernels.push_back(full);
  }
  std::erase_if(outline.kernels, [&](const std::string& name) { return definitions[name] > 1; });
}

void add_variable(std::string_view name, bool is_constant, Outline& outline) {
  outline.is_constant.try_emplace(std::string(name), true).first->second &= is_constant;
}

void add_static_locals(const Tokens& tokens, const Declaration& function, Outline& outline) {
  for (std::size_t at = function.body; at < function.end; ++at) {
    if (!tokens[at].is({"static", "__device__", "__constant__"})) continue;
    Declaration local{.begin = tokens[at - 1].is({"const", "constexpr"}) ? at - 1 : at};
    read_declaration(tokens, function.end, {}, local);
    for (const std::size_t name : local.names)
      add_variable(tokens[name].text, local.is_const, outline);
  }
}

/// The type, if the typedef at `name` is one like `typedef unsigned long a, b;`.
std::string built_in_type_of(const Tokens& tokens, const Declaration& typedef_line,
                             std::size_t name) {
  const std::size_t first =
      typedef_line.begin + (tokens[typedef_line.begin].text == "using" ? 3 : 1);
  std::size_t last = first;
  while (is_built_in_type(tokens[last])) ++last;
  const bool is_plain = first > name ? tokens[last].text == ";"
                                     : (last == name || tokens[name - 1].text == ",") &&
                                           tokens[name + 1].is({",", ";"});
  return is_plain ? spelled(tokens, first, last) : "";
}

}  // namespace

Outline outline_of(const Tokens& tokens, const std::vector<Declaration>& declarations) {
  Outline outline;
  add_kernels(tokens, declarations, outline);
  const bool has_mutable_member = std::ranges::any_of(declarations, [&](const Declaration& each) {
    return each.is_field() && std::any_of(&tokens[each.begin], &tokens[each.end - 1],
                                          [](const Token& word) { return word.text == "mutable"; });
  });
  for (const Declaration& each : declarations) {
    if (each.kind == Declaration::Kind::function) add_static_locals(tokens, each, outline);
    // `__device__ int n(zero);` looks like a function.
    if (each.kind == Declaration::Kind::function && each.is_marked && !each.has_body() &&
        !each.parent && !each.names.empty())
      add_variable(tokens[each.names[0]].text, false, outline);
    if (each.kind != Declaration::Kind::variable || each.is_field()) continue;
    const auto is_shared = [&](std::size_t name) {
      return std::any_of(&tokens[each.begin], &tokens[name],
                         [](const Token& word) { return word.text == "__shared__"; });
    };
    for (const std::size_t name : each.names) {
      const bool is_constant = each.is_const && (!has_mutable_member || each.is_constexpr ||
                                                 is_built_in_type(tokens[name - 1]));
      if (!is_shared(name)) add_variable(tokens[name].text, is_constant, outline);
      if (!each.parent && !each.is_template && !each.is_addition && !each.is_constexpr &&
          (each.is_marked || !each.is_const) && !is_shared(name))
        outline.variables.push_back(qualified_name(tokens, each, name));
    }
  }
  return outline;
}

OwnNames own_names_in(const Tokens& tokens, const std::vector<Declaration>& declarations) {
  OwnNames own;
  // No value of a macro of ours can be assigned to, so this declares it.
  for (std::size_t at = 0; at < tokens.source_end; ++at) {
    if (tokens[at].is_name() && tokens[at + 1].text == "=") own.declared.insert(tokens[at].text);
  }
  for (const Declaration& each : declarations) {
    if (each.is_addition || each.kind == Declaration::Kind::using_name) continue;
    for (const std::size_t name : each.names) {
      own.declared.insert(tokens[name].text);
      if (each.parent) continue;
      if (each.scope == "std::") own.in_std.insert(tokens[name].text);
      if (each.is_typedef && !each.is_template && (each.scope.empty() || each.scope == "std::")) {
        if (std::string type = built_in_type_of(tokens, each, name); !type.empty())
          own.typedefs[tokens[name].text] = std::move(type);
      }
      if (each.scope.empty() && (!each.is_typedef || each.is_class))
        own.global.insert(tokens[name].text);
    }
  }
  return own;
}

}  // namespace kjit::reading
