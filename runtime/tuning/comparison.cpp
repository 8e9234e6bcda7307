#include "runtime/tuning/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "support/numbers.hpp"

namespace kjit::detail {
namespace {

/// Two runs of the same number of bytes.
struct Results {
  std::string_view own;
  std::string_view reference;
  const std::optional<TuningTolerance>* tolerance;

  template <class T>
  static T read(std::string_view bytes, std::size_t at) {
    T value;
    std::memcpy(static_cast<void*>(&value), &bytes[at], sizeof value);
    return value;
  }

  bool are_same(std::size_t at, std::size_t bytes) const {
    return own.substr(at, bytes) == reference.substr(at, bytes);
  }

  /// The median size of the 64 numbers among which one lies. `step` is from one to the next.
  template <class T>
  double scale_near(std::size_t at, std::size_t step) const {
    const std::size_t first = at - (at / step % 64 * step);
    std::vector<double> sizes;
    for (std::size_t i = first; i < std::min(first + (64 * step), reference.size()); i += step) {
      const double size = std::abs(static_cast<double>(read<T>(reference, i)));
      if (std::isfinite(size)) sizes.push_back(size);
    }
    const auto middle = sizes.begin() + ((std::ssize(sizes) - 1) / 2);
    std::ranges::nth_element(sizes, middle);
    return *middle;
  }

  template <class T>
  bool are_close(std::size_t at, std::size_t step) const {
    const auto value = static_cast<double>(read<T>(own, at));
    const auto wanted = static_cast<double>(read<T>(reference, at));
    if (value == wanted || (std::isnan(value) && std::isnan(wanted))) return true;
    const double error = std::abs(value - wanted);
    if (!std::isfinite(error)) return false;
    if (*tolerance)
      return error <= (*tolerance)->absolute + ((*tolerance)->relative * std::abs(wanted));
    const double relative = std::sqrt(static_cast<double>(std::numeric_limits<T>::epsilon()));
    return error <= relative * std::abs(wanted) || error <= relative * scale_near<T>(at, step);
  }

  /// Small integers are subnormal, or NaN, when they are read as floating-point numbers.
  template <class T>
  bool are_close_members(std::size_t at, std::size_t step) const {
    return std::isnormal(read<T>(own, at)) && std::isnormal(read<T>(reference, at)) &&
           are_close<T>(at, step);
  }
};

template <class T>
std::string difference_of_numbers(const Results& results, std::size_t element_bytes) {
  for (std::size_t at = 0; at < results.own.size(); at += sizeof(T)) {
    using Shown =
        std::conditional_t<std::is_integral_v<T> || std::is_floating_point_v<T>, T, float>;
    if constexpr (std::is_integral_v<T>) {
      if (results.are_same(at, sizeof(T))) continue;
    } else if (results.are_close<T>(at, sizeof(T))) {
      continue;
    }
    return fmt::format("element {} is {}, not {}", at / element_bytes,
                       +static_cast<Shown>(Results::read<T>(results.own, at)),
                       +static_cast<Shown>(Results::read<T>(results.reference, at)));
  }
  return {};
}

std::string difference_of_structs(const Results& results, DType type, const MemberMap& members) {
  const std::size_t step = type.size();
  const bool guesses = members.empty() && results.tolerance->has_value();
  for (std::size_t at = 0; at < results.own.size(); ++at) {
    const char letter = members.empty() ? member::other : members[at % step];
    if (results.own[at] == results.reference[at] || letter == member::padding) continue;
    bool agrees =
        guesses && ((type.alignment() >= 4 && results.are_close_members<float>(at / 4 * 4, step)) ||
                    (type.alignment() >= 8 && results.are_close_members<double>(at / 8 * 8, step)));
    with_number_type(real_type_of(letter), [&]<class T>(NumberType<T>) {
      // The run of that letter starts with a whole number, even in a packed struct.
      const std::size_t run = members.find_last_not_of(letter, at % step) + 1;
      if constexpr (!Complex<T> && !std::is_integral_v<T>)
        agrees = results.are_close<T>(at - (((at % step) - run) % sizeof(T)), step);
    });
    if (agrees) continue;
    return fmt::format("element {} differs at byte {}{}", at / step, at % step,
                       members.empty() && !guesses
                           ? "; to compare a struct's words as numbers, set a tolerance"
                           : "");
  }
  return {};
}

}  // namespace

std::string difference_of(std::string_view result, std::string_view reference, DType type,
                          const MemberMap& members,
                          const std::optional<TuningTolerance>& tolerance) {
  if (result == reference) return {};
  const Results results{result, reference, &tolerance};
  const DType number = type.has_components() ? type.component() : type;
  if (!is_number(number)) return difference_of_structs(results, type, members);
  std::string difference;
  with_number_type(number, [&]<class T>(NumberType<T>) {
    if constexpr (Complex<T>) {
      difference = difference_of_numbers<typename T::value_type>(results, type.size());
    } else {
      using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
      difference = difference_of_numbers<Stored>(results, type.size());
    }
  });
  return difference;
}

}  // namespace kjit::detail
