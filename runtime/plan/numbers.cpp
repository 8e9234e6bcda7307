#include "runtime/plan/numbers.hpp"

#include <fmt/core.h>

#include <cstring>

namespace kjit::detail {
namespace {

template <class T>
T load(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

bool write(DType type, std::complex<Exact> value, void* result) {
  bool fits = false;
  with_number_type(type, [&]<class T>(NumberType<T>) {
    std::optional<T> converted = number_as<T>(value.real());
    if constexpr (Complex<T>) {
      const auto imaginary = number_as<typename T::value_type>(value.imag());
      converted =
          converted && imaginary ? std::optional(T(converted->real(), *imaginary)) : std::nullopt;
    }
    fits = converted.has_value();
    if (fits) std::memcpy(result, &*converted, sizeof(T));
  });
  return fits;
}

}  // namespace

bool holds_exactly(DType type, std::int64_t value) {
  std::complex<double> scratch;
  return write(type, static_cast<Exact>(value), &scratch);
}

bool convert_number(DType from, const void* value, DType to, void* result) {
  if (from.kind() == DType::Kind::complex && to.kind() != DType::Kind::complex) return false;
  std::complex<Exact> exact;
  with_number_type(from, [&]<class T>(NumberType<T>) {
    if constexpr (Complex<T>) {
      exact = load<T>(value);
    } else {
      exact = static_cast<Exact>(load<T>(value));
    }
  });
  return write(to, exact, result);
}

std::string describe_number(DType type, const void* value) {
  std::string text;
  with_number_type(type, [&]<class T>(NumberType<T>) {
    if constexpr (Complex<T>) {
      text = fmt::format("({}, {})", load<T>(value).real(), load<T>(value).imag());
    } else {
      text = fmt::format("{}", +load<T>(value));
    }
  });
  return fmt::format("the {} {}", type.name(), text);
}

}  // namespace kjit::detail
