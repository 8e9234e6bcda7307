#include "run_geometry.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "run_inputs.hpp"

namespace tools {
namespace {

std::int64_t factor_of(std::string_view word, const kjit::Choice& choice, std::string_view option) {
  const bool is_name =
      !choice.values.empty() && word.find_first_of("0123456789") != 0 && !word.empty();
  return is_name ? choice[word] : parse_sizes(word, 1, option)[0];
}

/// From left to right.
std::int64_t value_of(std::string_view term, const kjit::Choice& choice, std::string_view option) {
  const std::size_t last = term.find_last_of("*/");
  if (last == std::string_view::npos) return factor_of(term, choice, option);
  const std::int64_t left = value_of(term.substr(0, last), choice, option);
  const std::int64_t right = factor_of(term.substr(last + 1), choice, option);
  std::int64_t product = 0;
  if (term[last] == '*' ? __builtin_mul_overflow(left, right, &product) : right <= 0)
    throw UsageError(fmt::format("{}: '{}' overflows, or divides by 0 or less", option, term));
  return term[last] == '*' ? product : (left / right) + (left % right > 0 ? 1 : 0);
}

kjit::Shape sizes_of(const std::string& text, int most, const kjit::Choice& choice,
                     std::string_view option) {
  const bool is_plain = choice.values.empty()
                            ? text.find_first_of("*/") == std::string::npos
                            : text.find_first_not_of("0123456789x,") == std::string::npos;
  if (is_plain) return parse_sizes(text, most, option);
  std::string numbers;
  for (const std::string_view term : items_in(text))
    numbers += (numbers.empty() ? "" : ",") + std::to_string(value_of(term, choice, option));
  return parse_sizes(numbers, most, option);
}

kjit::Dim3 dim3_of(const kjit::Shape& sizes) {
  return {sizes[0], sizes.rank() > 1 ? sizes[1] : 1, sizes.rank() > 2 ? sizes[2] : 1};
}

}  // namespace

Geometry geometry_of(const RunArguments& arguments, const kjit::Choice& choice) {
  if (arguments.extent) return sizes_of(*arguments.extent, kjit::max_rank, choice, "--extent");
  if (!arguments.grid)
    throw UsageError("give --extent for a dialect kernel, or --grid and --block for any other");
  const std::int64_t shared_bytes = sizes_of(arguments.shared_bytes, 1, choice, "--shared")[0];
  if (shared_bytes > std::numeric_limits<int>::max())
    throw UsageError(fmt::format("--shared: {} bytes is more than any device has", shared_bytes));
  return kjit::Grid{.blocks = dim3_of(sizes_of(*arguments.grid, 3, choice, "--grid")),
                    .threads = dim3_of(sizes_of(arguments.block, 3, choice, "--block")),
                    .shared_bytes = shared_bytes};
}

kjit::Device device_of(const RunArguments& arguments) {
  if (!arguments.device) return kjit::current_device();
  try {
    return kjit::device(*arguments.device);
  } catch (const kjit::ArgumentError& error) {
    throw UsageError(fmt::format("--device: {}", error.what()));
  }
}

}  // namespace tools
