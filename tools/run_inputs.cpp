#include "run_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "support/numbers.hpp"

namespace tools {
namespace {

using kjit::DType;
using kjit::dtype_of;
using kjit::Exact;
using kjit::NumberType;
using kjit::Parameter;

/// The text before the first colon, and any after it.
std::pair<std::string_view, std::optional<std::string_view>> split(std::string_view word) {
  const std::size_t colon = word.find(':');
  if (colon == std::string_view::npos) return {word, std::nullopt};
  return {word.substr(0, colon), word.substr(colon + 1)};
}

/// `invalid_argument` unless all of the text is read.
template <class T, class... Base>
std::errc read_whole(std::string_view text, T& value, Base... base) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base...);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

struct Literal {
  Exact value = 0;
  /// What its spelling suggests: bool, a 64-bit integer or double.
  DType type;
  bool in_range = true;
};

std::optional<Literal> parse_literal(std::string_view text) {
  if (text == "true" || text == "True") return Literal{1, dtype_of<bool>()};
  if (text == "false" || text == "False") return Literal{0, dtype_of<bool>()};
  const Exact sign = text.starts_with('-') ? -1 : 1;
  if (text.find_first_of("+-") == 0) text.remove_prefix(1);
  if (text.starts_with('-')) return std::nullopt;

  const bool is_hex = text.starts_with("0x") || text.starts_with("0X");
  std::uint64_t integer = 0;
  std::errc error = read_whole(text.substr(is_hex ? 2 : 0), integer, is_hex ? 16 : 10);
  if (error != std::errc::invalid_argument) {
    const Exact value = sign * static_cast<Exact>(integer);
    return Literal{value, value < 0x1p63L ? dtype_of<std::int64_t>() : dtype_of<std::uint64_t>(),
                   error == std::errc() && value >= -0x1p63L};
  }
  double real = 0;
  error = read_whole(text, real);
  if (error == std::errc::invalid_argument) return std::nullopt;
  return Literal{std::copysign(Exact{real}, sign), dtype_of<double>(), error == std::errc()};
}

template <class T>
T convert(Exact value) {
  if (const std::optional<T> converted = kjit::number_as<T>(value)) return *converted;
  throw kjit::ArgumentError(fmt::format("{} cannot hold {}", dtype_of<T>().name(), value));
}

/// A launch converts a number to its parameter's type. Where only the size is known, the spelling
/// must say whether it is an integer.
DType type_for(const Literal& literal, const Parameter& parameter) {
  const std::size_t size = parameter.dtype.size();
  const bool is_real = literal.type.kind() == DType::Kind::floating;
  if (parameter.kind != Parameter::Kind::untyped ||
      (size != 2 && size != 4 && size != 8 && (size != 1 || is_real)))
    return literal.type;
  if (is_real) return DType::number(DType::Kind::floating, size);
  return DType::number(
      literal.value < 0 ? DType::Kind::signed_integer : DType::Kind::unsigned_integer, size);
}

Literal checked_literal(std::string_view text) {
  const std::optional<Literal> literal = parse_literal(text);
  if (!literal)
    throw UsageError("expected a number, a .npy file, zeros:SHAPE, ones:SHAPE or arange:SHAPE");
  if (!literal->in_range) {
    throw UsageError(literal->type == dtype_of<double>()
                         ? "it is outside the range of a double"
                         : "it does not fit in 64 bits; for a real, add a decimal point");
  }
  return *literal;
}

/// A Vec or a Mat, from its components in row-major order.
Input make_components(std::string_view list, DType type) {
  std::vector<std::byte> bytes;
  with_number_type(type.component(), [&]<class T>(NumberType<T>) {
    for (const std::string_view item : items_in(list)) {
      const T value = convert<T>(checked_literal(item).value);
      std::ranges::copy(std::as_bytes(std::span(&value, 1)), std::back_inserter(bytes));
    }
  });
  if (bytes.size() != type.size()) {
    const std::size_t each = type.component().size();
    throw kjit::ArgumentError(fmt::format("a {} needs {} numbers with commas between them, got {}",
                                          type.name(), type.size() / each, bytes.size() / each));
  }
  return {kjit::Argument(type, bytes), {}};
}

Input make_value(std::string_view word, const Parameter& parameter) {
  const auto [text, suffix] = split(word);
  const bool takes_value = parameter.kind == Parameter::Kind::value;
  const DType wanted = suffix ? parse_type(*suffix) : takes_value ? parameter.dtype : DType();
  if (wanted.has_components()) return make_components(text, wanted);
  const Literal literal = checked_literal(text);
  Input input{nullptr, {}};
  with_number_type(suffix ? wanted : type_for(literal, parameter),
                   [&]<class T>(NumberType<T>) { input.argument = convert<T>(literal.value); });
  return input;
}

bool is_fresh(std::string_view word) {
  const std::string_view filler = split(word).first;
  return filler == "zeros" || filler == "ones" || filler == "arange";
}

/// A file of any name will do, such as a shell's `<(...)`, unless the word means something else.
bool is_file(const std::string& word) {
  std::error_code ignored;
  return word.ends_with(".npy") ||
         (!is_fresh(word) && !parse_literal(split(word).first) &&
          (word.find('/') != std::string::npos || std::filesystem::exists(word, ignored)));
}

DType element_type(const Parameter& parameter, DType fallback) {
  if (parameter.kind == Parameter::Kind::untyped || parameter.dtype == DType()) return fallback;
  return !is_number(parameter.dtype) && is_number(parameter.equivalent) ? parameter.equivalent
                                                                        : parameter.dtype;
}

Input from_array(const kjit::AnyArray& array) { return {array, array}; }

Input without_elements(DType type, std::size_t rank) {
  return from_array(kjit::empty(type, Extents(rank, 0)));
}

Input make_fresh(std::string_view word, DType default_type, Elements elements) {
  const auto [filler, rest] = split(word);
  const auto [sizes, suffix] = split(rest.value_or(""));
  const kjit::Shape shape = parse_sizes(sizes, kjit::max_array_rank, "the shape");
  const DType type = suffix ? parse_type(*suffix) : default_type;
  if (elements == Elements::none) return without_elements(type, shape.size());
  if (filler == "zeros") return from_array(kjit::zeros(type, shape));
  if (!is_number(innermost(type)))
    throw kjit::ArgumentError(fmt::format("a {} is not a number; use zeros", type.name()));

  const bool counts = filler == "arange";
  const kjit::AnyArray array = kjit::empty(type, shape, kjit::device("cpu"));
  with_number_type(innermost(type), [&]<class T>(NumberType<T>) {
    T* const numbers = static_cast<T*>(array.data());
    for (std::size_t i = 0, size = array.size_bytes() / sizeof(T); i < size; ++i)
      numbers[i] = convert<T>(counts ? static_cast<Exact>(i) : 1);
  });
  return from_array(array.to(kjit::current_device()));
}

bool is_made_of(const NpyArray& file, DType type) {
  const Extents inner = inner_extents(type);
  return file.type == innermost(type) && inner.size() <= file.shape.size() &&
         std::equal(inner.rbegin(), inner.rend(), file.shape.rbegin());
}

Input from_file(const Word& word, const Parameter& parameter, Elements elements) {
  const NpyArray& file = *word.file;
  const DType type = word.type != DType()         ? word.type
                     : folds_for(file, parameter) ? parameter.dtype
                                                  : file.type;
  if (!is_made_of(file, type)) {
    throw kjit::ArgumentError(fmt::format("it holds {} of shape [{}], which does not make {}",
                                          type_text(file.type), fmt::join(file.shape, ", "),
                                          type_text(type)));
  }
  const auto shape = std::span(file.shape).first(file.shape.size() - inner_extents(type).size());
  if (shape.size() > kjit::max_array_rank) {
    throw kjit::LoadError(fmt::format(
        "cannot read {}: it has {} dimensions, and kjit takes at most {}, besides those of a Vec "
        "or a Mat; reshape it",
        word.path, file.shape.size(), kjit::max_array_rank));
  }
  if (shape.empty()) return {kjit::Argument(type, file.bytes), {}};
  if (elements == Elements::none) return without_elements(type, shape.size());
  return from_array(kjit::from_bytes(type, shape, file.bytes));
}

Word read_word(const std::string& text) {
  constexpr std::string_view typed = ".npy:";
  const std::size_t at = text.rfind(typed);
  std::error_code ignored;
  if (at != std::string::npos && !text.ends_with(".npy") &&
      !std::filesystem::exists(text, ignored)) {
    const DType type = parse_type(std::string_view(text).substr(at + typed.size()));
    const std::string path = text.substr(0, at + typed.size() - 1);
    return {text, read_npy(path), path, type};
  }
  return is_file(text) ? Word{text, read_npy(text), text} : Word{text};
}

/// Makes an error say which argument it is about.
auto for_argument(std::size_t index, const std::string& text, auto action) {
  const auto named = [&](const std::exception& error) {
    return fmt::format("argument {} ({}): {}", index + 1, text, error.what());
  };
  try {
    return action();
  } catch (const UsageError& error) {
    throw UsageError(named(error));
  } catch (const kjit::LoadError&) {
    throw;  // It names the file.
  } catch (const kjit::Error& error) {
    throw kjit::ArgumentError(named(error));
  }
}

}  // namespace

