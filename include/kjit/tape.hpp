#pragma once

// Gradients: record some work, and then run it backwards.

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "kjit/array.hpp"

namespace kjit {

namespace detail {
class BackwardPass;
class TapeState;
}  // namespace detail

/// How `record` keeps what the backward pass needs.
struct TapeOptions {
  /// Saves overwritten arrays only now and then, and has `backward` run the work in between again.
  /// What is saved then grows as the square root of the number of steps.
  bool checkpoints = false;
  /// The storage for kernels' long loops to start with. It grows as needed, but not in a capture.
  std::size_t loop_bytes = std::size_t{64} << 20;
};

/// Recorded work. It is a shared handle, and keeps the work's arrays and modules alive.
class KJIT_API Tape {
 public:
  /// An empty handle.
  Tape() = default;

  /// False for an empty handle.
  explicit operator bool() const { return state_ != nullptr; }

  /// Adds the gradient of `loss`'s first element to that of each array that has one. For an array
  /// that the work overwrote, this is by the values that it had before. The arrays end as the work
  /// left them.
  ///
  /// Before it changes a gradient, it throws CompileError for a kernel that cannot be
  /// differentiated, UnsupportedError for other such work, and ArgumentError if an array was
  /// changed outside the tape.
  void backward(const AnyArray& loss) const;

  /// The same, but it starts from the gradients as they are. That of a result is used up.
  void backward() const;

  /// The number of launches, copies, fills and algorithms.
  std::size_t size() const;
  /// The memory that holds overwritten values.
  std::size_t saved_bytes() const;

 private:
  friend detail::Access;
  explicit Tape(std::shared_ptr<detail::TapeState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::TapeState> state_;
};

/// Runs `work`, and records what this thread queues meanwhile. Throws UnsupportedError inside
/// another recording.
KJIT_API Tape record(const std::function<void()>& work, const TapeOptions& options = {});

/// What the second function of `with_backward` gets. It is valid only during that call. Each member
/// takes an array that the forward work used, or throws ArgumentError.
class KJIT_API Gradients {
 public:
  /// The array's gradient, to add to.
  AnyArray operator[](const AnyArray& array) const;
  /// For a result that the work overwrote: a contiguous copy of its gradient, which is then zero.
  AnyArray take(const AnyArray& array) const;
  /// The values that the array had before the work. It holds those from after it.
  AnyArray before(const AnyArray& array) const;

 private:
  friend detail::Access;
  explicit Gradients(detail::BackwardPass& pass) : pass_(&pass) {}

  detail::BackwardPass* pass_;
};

/// Runs `forward`. A tape does not differentiate that work, such as a launch of plain CUDA, but
/// calls `backward` in its place. The tape keeps a copy of `backward`, so capture by value.
KJIT_API void with_backward(const std::function<void()>& forward,
                            std::function<void(const Gradients&)> backward);

/// The name of a dialect kernel's adjoint. Put it among `CompileOptions::name_expressions` to have
/// it compiled ahead, or saved in a bundle.
KJIT_API std::string adjoint_of(std::string_view kernel);

}  // namespace kjit
