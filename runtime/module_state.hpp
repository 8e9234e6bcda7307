#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "compiler/client/program.hpp"
#include "runtime/device_state.hpp"
#include "runtime/kernel_state.hpp"
#include "runtime/resource.hpp"

namespace kjit::detail {

/// An artifact on one device. It is unloaded after its last launch has run.
class LoadedCode : public Resource {
 public:
  LoadedCode(DeviceState& device, std::shared_ptr<const Artifact> artifact,
             const std::string& name);
  ~LoadedCode() override;

  Library& library() const { return *library_; }

 private:
  DeviceState* device_;
  std::shared_ptr<const Artifact> artifact_;
  std::shared_ptr<Library> library_;
};

class ModuleState {
 public:
  explicit ModuleState(std::shared_ptr<Program> program) : program_(std::move(program)) {}

  Program& program() const { return *program_; }
  Target target_for(const DeviceState& device) const;

  /// Throws ArgumentError if there is no such kernel. It lives as long as this module.
  KernelState& kernel(std::string_view name);

  /// Loads the artifact, unless it is on the device already.
  LoadedCode& load(DeviceState& device, const std::shared_ptr<const Artifact>& artifact);

  /// The target to ask about a kernel's existence and parameters when no device has been named.
  std::optional<Target> likely_target() const;

 private:
  std::shared_ptr<Program> program_;
  std::mutex mutex_;
  std::map<std::pair<DeviceState*, const Artifact*>, std::shared_ptr<LoadedCode>> loaded_;
  /// By each spelling that has been asked for.
  std::map<std::string, std::shared_ptr<KernelState>, std::less<>> kernels_;
};

}  // namespace kjit::detail
