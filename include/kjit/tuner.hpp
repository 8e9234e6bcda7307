#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <variant>

#include "kjit/choice.hpp"
#include "kjit/launch.hpp"

namespace kjit {

/// A floating-point result `x` agrees with the first candidate's `r` if `|x - r|` is at most
/// `absolute + relative * |r|`.
struct TuningTolerance {
  /// The part that grows with the number.
  double relative = 0;
  /// The part that does not.
  double absolute = 0;
};

/// How far tuning has come.
struct TuningProgress {
  /// The candidates that have been tried.
  std::uint64_t done = 0;
  /// The candidates in all. In a space of over 4096, those that the filter refuses count too.
  std::uint64_t total = 0;
  /// The part of the budget that is spent, from 0 to 1.
  double budget_used = 0;
};

/// How a Tuner tunes.
struct TuningOptions {
  /// Whether a choice is worth trying. It must always give the same answer.
  std::function<bool(const Choice&)> filter{};
  /// About how long one tuning may take. A space that takes longer is searched.
  std::chrono::duration<double> budget{30};
  /// By default, enough for a sum whose terms were added in another order.
  std::optional<TuningTolerance> tolerance{};
  /// Turn this off where right results differ, as when atomics decide their order.
  bool compares_results = true;
  /// Called after each candidate, on the thread that launches.
  std::function<void(const TuningProgress&)> progress{};
  /// Tunes even if a result is stored, and replaces that, at the remote cache too.
  bool replaces_stored = false;
};

namespace detail {

using LaunchShape = std::variant<Extent, Grid>;

/// A Grid, or a callable that makes a Grid or an extent from a Choice.
template <class S>
concept TunedShape = std::same_as<S, Grid> || std::invocable<const S&, const Choice&>;

/// The shape of a launch in progress. It refers to the caller's value.
struct ShapeRef {
  const Extent* extent = nullptr;
  const Grid* grid = nullptr;
  const void* callable = nullptr;
  LaunchShape (*call)(const void* callable, const Choice& choice) = nullptr;
};

/// `shape` points to the caller's value, which may be a function.
template <class S>
ShapeRef refer_to_shape(const S* const& shape) {
  if constexpr (std::same_as<S, Grid>) {
    return {.grid = shape};
  } else {
    return {.callable = static_cast<const void*>(&shape),
            .call = [](const void* callable, const Choice& choice) {
              const S& make = **static_cast<const S* const*>(callable);
              using Made = std::remove_cvref_t<decltype(make(choice))>;
              return LaunchShape(
                  std::in_place_type<std::conditional_t<std::same_as<Made, Grid>, Grid, Extent>>,
                  make(choice));
            }};
  }
}

}  // namespace detail

/// A kernel with a space of candidates, from `Module::tune`. It is a shared handle, safe to use
/// from any thread, and keeps its module alive.
///
/// A launch runs the fastest candidate for its device and for the types, layouts and rough sizes of
/// its arguments. The first such launch looks for a stored result. If there is none, it times the
/// candidates on copies of what the kernel may write, and blocks meanwhile. Either way, the
/// caller's arrays see exactly one launch. In a capture nothing is tuned: with no stored result,
/// the first candidate runs, with a warning.
///
/// Launches throw as a Kernel's do. Tuning also throws ArgumentError for a name of the space that
/// nothing uses, or an address whose array was not declared; and ArgumentError or CompileError,
/// with the reasons, if no candidate works.
class KJIT_API Tuner {
 public:
  /// An empty handle, which refers to no tuner.
  Tuner() = default;

  /// False for an empty handle.
  explicit operator bool() const { return state_ != nullptr; }

  /// Launches a dialect kernel.
  template <class... A>
  void launch(const Extent& extent, const A&... arguments) const {
    run(nullptr, {.extent = &extent}, detail::refer_to_each(arguments...));
  }
  /// The same, on `stream`.
  template <class... A>
  void launch(const Stream& stream, const Extent& extent, const A&... arguments) const {
    run(&stream, {.extent = &extent}, detail::refer_to_each(arguments...));
  }
  /// Launches with a Grid, or with the Grid or extent that a callable makes from each `Choice`.
  template <detail::TunedShape S, class... A>
  void launch(const S& shape, const A&... arguments) const {
    run(nullptr, detail::refer_to_shape<S>(&shape), detail::refer_to_each(arguments...));
  }
  /// The same, on `stream`.
  template <detail::TunedShape S, class... A>
  void launch(const Stream& stream, const S& shape, const A&... arguments) const {
    run(&stream, detail::refer_to_shape<S>(&shape), detail::refer_to_each(arguments...));
  }

  /// Launches a dialect kernel, with arguments whose number or types are known only at run time.
  void launch_with(const Extent& extent, std::span<const Argument> arguments) const {
    run_with(nullptr, {.extent = &extent}, arguments);
  }
  /// The same, on `stream`.
  void launch_with(const Stream& stream, const Extent& extent,
                   std::span<const Argument> arguments) const {
    run_with(&stream, {.extent = &extent}, arguments);
  }
  /// The same, with a Grid or a callable.
  template <detail::TunedShape S>
  void launch_with(const S& shape, std::span<const Argument> arguments) const {
    run_with(nullptr, detail::refer_to_shape<S>(&shape), arguments);
  }
  /// The same, on `stream`.
  template <detail::TunedShape S>
  void launch_with(const Stream& stream, const S& shape,
                   std::span<const Argument> arguments) const {
    run_with(&stream, detail::refer_to_shape<S>(&shape), arguments);
  }

  /// What the latest launch, of any thread, ran. Throws ArgumentError before the first.
  TuningResult last() const;

  /// The first candidate that compiles for the current device, in a module of its own. It tells
  /// which parameters the kernel has. Throws the first one's error if there is none.
  Kernel first_candidate() const;

 private:
  friend detail::Access;
  explicit Tuner(std::shared_ptr<detail::TunerState> state) : state_(std::move(state)) {}

  void run(const Stream* stream, const detail::ShapeRef& shape,
           std::span<const detail::ArgumentRef> arguments) const;
  void run_with(const Stream* stream, const detail::ShapeRef& shape,
                std::span<const Argument> arguments) const;

  std::shared_ptr<detail::TunerState> state_;
};

}  // namespace kjit
