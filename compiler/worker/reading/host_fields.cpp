#include "compiler/worker/reading/host_fields.hpp"

#include <array>

#include "compiler/worker/reading/declarator.hpp"

namespace kjit::reading {
namespace {

struct Container {
  std::string_view name;
  int size;
  /// More would be a comparison or an allocator, which may take room.
  int arguments;
};

constexpr std::array<Container, 8> containers = {{{"string", 32, 0},
                                                  {"vector", 24, 1},
                                                  {"list", 24, 1},
                                                  {"set", 48, 1},
                                                  {"map", 48, 2},
                                                  {"unordered_map", 56, 2},
                                                  {"shared_ptr", 16, 1},
                                                  {"function", 32, 1}}};

}  // namespace

bool is_pointer_field(const Tokens& tokens, const Declaration& declaration) {
  if (!declaration.is_field() || declaration.is_class || declaration.names.empty()) return false;
  for (const std::size_t name : declaration.names) {
    std::size_t before = name - 1;
    while (tokens[before].is({"const", "__restrict__", "__restrict"})) --before;
    const bool is_to_function = declaration.names.size() == 1 && tokens[name + 1].text == ")" &&
                                tokens[name + 2].text == "(";
    if (!tokens[before].is({"*", "&"}) ||
        (!tokens[name + 1].is({";", ",", "=", "{", "["}) && !is_to_function))
      return false;
  }
  return true;
}

int size_of_container_field(const Tokens& tokens, const Declaration& declaration) {
  if (!declaration.is_field() || declaration.is_class || declaration.names.empty()) return 0;
  std::size_t at = declaration.begin;
  while (tokens[at].is({"const", "mutable", "std", "::"})) ++at;
  const auto* container = std::ranges::find(containers, tokens[at].text, &Container::name);
  if (container == containers.end() || tokens[at + 2].text == "bool") return 0;
  const std::size_t last =
      tokens[at + 1].text == "<" ? closing_angle(tokens, at + 1, declaration.end) : at;
  int arguments = last > at ? 1 : 0;
  for (std::size_t i = at + 2; i < last;
       i = (tokens[i].text == "<" ? closing_angle(tokens, i, last + 1) : tokens[i].last) + 1)
    arguments += tokens[i].text == "," ? 1 : 0;
  const bool is_plain = std::ranges::all_of(declaration.names, [&](std::size_t name) {
    return (name == last + 1 || tokens[name - 1].text == ",") &&
           tokens[name + 1].is({";", ",", "=", "{"});
  });
  return is_plain && arguments == container->arguments ? container->size : 0;
}

}  // namespace kjit::reading
