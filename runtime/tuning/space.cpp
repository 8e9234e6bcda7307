#include "runtime/tuning/space.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "compiler/artifact/names/name_expression.hpp"
#include "support/fail.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace kjit::detail {
namespace {

bool is_identifier(std::string_view word) {
  return !word.empty() && (word[0] < '0' || word[0] > '9') &&
         std::ranges::all_of(word, is_identifier_character);
}

}  // namespace

Space::Space(std::string_view expression, TuningSpace axes, Filter filter)
    : expression_(normalise_name_expression(expression)),
      axes_(std::move(axes)),
      filter_(std::move(filter)) {
  check_axes();
  // The golden ratio leaves the smallest gaps.
  stride_ = static_cast<Index>(static_cast<double>(size_) * 0.6180339887498949);
  while (std::gcd(stride_, size_) != 1) ++stride_;
  survey();
}

void Space::check_axes() {
  const auto refuse = [&](const std::string& fault) {
    fail<ArgumentError>("cannot tune {}: {}", expression_, fault);
  };
  if (axes_.empty()) refuse("the space is empty; give it a name and values, as {{\"N\", {1, 2}}}");
  std::set<std::string> names;
  for (const TuningAxis& axis : axes_) {
    const std::string name = printable(axis.name);
    if (!is_identifier(axis.name)) refuse(fmt::format("the name '{}' is not an identifier", name));
    if (!names.insert(name).second) refuse(fmt::format("the space has the name {} twice", name));
    if (axis.values.empty()) refuse(fmt::format("the space is empty, as {} has no values", name));
    std::set<std::string> values;
    for (const TuningValue& value : axis.values) {
      if (!values.insert(value.text).second)
        refuse(fmt::format("{} has the value {} twice", name, printable(value.text)));
    }
    if (__builtin_mul_overflow(size_, axis.values.size(), &size_) || size_ >> 62 != 0)
      refuse("the space has 2^62 candidates or more");
  }
}

void Space::survey() {
  constexpr Index most_counted = 4096;
  constexpr Index most_scanned = Index{1} << 18;
  constexpr std::size_t opening_size = 256;
  for (Index i = 0; i < std::min(size_, most_scanned) && opening_.size() < opening_size; ++i) {
    if (passes(i)) opening_.push_back(i);
  }
  for (Index step = 0; size_ > most_scanned && step < most_scanned && opening_.empty(); ++step) {
    if (passes(scattered(step))) opening_.push_back(scattered(step));
  }
  if (opening_.empty()) {
    fail<ArgumentError>(
        "cannot tune {}: the space is empty, as the filter refuses {} {} candidates", expression_,
        size_ > most_scanned ? "all that were drawn from the" : "all", size_);
  }

  std::string verdicts;
  for (Index step = 0; step < std::min(size_, most_counted); ++step)
    verdicts += passes(scattered(step)) ? '1' : '0';
  candidate_count_ =
      size_ <= most_counted ? static_cast<Index>(std::ranges::count(verdicts, '1')) : size_;
  Digest digest = hash_fields(verdicts, opening_);
  for (const TuningAxis& axis : axes_) {
    for (const TuningValue& value : axis.values)
      digest = hash_fields(digest, axis.name, value.text);
  }
  digest_ = digest.hex();
}

Choice Space::choice(Index index) const {
  Choice made;
  made.values.reserve(axes_.size());
  Index step = size_;
  for (const auto& [name, values] : axes_) {
    step /= values.size();
    made.values.emplace_back(name, values[index / step % values.size()]);
  }
  return made;
}

std::optional<Space::Index> Space::find(const Macros& values) const {
  if (values.size() != axes_.size()) return std::nullopt;
  Index index = 0;
  for (const TuningAxis& axis : axes_) {
    const auto given = values.find(axis.name);
    if (given == values.end()) return std::nullopt;
    const auto value = std::ranges::find(axis.values, given->second, &TuningValue::text);
    if (value == axis.values.end()) return std::nullopt;
    index = (index * axis.values.size()) + static_cast<Index>(value - axis.values.begin());
  }
  return passes(index) ? std::optional(index) : std::nullopt;
}

Space::Index Space::scattered(Index step) const {
  return static_cast<Index>(static_cast<__uint128_t>(step) * stride_ % size_);
}

std::vector<Space::Index> Space::neighbours(Index index) const {
  std::vector<Index> found;
  for (Index distance = 1; distance < size_; distance *= 2) {
    Index step = size_;
    for (const TuningAxis& axis : axes_) {
      step /= axis.values.size();
      const Index place = index / step % axis.values.size();
      if (place + distance < axis.values.size()) found.push_back(index + (distance * step));
      if (place >= distance) found.push_back(index - (distance * step));
    }
  }
  return found;
}

std::string Space::kernel(const Choice& choice) const {
  return normalise_name_expression(with_arguments_replaced(expression_, values_of(choice)));
}

Macros Space::macros(const Choice& choice) const {
  Macros rest = values_of(choice);
  std::erase_if(rest, [&](const auto& each) {
    return with_arguments_replaced(expression_, {{each.first, ""}}) != expression_;
  });
  return rest;
}

Macros values_of(const Choice& choice) {
  Macros values;
  for (const auto& [name, value] : choice.values) values.emplace(name, value.text);
  return values;
}

}  // namespace kjit::detail
