#pragma once

#include <array>
#include <atomic>
#include <list>

#include "compiler/client/programs/program.hpp"
#include "runtime/module/instances.hpp"
#include "runtime/module/packing.hpp"
#include "runtime/module/reducing_launch.hpp"
#include "runtime/stream/profiler.hpp"
#include "support/mutex.hpp"

namespace kjit::detail {

class LoadedCode;

/// What to launch, and where. With neither an extent nor a grid, it is only prepared.
struct LaunchRequest {
  const Stream* stream;
  const Extent* extent;
  const Grid* grid;
  std::span<const ArgumentRef> arguments;
};

/// Where it runs.
DeviceState& device_for(const LaunchRequest& request, const Program& program);

/// One kernel of a module. After the first launch on a device, a launch there hashes nothing,
/// and unless it can fail a check, allocates nothing and takes no lock but its stream's.
///
/// kernel_state.cpp loads its variants, specialise.cpp those with constants, and launch.cpp
/// launches.
class KernelState {
 public:
  /// `open_template` is null unless the name leaves template arguments to deduce.
  KernelState(ModuleState& module, std::string name, const KernelTemplate* open_template);

  ModuleState& module() const { return *module_; }
  const std::string& name() const { return name_; }

  /// This kernel, or the instantiation of it that the arguments call for.
  KernelState& select(std::span<const ArgumentRef> arguments) {
    return instances_ ? instances_->select(arguments) : *this;
  }

  void launch(const LaunchRequest& request);

  const KernelInterface& interface(DeviceState& device) { return on(device); }
  const Signature& signature(DeviceState& device) { return on(device).signature; }
  /// For plain CUDA: whether the kernel could reach a variable by its name.
  bool has_variables_in_code(DeviceState& device);
  /// The usable ones that it has been asked about.
  std::vector<DeviceState*> devices();
  /// Loads the variants that `old` has loaded there, with its settings.
  void load_like(KernelState& old, DeviceState& device);

  /// Builds and loads every variant.
  void load(DeviceState& device);

  /// The contiguous variant if there is one, loaded.
  Function& function(DeviceState& device);

  /// For every variant, those that are loaded later too.
  void set_shared_carveout(DeviceState& device, std::optional<int> percent);

  /// The storage that its adjoint's loops have had to grow to.
  std::atomic<std::size_t> loop_bytes = 0;

 private:
  /// The limits of a launch that `pack_if_plain` serves.
  static constexpr std::size_t most_plain_arguments = 63;
  static constexpr std::size_t most_plain_bytes = 4096;

  struct Entry {
    PackingPlan plan;
    Constants constants;
    const Entry* next_special = nullptr;
    /// Set, after all below it, once the code is loaded.
    std::atomic<bool> is_ready = false;
    std::unique_ptr<Function> function;
    /// What a launch claims; it holds the code.
    std::shared_ptr<Resource> tracked;
    /// The code too, if it has variables that arrays can be made over; else null.
    LoadedCode* code_with_variables = nullptr;
    /// Null in a trial of tuning.
    std::shared_ptr<const WorkLabel> label;
    KernelTraits traits;
    unsigned threads = dialect_block_size;
    bool can_fail = false;
    /// Then a dialect kernel's launch needs a grid. The CPU can run such code too.
    bool is_gpu_code = false;
    Allocation* variables = nullptr;
    /// Whether the CPU's scheduler runs it.
    bool is_scheduled = false;
    /// For the reducing variant's GPU code.
    SweepRoom room;
  };

  struct OnDevice : KernelInterface {
    DeviceState* device = nullptr;
    OnDevice* next = nullptr;
    bool takes_extent = false;
    std::array<Entry, variant_count> entries;
    /// The entry for `pack_if_plain`, once it is ready, if the kernel has one.
    std::atomic<const Entry*> plain = nullptr;
    /// Those with constants compiled in; and the same, linked for readers that take no lock.
    std::list<Entry> special;
    std::atomic<const Entry*> first_special = nullptr;
    std::atomic<bool> is_full = false;
    std::optional<int> shared_carveout;

    Entry& entry(Variant variant) { return entries[static_cast<std::size_t>(variant)]; }
  };

  OnDevice& on(DeviceState& device);
  OnDevice& add(DeviceState& device);
  void make_ready(OnDevice& here, Entry& entry);
  void load_entry(OnDevice& here, Entry& entry);
  /// The entry for the constants among `leaves`, as `buffer` holds them; null if there are none, or
  /// too many such entries.
  const Entry* specialised(OnDevice& here, const PackingPlan& plan,
                           std::span<const ArgumentRef> leaves, const std::byte* buffer);
  [[noreturn]] void refuse_extent(const KernelTraits& traits, const Extent& extent) const;
  void launch_in_general(const LaunchRequest& request, OnDevice& here);
  /// For a launch that can fail a check, or is profiled.
  static void submit_watched(StreamState& stream, const Entry& entry, Launch launch,
                             std::span<const ArgumentRef> arguments, abi::LaunchContext context,
                             std::span<const Need> needs);
  void run(const LaunchRequest& request, const OnDevice& here, const Entry& entry,
           std::byte* buffer, std::span<const Need> needs, Tables tables) const;
  /// For dense arguments in `buffer`; see `plan_reductions`.
  std::optional<Tables> reduces(const LaunchRequest& request, OnDevice& here,
                                const std::byte* buffer) const;

  ModuleState* module_;
  std::string name_;
  std::unique_ptr<Instances> instances_;
  Mutex mutex_;
  std::list<OnDevice> devices_;
  /// The same items, linked for readers that take no lock.
  std::atomic<OnDevice*> first_ = nullptr;
};

}  // namespace kjit::detail
