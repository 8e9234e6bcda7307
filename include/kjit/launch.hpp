#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kjit/argument.hpp"
#include "kjit/grid.hpp"
#include "kjit/parameter.hpp"

namespace kjit {

/// The resources that a kernel uses on a GPU.
struct KernelAttributes {
  int registers = 0;  ///< For each thread.
  /// For each block, not counting dynamic shared memory.
  int static_shared_bytes = 0;
  int local_bytes = 0;  ///< For each thread.
  /// The constant memory that it uses.
  int constant_bytes = 0;
  /// The largest block that it can be launched with.
  int max_threads_per_block = 0;
};

/// One kernel of a Module, usable on any device and from any thread. It keeps its module alive.
///
/// A launch checks every argument, and throws ArgumentError before anything runs. The first launch
/// on a device compiles and loads what it needs. It blocks meanwhile, and can throw CompileError or
/// LoadError. Plain CUDA on the CPU throws UnsupportedError.
///
/// A launch runs on the stream given. Otherwise it runs on the current stream of its arrays'
/// device, or with no arrays, of the current device. It is ordered after kjit's earlier conflicting
/// work on its arrays. On a GPU it returns without waiting; on the CPU, once the kernel has run.
///
/// A dialect kernel takes an extent, and plain CUDA a Grid. A bare braced list is always an extent.
class KJIT_API Kernel {
 public:
  /// An empty handle, which refers to no kernel.
  Kernel() = default;

  /// False for an empty handle.
  explicit operator bool() const { return state_ != nullptr; }
  /// The kernel's name, with any template arguments.
  const std::string& name() const;
  /// The kernel's parameters, which may take a compile to find. Throws ArgumentError for a template
  /// whose arguments are yet to be deduced.
  std::vector<Parameter> parameters() const;

  /// The instantiation that a launch with these arguments would run; for a kernel that needs no
  /// deduction, itself. Throws ArgumentError if deduction fails.
  Kernel deduce(std::span<const Argument> arguments) const;

  /// The resources that the kernel uses; for the dialect, its most specialised variant. This
  /// compiles and loads the kernel if need be. Throws UnsupportedError on the CPU.
  KernelAttributes attributes(Device device = current_device()) const;
  /// How many such blocks one multiprocessor runs at once. Loads and throws as `attributes` does.
  int occupancy(Count threads_per_block, Count dynamic_shared_bytes = 0,
                Device device = current_device()) const;
  /// The block size with the highest occupancy. It ignores a block size that the kernel requires.
  /// Loads and throws as `attributes` does.
  int suggested_block_size(Count dynamic_shared_bytes = 0, Device device = current_device()) const;

  /// Launches a dialect kernel, with one logical thread for each point of `extent`.
  template <class... A>
  void launch(const Extent& extent, const A&... arguments) const {
    run(nullptr, &extent, nullptr, refer_to(arguments...));
  }
  /// The same, on `stream`.
  template <class... A>
  void launch(const Stream& stream, const Extent& extent, const A&... arguments) const {
    run(&stream, &extent, nullptr, refer_to(arguments...));
  }
  /// Launches a plain CUDA kernel.
  template <std::same_as<Grid> G = Grid, class... A>
  void launch(const G& grid, const A&... arguments) const {
    run(nullptr, nullptr, &grid, refer_to(arguments...));
  }
  /// The same, on `stream`.
  template <std::same_as<Grid> G = Grid, class... A>
  void launch(const Stream& stream, const G& grid, const A&... arguments) const {
    run(&stream, nullptr, &grid, refer_to(arguments...));
  }

  /// Launches a dialect kernel, with arguments whose number or types are known only at run time.
  void launch_with(const Extent& extent, std::span<const Argument> arguments) const {
    run_with(nullptr, &extent, nullptr, arguments);
  }
  /// The same, on `stream`.
  void launch_with(const Stream& stream, const Extent& extent,
                   std::span<const Argument> arguments) const {
    run_with(&stream, &extent, nullptr, arguments);
  }
  /// Launches a plain CUDA kernel, with arguments that are known only at run time.
  template <std::same_as<Grid> G = Grid>
  void launch_with(const G& grid, std::span<const Argument> arguments) const {
    run_with(nullptr, nullptr, &grid, arguments);
  }
  /// The same, on `stream`.
  template <std::same_as<Grid> G = Grid>
  void launch_with(const Stream& stream, const G& grid, std::span<const Argument> arguments) const {
    run_with(&stream, nullptr, &grid, arguments);
  }

  /// Checks the arguments, and builds and loads what a launch with them would need, but runs
  /// nothing. Throws as a launch does.
  template <class... A>
  void prepare(const A&... arguments) const {
    run(nullptr, nullptr, nullptr, refer_to(arguments...));
  }

 private:
  friend detail::Access;
  explicit Kernel(std::shared_ptr<detail::KernelState> state) : state_(std::move(state)) {}

  template <class... A>
  static std::array<detail::ArgumentRef, sizeof...(A)> refer_to(const A&... arguments) {
    return {detail::refer_to(arguments)...};
  }

  void run(const Stream* stream, const Extent* extent, const Grid* grid,
           std::span<const detail::ArgumentRef> arguments) const;
  void run_with(const Stream* stream, const Extent* extent, const Grid* grid,
                std::span<const Argument> arguments) const;

  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace kjit
