#include "compiler/artifact/names/deduction.hpp"

#include <algorithm>
#include <map>
#include <optional>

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

/// Empty for an ordinary struct, which has no name that the host could know.
std::string spell(DType type, bool as_part_of_complex) {
  if (as_part_of_complex)
    return type.kind() == DType::Kind::complex ? (type.size() == 8 ? "float" : "double") : "";
  const bool is_nameless = type.kind() == DType::Kind::opaque && !type.has_components();
  return is_nameless || type == DType() ? "" : type.name();
}

Pattern::Wrapper wrapper_of(DType type) {
  if (!type.has_components()) return Pattern::Wrapper::none;
  return type.rows() > 0 ? Pattern::Wrapper::matrix : Pattern::Wrapper::vector;
}

/// In the order in which they decide. Numbers are last, as only they can be converted.
enum class Evidence : std::uint8_t { array, vector, number };

Evidence evidence_of(const ArgumentType& argument) {
  if (argument.rank > 0) return Evidence::array;
  return argument.dtype.has_components() ? Evidence::vector : Evidence::number;
}

class Deducer {
 public:
  Deducer(const KernelTemplate& kernel, const std::vector<ArgumentType>& arguments)
      : kernel_(&kernel) {
    for (const Evidence evidence : {Evidence::array, Evidence::vector, Evidence::number})
      match(kernel.patterns, arguments, evidence);
  }

  /// Adds the template's arguments that `values` lacks. Returns the slot that it stopped at, if one
  /// cannot be deduced.
  std::optional<std::size_t> complete(std::vector<std::string>& values) const {
    for (std::size_t i = values.size(); i < kernel_->slots.size(); ++i) {
      const KernelTemplate::Slot& slot = kernel_->slots[i];
      auto each = found_.lower_bound({static_cast<int>(i), 0});
      const auto end = found_.lower_bound({static_cast<int>(i) + 1, 0});
      if (each == found_.end() && (slot.has_default || slot.is_pack)) break;
      if (each == end ||
          std::any_of(each, end, [](const auto& item) { return item.second.empty(); }))
        return i;
      do values.push_back(each->second);
      while (slot.is_pack && ++each != end);
    }
    return std::nullopt;
  }

 private:
  void match(const std::vector<Pattern>& patterns, const std::vector<ArgumentType>& arguments,
             Evidence evidence, std::size_t place = 0) {
    for (std::size_t i = 0; i < arguments.size() && !patterns.empty(); ++i) {
      const std::size_t at = std::min(i, patterns.size() - 1);
      const Pattern& pattern = patterns[at];
      if (i != at && !pattern.repeats) return;
      const ArgumentType& argument = arguments[i];
      match(pattern.members, argument.members, evidence, place + i - at);
      if (evidence_of(argument) == evidence) take(pattern, argument, place + i - at);
    }
  }

  void take(const Pattern& pattern, const ArgumentType& argument, std::size_t place) {
    if (pattern.kind != Parameter::Kind::value && argument.rank == 0) return;
    note(pattern.rank, place, std::to_string(argument.rank));
    if (pattern.wrapper != Pattern::Wrapper::none)
      return take_components(pattern, argument.dtype, place);
    std::string type = spell(argument.dtype, pattern.is_complex);
    if (type.empty() && argument.rank == 0) return;
    // The default may be a struct of the user's, which this Vec or Mat stands for.
    if (evidence_of(argument) == Evidence::vector && has_default(pattern.type)) return;
    if (pattern.kind == Parameter::Kind::value && argument.rank > 0 && !type.empty())
      type = fmt::format("kjit::View<{}, {}>", type, argument.rank);
    note(pattern.type, place, type);
  }

  /// An ordinary struct may stand for the Vec or the Mat, and leaves the choice to other arguments.
  void take_components(const Pattern& pattern, DType type, std::size_t place) {
    if (wrapper_of(type) != pattern.wrapper) return;
    note(pattern.type, place, spell(type.component(), pattern.is_complex));
    note(pattern.rows, place, std::to_string(type.rows()));
    note(pattern.columns, place, std::to_string(type.columns()));
  }

  void note(int slot, std::size_t place, const std::string& value) {
    if (slot != Pattern::none) found_.emplace(std::pair(slot, place), value);
  }

  bool has_default(int slot) const {
    const auto index = static_cast<std::size_t>(slot);
    return index < kernel_->slots.size() && kernel_->slots[index].has_default;
  }

  const KernelTemplate* kernel_;
  /// Each value is keyed by its slot and by its place in that slot's pack.
  std::map<std::pair<int, std::size_t>, std::string> found_;
};

std::vector<ArgumentType> without_components(std::vector<ArgumentType> types) {
  for (ArgumentType& each : types) {
    each.dtype = each.dtype.without_components();
    each.members = without_components(std::move(each.members));
  }
  return types;
}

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
  std::vector<std::string> values = given_in(expression);
  if (const std::optional<std::size_t> missing = Deducer(kernel, arguments).complete(values)) {
    // A name cannot skip a default to give what a Vec says of a later parameter, but that one's
    // own default may do.
    values = given_in(expression);
    if (Deducer(kernel, without_components(arguments)).complete(values)) {
      const std::string& slot = kernel.slots[*missing].name;
      fail<ArgumentError>(
          "{}: its template parameter {} cannot be deduced from these {} arguments; name it, as in "
          "{}<...>. Only numbers, a Vec or a Mat of numbers, and arrays of those give a type",
          expression, slot.empty() ? std::to_string(*missing + 1) : slot, arguments.size(),
          kernel.name);
    }
  }
  return fmt::format("{}<{}>", kernel.name, join(values));
}

std::vector<std::string> deduced_spellings(const KernelTemplate& kernel,
                                           const Signature& instance) {
  std::vector<std::string> spellings;
  const std::vector<ArgumentType> exact = types_for(instance.parameters);
  for (const std::vector<ArgumentType>& types : {exact, without_components(exact)}) {
    std::vector<std::string> given = given_in(instance.name);
    try {
      do {
        if (!given.empty()) given.pop_back();
        const std::string spelling = normalise_name_expression(
            deduce(kernel, fmt::format("{}<{}>", kernel.name, join(given)), types));
        if (std::ranges::count(spellings, spelling) == 0) spellings.push_back(spelling);
      } while (!given.empty());
    } catch (const ArgumentError&) {
      continue;  // Fewer given arguments would leave more that cannot be deduced.
    }
  }
  return spellings;
}

}  // namespace kjit
