#include "kjit/gradient_check.hpp"

#include <cstring>

#include "kjit/copy.hpp"
#include "kjit/create.hpp"
#include "runtime/tape/accumulate.hpp"
#include "runtime/tape/backward_pass.hpp"
#include "support/numbers.hpp"

namespace kjit {
namespace detail {
namespace {

/// Calls `function` with a reference to the number at that byte.
template <class Function>
void with_real_at(std::vector<std::byte>& bytes, std::size_t at, char letter, Function function) {
  with_number_type(real_type_of(letter), [&]<class T>(NumberType<T>) {
    if constexpr (!Complex<T> && !std::is_integral_v<T> && sizeof(T) > 1) {
      T number;
      std::memcpy(static_cast<void*>(&number), &bytes[at], sizeof number);
      function(number);
      std::memcpy(&bytes[at], &number, sizeof number);
    }
  });
}

double real_at(std::vector<std::byte>& bytes, std::size_t at, char letter) {
  double value = 0;
  with_real_at(bytes, at, letter, [&](auto number) { value = static_cast<double>(number); });
  return value;
}

double epsilon_of(char letter) {
  std::vector<std::byte> room(sizeof(double));
  double epsilon = 0;
  with_real_at(room, 0, letter, [&]<class T>(T) {
    epsilon = static_cast<double>(std::numeric_limits<T>::epsilon());
  });
  return epsilon;
}

std::vector<std::byte> bytes_from(const AnyArray& array) {
  std::vector<std::byte> bytes(array.size_bytes());
  array.read_bytes(bytes);
  return bytes;
}

class GradientChecker {
 public:
  GradientChecker(const std::function<AnyArray()>& work, const GradientCheckOptions& options)
      : work_(&work), options_(options) {}

  GradientCheck check(const std::vector<AnyArray>& inputs) {
    std::vector<Wanted> wanted;
    wanted.reserve(inputs.size());
    for (const AnyArray& input : inputs)
      wanted.push_back({writable_state_of(input, "check_gradient"), zeros_like(state_of(input))});
    std::vector<MemberMap> members;
    with_run([&](TapeState& tape, const AnyArray& loss) {
      BackwardPass pass(tape, wanted, &state_of(loss));
      pass.run();
      for (const Wanted& each : wanted) members.push_back(pass.regions().members_of(each.array));
    });
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!has_reals(members[i]))
        fail<ArgumentError>("check_gradient needs inputs of floating-point numbers, got an {}",
                            wanted[i].array.describe());
      compare(i, inputs[i], bytes_from(make_array(wanted[i].gradient)), starts_in(members[i]));
    }
    return worst_;
  }

 private:
  /// Runs the work, calls `use`, and undoes the work.
  void with_run(FunctionRef<void(TapeState&, const AnyArray&)> use) const {
    Undo undo;
    try {
      TapeState tape({}, &undo);
      AnyArray loss;
      tape.record([&] { loss = (*work_)(); });
      use(tape, loss);
    } catch (...) {
      undo.undo();
      throw;
    }
    undo.undo();
  }

  double loss_with(const AnyArray& input, const std::vector<std::byte>& bytes) {
    set(input, bytes);
    double value = 0;
    with_run([&](TapeState&, const AnyArray& loss) {
      std::vector<std::byte> all = bytes_from(loss);
      const char letter = members_in(loss.dtype()).at(0);
      loss_epsilon_ = epsilon_of(letter);
      value = real_at(all, 0, letter);
    });
    return value;
  }

  static void set(const AnyArray& input, const std::vector<std::byte>& bytes) {
    copy(input, from_bytes(input.dtype(), input.shape(), bytes, input.device()));
  }

  void compare(std::size_t index, const AnyArray& input, std::vector<std::byte> gradients,
               const MemberMap& starts) {
    std::vector<std::size_t> offsets;
    for (std::size_t at = 0; at < starts.size(); ++at) {
      if (starts[at] != member::padding) offsets.push_back(at);
    }
    const std::vector<std::byte> original = bytes_from(input);
    const std::int64_t count = input.size() * std::ssize(offsets);
    const std::int64_t tried = std::min(count, options_.most_numbers);
    try {
      for (std::int64_t i = 0; i < tried; ++i) {
        const auto number = static_cast<std::size_t>(static_cast<Exact>(i) * count / tried);
        const std::size_t offset = offsets[number % offsets.size()];
        const std::size_t at = (number / offsets.size() * starts.size()) + offset;
        weigh({.input = index,
               .element = static_cast<std::int64_t>(number / offsets.size()),
               .component = static_cast<int>(number % offsets.size()),
               .gradient = real_at(gradients, at, starts[offset])},
              input, original, at, starts[offset]);
      }
    } catch (...) {
      set(input, original);
      throw;
    }
    set(input, original);
  }

