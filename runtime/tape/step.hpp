#pragma once

#include <variant>

#include "kjit/tape.hpp"
#include "runtime/module/module_state.hpp"
#include "runtime/stream/recorder.hpp"

namespace kjit::detail {

/// A Part that holds no count of its memory, which would cost a recorded launch dearly.
struct PartView {
  const std::shared_ptr<Allocation>& memory;
  Bytes bytes;
  bool is_table;
};

/// What a step does with one array.
struct Touch {
  /// Of a launch's; the variables come after the last.
  static constexpr int no_leaf = -1;

  std::shared_ptr<ArrayState> array;
  ArrayUse usage;
  int leaf = no_leaf;
  /// Whether the step takes it for something that may hold floating-point numbers.
  bool is_real = true;

  /// Calls `visit(part, usage)` with each block of memory: its elements', and its index arrays'.
  template <class Visit>
  void for_each_part(const Visit& visit) const {
    if (array->size == 0) return;
    if (array->memory) visit(PartView{array->memory, array->extent_in_memory(), false}, usage);
    for (const Part& part : array->parts) {
      if (part.bytes.begin != part.bytes.end)
        visit(PartView{part.memory, part.bytes, part.is_table},
              part.is_table ? ArrayUse{.reads = true} : usage);
    }
  }
};

/// A launch as it was asked for.
struct RecordedLaunch {
  std::shared_ptr<ModuleState> module;
  KernelState* kernel;
  DeviceState* device;
  std::variant<Extent, Grid> shape;
  /// A pack of them all.
  Argument arguments;

  /// Launches that kernel in the same shape, on the current stream.
  void launch(KernelState& other, std::span<const ArgumentRef> given) const;
};

/// Some memory as it was, in a copy.
struct Saved {
  Elements original;
  Elements copy;
};

struct Step {
  using Kind = Operation::Kind;

  Kind kind = Kind::fill;
  const char* name = "";
  /// For an Operation: what it reads, then what it writes, then what it makes.
  std::vector<Touch> touches{};
  /// What it overwrote that an earlier step, or this one, needs.
  std::vector<Saved> saved{};
  std::optional<RecordedLaunch> launch{};
  /// Does it again, unless it is a launch.
  std::function<void()> again{};
  std::function<void(const Gradients&)> backward{};

  void run_again() const;
  std::string describe() const { return launch ? "the launch of " + launch->kernel->name() : name; }
  /// Whether its derivative depends on what it reads.
  bool needs_values() const {
    return kind == Kind::launch || kind == Kind::dot || kind == Kind::custom;
  }
};

/// False for integers, and for the 8-bit types, which have no gradient.
bool may_hold_reals(DType type);

/// The array as it is now, even if a reload later moves it.
std::shared_ptr<ArrayState> held(const AnyArray& array);

/// Throws as the launch would for too few arguments, or too many.
Step describe_launch(KernelState& kernel, const LaunchRequest& request);

/// The stream for a tape's own work on that device's memory.
Stream tape_stream(DeviceState& device);

/// New, contiguous memory for a tape's own use.
Elements tape_array(DeviceState& device, bool is_pinned, DType type, const Shape& shape);

}  // namespace kjit::detail
