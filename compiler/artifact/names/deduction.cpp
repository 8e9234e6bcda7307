#include "compiler/artifact/names/deduction.hpp"

#include <algorithm>
#include <map>

#include "compiler/artifact/names/demangle.hpp"
#include "compiler/artifact/names/name_expression.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {
namespace {

std::vector<std::string> given_in(const std::string& expression) {
  if (!expression.ends_with('>') || expression.ends_with("<>")) return {};
  return template_arguments(expression);
}

/// Empty for a struct, which has no name that the host could know.
std::string spell(DType type, bool as_part_of_complex) {
  if (as_part_of_complex)
    return type.kind() == DType::Kind::complex ? (type.size() == 8 ? "float" : "double") : "";
  return type.kind() == DType::Kind::opaque || type == DType() ? "" : type.name();
}

class Deducer {
 public:
  /// Each value is keyed by its slot and by its place in that slot's pack.
  std::map<std::pair<int, std::size_t>, std::string> found;

  void match(const std::vector<Pattern>& patterns, const std::vector<ArgumentType>& arguments,
             bool from_arrays, std::size_t place = 0) {
    for (std::size_t i = 0; i < arguments.size() && !patterns.empty(); ++i) {
      const std::size_t at = std::min(i, patterns.size() - 1);
      const Pattern& pattern = patterns[at];
      if (i != at && !pattern.repeats) return;
      const ArgumentType& argument = arguments[i];
      match(pattern.members, argument.members, from_arrays, place + i - at);
      if ((argument.rank > 0) == from_arrays) take(pattern, argument, place + i - at);
    }
  }

 private:
  void take(const Pattern& pattern, const ArgumentType& argument, std::size_t place) {
    if (pattern.kind != Parameter::Kind::value && argument.rank == 0) return;
    if (pattern.rank != Pattern::none)
      found.emplace(std::pair(pattern.rank, place), std::to_string(argument.rank));
    std::string type = spell(argument.dtype, pattern.is_complex);
    if (pattern.type == Pattern::none || (type.empty() && argument.rank == 0)) return;
    if (pattern.kind == Parameter::Kind::value && argument.rank > 0 && !type.empty())
      type = fmt::format("kjit::View<{}, {}>", type, argument.rank);
    found.emplace(std::pair(pattern.type, place), type);
  }
};

std::vector<ArgumentType> types_for(const std::vector<Parameter>& parameters) {
  std::vector<ArgumentType> types;
  types.reserve(parameters.size());
  for (const Parameter& each : parameters) {
    types.push_back({each.dtype, each.kind == Parameter::Kind::pointer ? 1 : each.rank,
                     types_for(each.fields)});
  }
  return types;
}

}  // namespace

bool KernelTemplate::is_open_in(const std::string& expression) const {
  const std::size_t given = given_in(expression).size();
  return expression == name ||
         (given < slots.size() && !slots[given].has_default && !slots[given].is_pack);
}

std::string deduce(const KernelTemplate& kernel, const std::string& expression,
                   const std::vector<ArgumentType>& arguments) {
  Deducer deducer;
  for (const bool from_arrays : {true, false})
    deducer.match(kernel.patterns, arguments, from_arrays);
  std::vector<std::string> values = given_in(expression);
  for (std::size_t i = values.size(); i < kernel.slots.size(); ++i) {
    const KernelTemplate::Slot& slot = kernel.slots[i];
    auto each = deducer.found.lower_bound({static_cast<int>(i), 0});
    const auto end = deducer.found.lower_bound({static_cast<int>(i) + 1, 0});
    if (each == deducer.found.end() && (slot.has_default || slot.is_pack)) break;
    if (each == end ||
        std::any_of(each, end, [](const auto& item) { return item.second.empty(); })) {
      fail<ArgumentError>(
          "{}: its template parameter {} cannot be deduced from these {} arguments; name it, as in "
          "{}<...>. Only numbers and arrays of numbers give a type",
          expression, slot.name.empty() ? std::to_string(i + 1) : slot.name, arguments.size(),
          kernel.name);
    }
    do values.push_back(each->second);
    while (slot.is_pack && ++each != end);
  }
  return fmt::format("{}<{}>", kernel.name, join(values));
}

std::vector<std::string> deduced_spellings(const KernelTemplate& kernel,
                                           const Signature& instance) {
  std::vector<std::string> spellings;
  for (std::vector<std::string> given = given_in(instance.name); !given.empty();) {
    given.pop_back();
    try {
      spellings.push_back(
          normalise_name_expression(deduce(kernel, fmt::format("{}<{}>", kernel.name, join(given)),
                                           types_for(instance.parameters))));
    } catch (const ArgumentError&) {
      break;  // Fewer given arguments would leave more that cannot be deduced.
    }
  }
  return spellings;
}

}  // namespace kjit
