#pragma once

// Which launches share a result of tuning.

#include "compiler/artifact/winner.hpp"
#include "kjit/tuner.hpp"
#include "runtime/module/kernel_state.hpp"

namespace kjit::detail {

/// 0 for 0; else one more than the exponent of the nearest power of two.
constexpr int size_class(std::int64_t size) {
  constexpr std::uint64_t root_of_two = 0xb504f333f9de6484;  // Times 2^63.
  const auto bits = static_cast<std::uint64_t>(size);
  const int zeros = std::countl_zero(bits);
  return bits == 0 ? 0 : 64 - zeros + (bits << zeros > root_of_two ? 1 : 0);
}

/// One launch of a Tuner.
struct TunedLaunch {
  const Stream* stream;
  const ShapeRef* shape;
  std::span<const ArgumentRef> arguments;

  /// Calls `work` with the launch that a choice makes of it.
  template <class Work>
  [[gnu::always_inline]] auto with(const Choice& choice, const Work& work) const {
    if (shape->call == nullptr)
      return work(LaunchRequest{stream, shape->extent, shape->grid, arguments});
    const LaunchShape made = shape->call(shape->callable, choice);
    return work(
        LaunchRequest{stream, std::get_if<Extent>(&made), std::get_if<Grid>(&made), arguments});
  }
};

LaunchClass class_of(const LaunchRequest& request);

/// The same as one number, which allocates nothing. It is not to be stored.
std::uint64_t quick_class_of(const LaunchRequest& request);

/// For a bundle: the winners in the order of how well they suit a launch. The same kind of device
/// comes first, then the same types, layouts, model and space, and then the nearest size.
std::vector<Winner> nearest_first(std::vector<Winner> winners, const Winner& question);

}  // namespace kjit::detail
