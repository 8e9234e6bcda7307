#include "kjit/choice.hpp"

#include <charconv>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kjit {

TuningValue::TuningValue(std::string value) : text(std::move(value)) {
  std::int64_t parsed = 0;
  std::from_chars(text.data(), text.data() + text.size(), parsed);
  if (text == std::to_string(parsed)) number = parsed;
  if (text == "true" || text == "false") number = text == "true" ? 1 : 0;
}

const std::string& Choice::text(std::string_view name) const {
  std::vector<std::string> names;
  for (const auto& [each, value] : values) {
    if (each == name) return value.text;
    names.push_back(each);
  }
  fail<ArgumentError>("the tuning space has no name '{}'; its names are {}", printable(name),
                      join(names));
}

void Choice::refuse_number(std::string_view name) const {
  fail<ArgumentError>("{} is '{}', which is no integer; read it with Choice::text", printable(name),
                      printable(text(name)));
}

std::string Choice::to_string() const {
  std::vector<std::string> words;
  words.reserve(values.size());
  for (const auto& [name, value] : values) words.push_back(name + '=' + value.text);
  return join(words, " ");
}

}  // namespace kjit