  /// Fills in the rest of `found`, and keeps it if it is the worst.
  void weigh(GradientCheck found, const AnyArray& input, const std::vector<std::byte>& original,
             std::size_t at, char letter) {
    // This step balances the errors of rounding and of the formula, for a function that bends
    // gently. For one that bends sharply, or has a corner nearby, a smaller is tried too.
    const double step = options_.step > 0 ? options_.step : std::cbrt(epsilon_of(letter));
    found = estimated(found, input, original, at, letter, step);
    if (!found.agrees && options_.step == 0) {
      const GradientCheck finer = estimated(found, input, original, at, letter, step / 16);
      const bool converges = std::abs(finer.gradient - finer.estimate) <
                             std::abs(found.gradient - found.estimate) / 16;
      if (converges) {
        found.allowed = std::max(finer.allowed, std::abs(found.estimate - finer.estimate) / 64);
        found.estimate = finer.estimate;
        found.agrees = std::abs(found.gradient - found.estimate) <= found.allowed;
      }
    }
    const double error = std::abs(found.gradient - found.estimate);
    const double badness =
        !std::isfinite(error) ? HUGE_VAL : (error == 0 ? 0 : error / found.allowed);
    if (badness <= worst_badness_) return;
    worst_badness_ = badness;
    worst_ = found;
  }

  GradientCheck estimated(GradientCheck found, const AnyArray& input,
                          const std::vector<std::byte>& original, std::size_t at, char letter,
                          double step) {
    const auto moved = [&](double sign) {
      std::vector<std::byte> bytes = original;
      with_real_at(bytes, at, letter, [&]<class T>(T& number) {
        const auto value = static_cast<double>(number);
        number =
            number_as<T>(value + (sign * step * std::max(1.0, std::abs(value)))).value_or(number);
      });
      return std::pair(real_at(bytes, at, letter), loss_with(input, bytes));
    };
    const auto [high, above] = moved(1);
    const auto [low, below] = moved(-1);
    found.estimate = (above - below) / (high - low);
    const double epsilon = std::max(epsilon_of(letter), loss_epsilon_);
    const double tolerance =
        options_.tolerance > 0 ? options_.tolerance : std::min(0.1, 10 * std::sqrt(epsilon));
    found.allowed = (tolerance * std::max(std::abs(found.gradient), std::abs(found.estimate))) +
                    (8 * loss_epsilon_ * std::max(std::abs(above), std::abs(below)) / (high - low));
    const double error = std::abs(found.gradient - found.estimate);
    found.agrees = error <= found.allowed && std::isfinite(error);
    return found;
  }

  const std::function<AnyArray()>* work_;
  GradientCheckOptions options_;
  double loss_epsilon_ = 0;
  GradientCheck worst_;
  double worst_badness_ = -1;
};

}  // namespace
}  // namespace detail

std::string GradientCheck::to_string() const {
  return fmt::format(
      "the gradient {}: at worst, in input {}, element {}, component {}, it is {:.9g}, and finite "
      "differences give {:.9g} ± {:.2g}",
      agrees ? "agrees" : "is wrong", input, element, component, gradient, estimate, allowed);
}

GradientCheck check_gradient(const std::function<AnyArray()>& work,
                             const std::vector<AnyArray>& inputs,
                             const GradientCheckOptions& options) {
  if (options.most_numbers < 1 ||
      std::ranges::none_of(inputs, [](const AnyArray& each) { return each.size() > 0; }))
    fail<ArgumentError>(
        "check_gradient has nothing to check: it needs an input with elements, and most_numbers of "
        "at least 1");
  return detail::GradientChecker(work, options).check(inputs);
}

}  // namespace kjit