std::vector<std::string_view> items_in(std::string_view list) {
  std::vector<std::string_view> items;
  for (std::size_t at = 0; at <= list.size(); at += items.back().size() + 1)
    items.push_back(list.substr(at, list.find(',', at) - at));
  return items;
}

kjit::Shape parse_sizes(std::string_view text, int most, std::string_view what) {
  kjit::Shape sizes;
  for (std::size_t at = 0; at <= text.size();) {
    const std::size_t end = std::min(text.find_first_of("x,", at), text.size());
    std::int64_t size = 0;
    // `0x10` is meant as 16 more often than as an empty matrix, which is `0,10`.
    if (read_whole(text.substr(at, end - at), size) != std::errc() || size < 0 ||
        sizes.rank() == most || text.starts_with("0x")) {
      throw UsageError(fmt::format("{} needs 1 to {} sizes, such as 100, 4,5 or 4x5; got '{}'",
                                   what, most, text));
    }
    sizes.push_back(size);
    at = end + 1;
  }
  return sizes;
}

bool looks_like_number(std::string_view word) {
  return std::ranges::all_of(items_in(split(word).first),
                             [](std::string_view item) { return parse_literal(item).has_value(); });
}

std::vector<Word> read_words(const std::vector<std::string>& texts) {
  std::vector<Word> words;
  words.reserve(texts.size());
  for (const std::string& text : texts)
    words.push_back(for_argument(words.size(), text, [&] { return read_word(text); }));
  return words;
}

bool folds_for(const NpyArray& file, const Parameter& parameter) {
  if (!parameter.dtype.has_components() || !is_made_of(file, parameter.dtype)) return false;
  const bool is_one = file.shape.size() == inner_extents(parameter.dtype).size();
  return is_one == (parameter.kind == Parameter::Kind::value);
}

std::vector<Input> make_inputs(const std::vector<Word>& words,
                               const std::vector<Parameter>& parameters, Elements elements) {
  std::vector<Input> inputs(words.size(), {nullptr, {}});
  // Files come first, as a fresh array may take its type from a later one.
  std::optional<DType> first_type;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const Word& word = words[i];
    if (!word.file) continue;
    inputs[i] =
        for_argument(i, word.text, [&] { return from_file(word, parameters[i], elements); });
    if (!first_type && inputs[i].array)
      first_type = word.type != DType() ? word.type : word.file->type;
  }
  const DType fallback = first_type.value_or(dtype_of<float>());
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].file) continue;
    const std::string& text = words[i].text;
    inputs[i] = for_argument(i, text, [&] {
      return is_fresh(text) ? make_fresh(text, element_type(parameters[i], fallback), elements)
                            : make_value(text, parameters[i]);
    });
  }
  return inputs;
}

}  // namespace tools
