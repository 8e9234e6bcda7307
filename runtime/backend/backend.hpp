#pragma once

// What the runtime asks of a kind of device. A back end carries out plans and decides nothing:
// ordering, lifetimes and checks are the same for all, and live above it. Any member may throw
// DeviceError; no destructor throws.

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compiler/artifact/artifact.hpp"
#include "compiler/artifact/convention/launch_geometry.hpp"
#include "kjit/device.hpp"
#include "kjit/launch.hpp"
#include "kjit/memory.hpp"
#include "runtime/backend/surroundings.hpp"
#include "runtime/plan/accumulation.hpp"
#include "runtime/plan/algorithm_plan.hpp"
#include "runtime/plan/control.hpp"
#include "runtime/plan/elements.hpp"
#include "runtime/plan/grid_plan.hpp"
#include "runtime/plan/tensor_map_plan.hpp"
#include "runtime/plan/texture_plans.hpp"

namespace kjit::detail {

class DeviceBackend;

/// The base of classes that are used only through pointers.
struct Interface {
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

/// A point in a queue.
struct Marker : Interface {
  virtual bool is_reached() = 0;
  virtual void wait() = 0;
  virtual double milliseconds_since(Marker& start) = 0;
  virtual void* native_handle() = 0;
};

/// A kernel that is ready to launch.
struct Function : Interface {
  /// Throws ArgumentError, stating the limit, unless the function can run with this grid.
  virtual GridPlan prepare(const Grid& grid, const std::string& name) = 0;
  virtual KernelAttributes attributes() = 0;
  virtual int occupancy(std::int64_t threads, std::int64_t shared_bytes,
                        const std::string& name) = 0;
  virtual int cluster_occupancy(const Grid& grid, const std::string& name) = 0;
  virtual int suggested_block_size(std::int64_t shared_bytes, const std::string& name) = 0;
  virtual void set_shared_carveout(std::optional<int> percent) = 0;
  /// Whether the CPU's scheduler runs it, so that its launches need Surroundings.
  virtual bool is_scheduled() const { return false; }
  virtual void* native_handle() = 0;
};

/// An artifact, loaded.
struct Library : Interface {
  virtual std::unique_ptr<Function> function(const EntryPoint& entry) = 0;
  /// Where a variable is on the device.
  virtual std::span<std::byte> variable(const std::string& symbol) = 0;
  /// Where they all start, for PTX on the CPU.
  virtual std::byte* all_variables() { return nullptr; }
  virtual void* native_handle() = 0;
};

struct Launch {
  Function* function;
  /// Null for a dialect kernel, whose `arguments` start with its launch context.
  const GridPlan* grid;
  std::span<std::byte> arguments;
  std::span<const std::uint32_t> offsets;
  /// No argument is aligned to more than 16 bytes, so every device lays them out as `arguments`
  /// does.
  bool is_word_aligned;
  /// For a dialect kernel on a GPU.
  LaunchGrid dialect_grid{};
  unsigned shared_bytes = 0;
  const Surroundings* surroundings = nullptr;
};

/// For GPU code, of the dialect too.
inline GridPlan grid_of(const Launch& launch) {
  if (launch.grid != nullptr) return *launch.grid;
  const auto& [x, y, z, width, height] = launch.dialect_grid;
  return {.grid = {x, y, z}, .threads = {width, height, 1}, .shared_bytes = launch.shared_bytes};
}

struct Transfer {
  void* destination;
  DeviceBackend* destination_gpu;  // Null for the host.
  const void* source;
  DeviceBackend* source_gpu;
  std::size_t bytes;
  bool captured;
  bool pageable;
};

/// What a queue recorded between `begin_capture` and `end_capture`.
struct Recording : Interface {};

/// A graph is a sequence of these, the first and the last of them recordings.
struct Piece {
  /// If this is null, it is a branch: `body` runs if the flag is raised, or for as long as it is.
  std::shared_ptr<const Recording> recording{};
  BranchFlag flag{};
  bool repeats = false;
  std::vector<Piece> body{};
  /// A loop also ends once one of these is raised, or filled: a failed thread may never lower its
  /// flag.
  std::vector<BranchFlag> faults{};
  std::vector<std::shared_ptr<ErrorSlot>> errors{};
};

/// A graph that is ready to replay.
struct Executable : Interface {
  virtual void* native_handle() { return nullptr; }
  virtual void* native_executable() { return nullptr; }
};

/// A stream. Its callers serialise the calls that queue work.
struct Queue : Interface {
  virtual void launch(const Launch& launch) = 0;
  /// Contiguous bytes. One side is on this queue's device.
  virtual void transfer(const Transfer& transfer) = 0;
  virtual void copy(const CopyPlan& plan) = 0;
  virtual void fill(const FillPlan& plan) = 0;
  virtual void accumulate(const AccumulatePlan& plan) = 0;
  /// It needs only the plan's kind, count, and sizes of elements.
  virtual std::size_t workspace_bytes(const AlgorithmPlan& plan) = 0;
  virtual void compute(const AlgorithmPlan& plan) = 0;
  /// Contiguous memory, with a pattern of 1, 2 or 4 bytes to which it is aligned.
  virtual void set(void* data, std::span<const std::byte> pattern, std::size_t count) = 0;
  /// Host work in stream order. It must not call the driver, and must outlive its runs.
  virtual void call(const std::function<void()>& work) = 0;
  /// Notes the time at which a run starts, or ends.
  virtual void stamp(Stamps& stamps, bool is_end) = 0;

