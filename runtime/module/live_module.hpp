#pragma once

// What Module and Kernel handles point to. A reload replaces the ModuleState beneath them.

#include "runtime/module/module_source.hpp"
#include "runtime/module/module_state.hpp"
#include "support/gate.hpp"

namespace kjit::detail {

/// A handle that runs whichever version of a module is current.
struct Follower : Interface {
  /// Throws if it could not run `next`. True if it has compiled the source to find out.
  virtual bool check(const std::shared_ptr<ModuleState>& next) = 0;
  /// Drops all that it has of the last version. The gate is closed.
  virtual void forget() = 0;
};

class LiveModule {
 public:
  explicit LiveModule(ModuleSource source);

  /// While a thread is inside, the version stays, and so do its variables. Every launch goes in.
  Gate& gate() { return gate_; }
  /// Only inside the gate.
  const std::shared_ptr<ModuleState>& current() const { return version_; }

  // Only outside it.

  std::shared_ptr<ModuleState> version();
  ModuleSource source();
  bool reload();

  /// It is not kept alive.
  void add_follower(const std::shared_ptr<Follower>& follower);

  /// Whether it has gone into `Module::link`, and so may not load alone.
  std::atomic<bool> is_part = false;

 private:
  std::vector<std::shared_ptr<Follower>> followers();

  Gate gate_;
  std::shared_ptr<ModuleState> version_;
  ModuleSource source_;
  Mutex reloading_;
  Mutex followers_mutex_;
  std::vector<std::weak_ptr<Follower>> followers_;
};

class LiveKernel : public Follower {
 public:
  /// Throws ArgumentError if there is no such kernel.
  static std::shared_ptr<LiveKernel> make(const std::shared_ptr<LiveModule>& module,
                                          std::string_view name);
  LiveKernel(std::shared_ptr<LiveModule> module, KernelState& kernel)
      : module_(std::move(module)), name_(kernel.name()), kernel_(&kernel) {}

  const std::shared_ptr<LiveModule>& module() const { return module_; }
  const std::string& name() const { return name_; }

  /// Calls `work` with the kernel as it is now, inside the gate.
  template <class Work>
  [[gnu::always_inline]] auto with(const Work& work) {
    const Gate::Inside inside(module_->gate());
    KernelState* kernel = kernel_.load(std::memory_order_acquire);
    if (kernel == nullptr) [[unlikely]]
      kernel_ = kernel = &module_->current()->kernel(name_);
    return work(*kernel);
  }

  bool check(const std::shared_ptr<ModuleState>& next) override;
  void forget() override { kernel_ = nullptr; }

 private:
  std::shared_ptr<LiveModule> module_;
  std::string name_;
  std::atomic<KernelState*> kernel_;
};

Module make_module(ModuleSource source);

inline LiveModule& state_of(const Module& module) { return Access::state(module, "Module"); }
inline std::shared_ptr<ModuleState> version_of(const Module& module) {
  return state_of(module).version();
}

}  // namespace kjit::detail
