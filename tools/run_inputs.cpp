#include "run_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "npy.hpp"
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

std::string_view unqualified(std::string_view name) {
  for (const std::string_view prefix : {"std::", "kjit::"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  return name;
}

DType parse_type(std::string_view text) {
  static constexpr std::array aliases = {
      std::pair("char", dtype_of<char>()),
      std::pair("unsigned", dtype_of<unsigned>()),
      std::pair("long long", dtype_of<long long>()),
      std::pair("unsigned long long", dtype_of<unsigned long long>()),
      std::pair("size_t", dtype_of<std::size_t>()),
      std::pair("ptrdiff_t", dtype_of<std::ptrdiff_t>()),
      std::pair("__half", dtype_of<kjit::Half>()),
      std::pair("__nv_bfloat16", dtype_of<kjit::BFloat16>())};
  const std::string_view name = unqualified(text);
  for (const auto& [alias, type] : aliases) {
    if (name == alias) return type;
  }
  DType found;
  std::string known;
  kjit::for_each_number_type([&]<class T>(NumberType<T> each) {
    const std::string numpy(each.numpy_name);
    if (name == numpy || name == numpy + "_t" || name == unqualified(dtype_of<T>().name()))
      found = dtype_of<T>();
    known += numpy + ", ";
  });
  if (found == DType())
    throw UsageError(fmt::format("'{}' is not a type; use {}or a C++ name", text, known));
  return found;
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

Input make_number(std::string_view word, const Parameter& parameter) {
  const auto [text, suffix] = split(word);
  const std::optional<Literal> literal = parse_literal(text);
  if (!literal)
    throw UsageError("expected a number, a .npy file, zeros:SHAPE, ones:SHAPE or arange:SHAPE");
  if (!literal->in_range) {
    throw UsageError(literal->type == dtype_of<double>()
                         ? "it is outside the range of a double"
                         : "it does not fit in 64 bits; for a real, add a decimal point");
  }
  Input input{nullptr, {}};
  with_number_type(suffix ? parse_type(*suffix) : type_for(*literal, parameter),
                   [&]<class T>(NumberType<T>) { input.argument = convert<T>(literal->value); });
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
         (!is_fresh(word) && !looks_like_number(word) &&
          (word.find('/') != std::string::npos || std::filesystem::exists(word, ignored)));
}

DType element_type(const Parameter& parameter, DType fallback) {
  if (parameter.kind == Parameter::Kind::untyped || parameter.dtype == DType()) return fallback;
  return !is_number(parameter.dtype) && is_number(parameter.equivalent) ? parameter.equivalent
                                                                        : parameter.dtype;
}

kjit::AnyArray make_fresh(std::string_view word, DType default_type) {
  const auto [filler, rest] = split(word);
  const auto [sizes, suffix] = split(rest.value_or(""));
  const kjit::Shape shape = parse_sizes(sizes, kjit::max_rank, "the shape");
  const DType type = suffix ? parse_type(*suffix) : default_type;
  if (filler == "zeros") return kjit::zeros(type, shape);
  if (!is_number(type))
    throw kjit::ArgumentError(fmt::format("a {} is not a number; use zeros", type.name()));

  const bool counts = filler == "arange";
  const kjit::AnyArray array = kjit::empty(type, shape, kjit::device("cpu"));
  with_number_type(type, [&]<class T>(NumberType<T>) {
    T* const elements = static_cast<T*>(array.data());
    for (std::int64_t i = 0, size = array.size(); i < size; ++i)
      elements[i] = convert<T>(counts ? static_cast<Exact>(i) : 1);
  });
  return array.to(kjit::current_device());
}

Input from_array(const kjit::AnyArray& array) { return {array, array}; }

Input from_file(const HostArray& file) {
  if (file.shape.rank() == 0) return {kjit::Argument(file.type, file.bytes), {}};
  return from_array(kjit::from_bytes(file.type, file.shape, file.bytes));
}

}  // namespace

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
  return parse_literal(split(word).first).has_value();
}

std::vector<Input> make_inputs(const std::vector<std::string>& words,
                               const std::vector<Parameter>& parameters) {
  std::vector<Input> inputs(words.size(), {nullptr, {}});
  std::optional<DType> first_type;
  std::vector<std::size_t> others;
  const auto make = [&](std::size_t i, auto maker) {
    const auto named = [&](const std::exception& error) {
      return fmt::format("argument {} ({}): {}", i + 1, words[i], error.what());
    };
    try {
      inputs[i] = maker();
    } catch (const UsageError& error) {
      throw UsageError(named(error));
    } catch (const kjit::LoadError&) {
      throw;  // It names the file.
    } catch (const kjit::Error& error) {
      throw kjit::ArgumentError(named(error));
    }
  };
  // Files come first, as a fresh array may take its type from a later one.
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (!is_file(words[i])) {
      others.push_back(i);
      continue;
    }
    make(i, [&] { return from_file(read_npy(words[i])); });
    if (!first_type && inputs[i].array) first_type = inputs[i].array.dtype();
  }
  const DType fallback = first_type.value_or(dtype_of<float>());
  for (const std::size_t i : others) {
    make(i, [&] {
      return is_fresh(words[i])
                 ? from_array(make_fresh(words[i], element_type(parameters[i], fallback)))
                 : make_number(words[i], parameters[i]);
    });
  }
  return inputs;
}

}  // namespace tools