  /// In a capture, a marker only forks and joins streams, unless `on_replay`.
  virtual void record(Marker& marker, bool on_replay) = 0;
  /// The marker is of the same kind of device.
  virtual void wait(Marker& marker) = 0;
  virtual void synchronize() = 0;
  virtual bool is_idle() = 0;

  /// With `may_defer`, no other code has the native handle, and the result is to update a graph.
  /// The queue may then leave the driver out of it, until it is asked for that handle or
  /// `capture_id`.
  virtual void begin_capture(bool may_defer) = 0;
  /// Leaves the queue usable even if it throws.
  virtual std::unique_ptr<Recording> end_capture() = 0;
  virtual void replay(Executable& executable) = 0;
  /// Adds what was recorded earlier to the capture that the queue is in.
  virtual void embed(const std::shared_ptr<const Recording>& recording) = 0;
  /// Identifies the capture that the queue is in, whoever began it; 0 for none.
  virtual std::uint64_t capture_id() = 0;
  /// Has the graph being captured call `on_destroy`, maybe in a driver callback, when it is gone.
  virtual void attach_to_capture(std::function<void()> on_destroy) = 0;

  /// Whether its handle means another stream in each thread.
  virtual bool is_per_thread() const { return false; }
  /// Tells such a queue that the calling thread is about to give it work.
  virtual void admit_thread() {}
  virtual int priority() = 0;
  virtual void* native_handle() = 0;
};

/// Stream-ordered allocation.
struct Pool : Interface {
  /// Null when there is no memory.
  virtual void* allocate(std::size_t bytes, Queue& queue) = 0;
  virtual void free(void* data, std::size_t bytes, Queue& queue) = 0;
  virtual std::uint64_t release_threshold() = 0;
  /// With no size, it follows the bytes in use.
  virtual void set_release_threshold(std::optional<std::uint64_t> bytes) = 0;
  virtual PoolUsage usage() = 0;
  virtual void trim(std::size_t keep) = 0;
  virtual bool is_accessible_from(DeviceBackend& accessor) = 0;
  virtual void set_accessible_from(DeviceBackend& accessor, bool enabled) = 0;
};

/// A CUDA array, with its texture and surface objects.
struct TexelStorage : Interface {
  virtual std::uint64_t add_texture(const TextureOptions& options) = 0;
  /// Throws ArgumentError for an array beyond the limits on surfaces.
  virtual std::uint64_t add_surface() = 0;
  /// All the texels, from or to contiguous memory of the same device.
  virtual void copy(void* linear, bool into_texels, Queue& queue) = 0;
};

/// A texture object over ordinary memory.
struct LinearTexture : Interface {
  virtual std::uint64_t handle() = 0;
};

/// Memory that a context sets aside for kernels.
enum class Reserve : std::uint8_t { heap, stack, printf_buffer };

struct Properties {
  std::string id;
  std::string name;
  int ordinal = -1;
  ComputeCapability capability;
  int multiprocessors = 0;
  std::size_t total_memory = 0;
  bool has_pools = false;
  /// Whether it is a GPU's primary context.
  bool is_primary = false;
};

/// Memory from every back end is aligned to this.
inline constexpr std::size_t allocation_alignment = 256;

class DeviceBackend : public Interface {
 public:
  virtual Properties properties() = 0;
  virtual std::size_t free_memory() = 0;
  virtual void* native_handle() = 0;
  /// Whether the program has destroyed or reset the context.
  virtual bool is_gone() { return false; }
  /// False then, and in a forked child.
  virtual bool is_usable() = 0;
  virtual void synchronize() = 0;
  virtual std::size_t reserved(Reserve reserve) = 0;
  /// False if the driver refuses. It may also set another size than was asked for.
  virtual bool try_reserve(Reserve reserve, std::size_t bytes) = 0;
  /// Runs the program's own code with this device's context current.
  virtual void run_in_context(const std::function<void()>& work) = 0;

  virtual std::unique_ptr<Queue> create_queue(int priority) = 0;
  virtual std::unique_ptr<Queue> wrap_queue(void* handle) = 0;
  virtual std::unique_ptr<Marker> create_marker(bool timing) = 0;
  /// It reuses what it can of `replaced`, which may be null, and is then not to be replayed again.
  /// The pieces must outlive the result.
  virtual std::unique_ptr<Executable> instantiate(const std::vector<Piece>& pieces,
                                                  Executable* replaced) = 0;
  virtual std::unique_ptr<TexelStorage> create_texels(const Texels& texels) = 0;
  virtual LinearTextureLimits linear_texture_limits() = 0;
  virtual std::unique_ptr<LinearTexture> create_texture(const LinearTexturePlan& plan,
                                                        const TextureOptions& options) = 0;
  virtual void encode_tensor_map(const TensorMapPlan& plan,
                                 std::span<std::byte, TensorMap::size_bytes> map) = 0;
  virtual std::unique_ptr<Library> load(const Artifact& artifact, const std::string& name) = 0;

  /// Null when there is no memory.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void free(void* data) = 0;
  /// Host memory that every GPU can reach. Null when there is none.
  virtual void* allocate_pinned(std::size_t bytes) = 0;
  virtual void free_pinned(void* data) = 0;
  /// Only where `has_pools`.
  virtual Pool& pool() = 0;

  /// These three are about `owner`'s plain memory, on another GPU, as seen from this device.
  virtual bool can_reach(DeviceBackend& owner) = 0;
  virtual bool reaches(DeviceBackend& owner) = 0;
  virtual void set_reaches(DeviceBackend& owner, bool enabled) = 0;
};

}  // namespace kjit::detail
