#include "compiler/artifact/artifact.hpp"

#include <algorithm>
#include <array>

namespace kjit {

const char* name_of(Variant variant) {
  return std::array{"general", "contiguous", "large", "reducing"}.at(
      static_cast<std::size_t>(variant));
}

bool has_narrow_views(const Signature& signature) {
  return std::ranges::any_of(leaves_of(signature.parameters),
                             [](const Parameter& leaf) { return leaf.rank > 1; });
}

std::vector<Parameter> leaves_of(const std::vector<Parameter>& parameters) {
  std::vector<Parameter> leaves;
  for (const Parameter& parameter : parameters) {
    if (parameter.kind != Parameter::Kind::pack) leaves.push_back(parameter);
    for (Parameter& leaf : leaves_of(parameter.fields)) {
      leaf.name.insert(0, leaf.name.starts_with('[') ? parameter.name : parameter.name + '.');
      leaves.push_back(std::move(leaf));
    }
  }
  return leaves;
}

}  // namespace kjit
