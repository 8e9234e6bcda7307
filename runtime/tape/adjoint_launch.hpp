#pragma once

#include "runtime/tape/mirrors.hpp"
#include "runtime/tape/saving.hpp"
#include "runtime/tape/step_activity.hpp"

namespace kjit::detail {

/// Where the adjoints of one pass keep what their loops overwrite, once a thread's stack is full.
class LoopStorage {
 public:
  /// If it `can_grow`, a kernel that runs out reports nothing, and the pass must ask.
  LoopStorage(std::size_t bytes, bool can_grow) : bytes_(bytes), can_grow_(can_grow) {}

  /// The last four arguments of an adjoint. With no device, those of one that needs none.
  void add_arguments(std::vector<Argument>& arguments, DeviceState* device);

  /// Waits. Gives a device on which it ran out, or null.
  DeviceState* find_exhausted() const;

 private:
  struct Pool {
    AnyArray claims;
    AnyArray chunks;
  };

  std::size_t bytes_;
  bool can_grow_;
  std::map<DeviceState*, Pool> pools_;
};

/// The backward launch of one recorded launch of a dialect kernel.
class AdjointLaunch {
 public:
  /// Compiles the adjoint's IR, or finds it. Throws if there can be none.
  AdjointLaunch(const Step& step, const StepActivity& activity, Regions& regions);

  bool needs_storage() const;
  /// The arrays that it writes again, as it runs the kernel once more.
  std::vector<const Touch*> rewritten() const;

  void run(Mirrors& mirrors, LoopStorage& storage) const;

 private:
  const Touch* touch_of(std::size_t leaf) const;
  bool is_exclusive(Regions& regions) const;
  const KernelInterface& interface() const { return adjoint_->interface(*step_->launch->device); }

  const Step* step_;
  /// As in AdjointName.
  std::string active_;
  KernelState* adjoint_ = nullptr;
};

}  // namespace kjit::detail
