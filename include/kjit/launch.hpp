#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kjit/argument.hpp"
#include "kjit/grid.hpp"
#include "kjit/parameter.hpp"

struct CUfunc_st;

namespace kjit {

/// The resources that a kernel uses on a GPU, and what it asks of a launch.
struct KernelAttributes {
  /// How the blocks of a cluster are placed on multiprocessors.
  enum class ClusterScheduling : std::uint8_t { automatic, spread, load_balancing };

  int registers = 0;  ///< For each thread.
  /// For each block, not counting dynamic shared memory.
  int static_shared_bytes = 0;
  int local_bytes = 0;  ///< For each thread.
  /// The constant memory that it uses.
  int constant_bytes = 0;
  /// The largest block that it can be launched with.
  int max_threads_per_block = 0;
  /// The virtual architecture that it was compiled for: 80 for `compute_80`.
  int ptx_version = 0;
  /// The architecture of its machine code: 90 for `sm_90`.
  int binary_version = 0;
  /// Whether it was compiled with `-Xptxas -dlcm=ca`.
  bool caches_loads_in_l1 = false;
  /// The dynamic shared memory that the driver now allows it. A launch raises this when it must.
  int max_dynamic_shared_bytes = 0;
  /// The most that `Grid::shared_bytes` can be: the GPU's limit, less the static shared memory.
  int dynamic_shared_capacity = 0;
  /// What `Kernel::set_shared_carveout` chose; nothing if the driver chooses.
  std::optional<int> shared_carveout{};
  /// The one block size that it takes, from `__block_size__` or PTX's `.reqntid`.
  std::optional<Dim3> required_threads{};
  /// The one cluster size that it takes, from `__cluster_dims__` or `__block_size__`.
  std::optional<Dim3> required_cluster{};
  /// Whether it has `__cluster_dims__`, with or without sizes, and so always runs in clusters.
  bool needs_cluster = false;
  /// The limit on a cluster's blocks that its `__launch_bounds__` set.
  std::optional<int> max_blocks_per_cluster{};
  /// Whether the driver now allows it clusters of more than 8 blocks. A launch sets this when it
  /// must.
  bool allows_non_portable_cluster = false;
  /// How it prefers its clusters to be placed.
  ClusterScheduling cluster_scheduling = ClusterScheduling::automatic;
};

/// One kernel of a Module, usable on any device and from any thread. It keeps its module alive.
///
/// A launch checks every argument, and throws ArgumentError before anything runs. The first launch
/// on a device compiles and loads what it needs. It blocks meanwhile, and can throw CompileError or
/// LoadError. Plain CUDA that uses what the CPU lacks throws UnsupportedError there.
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
  /// How many of this grid's clusters the GPU runs at once; `grid.blocks` does not matter. Loads
  /// and throws as `attributes` does, and as a launch does for the other sizes.
  int cluster_occupancy(const Grid& grid, Device device = current_device()) const;
  /// The block size with the highest occupancy; for a kernel that requires a block, the number of
  /// its threads. Loads and throws as `attributes` does.
  int suggested_block_size(Count dynamic_shared_bytes = 0, Device device = current_device()) const;

  /// Asks that later launches on `device` use `percent` of the L1 cache's memory as shared memory.
  /// It is a hint, and `std::nullopt` leaves the choice to the driver again. Throws ArgumentError
  /// outside 0 to 100, and loads and throws as `attributes` does.
  void set_shared_carveout(std::optional<int> percent, Device device = current_device()) const;

  /// The CUfunction on `device`, valid until the module is reloaded or gone; null on the CPU. For
  /// the dialect, it is the most specialised variant's. This compiles and loads the kernel if need
  /// be. kjit cannot see launches that are made through it, so the caller must order them.
  CUfunc_st* native_handle(Device device = current_device()) const;

  /// Launches a dialect kernel, with one logical thread for each point of `extent`.
  template <class... A>
  void launch(const Extent& extent, const A&... arguments) const {
    run(nullptr, &extent, nullptr, detail::refer_to_each(arguments...));
  }
  /// The same, on `stream`.
  template <class... A>
  void launch(const Stream& stream, const Extent& extent, const A&... arguments) const {
    run(&stream, &extent, nullptr, detail::refer_to_each(arguments...));
  }
  /// Launches a plain CUDA kernel.
  template <std::same_as<Grid> G = Grid, class... A>
  void launch(const G& grid, const A&... arguments) const {
    run(nullptr, nullptr, &grid, detail::refer_to_each(arguments...));
  }
  /// The same, on `stream`.
  template <std::same_as<Grid> G = Grid, class... A>
  void launch(const Stream& stream, const G& grid, const A&... arguments) const {
    run(&stream, nullptr, &grid, detail::refer_to_each(arguments...));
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
    run(nullptr, nullptr, nullptr, detail::refer_to_each(arguments...));
  }

 private:
  friend detail::Access;
  explicit Kernel(std::shared_ptr<detail::LiveKernel> state) : state_(std::move(state)) {}

  void run(const Stream* stream, const Extent* extent, const Grid* grid,
           std::span<const detail::ArgumentRef> arguments) const;
  void run_with(const Stream* stream, const Extent* extent, const Grid* grid,
                std::span<const Argument> arguments) const;

  std::shared_ptr<detail::LiveKernel> state_;
};

}  // namespace kjit
