#pragma once

#include <map>

#include "compiler/artifact/image/image.hpp"
#include "runtime/backend/backend.hpp"
#include "runtime/backend/cuda/context.hpp"

namespace kjit::detail {

class CudaLibrary : public Library {
 public:
  using DemandsBySymbol = std::map<std::string, LaunchDemands>;

  /// `image` is whole, and ends in NUL if it is PTX. Throws LoadError.
  CudaLibrary(Context& context, const void* image, std::string name, DemandsBySymbol demands = {});

  CUfunction find(const std::string& symbol) const;
  std::unique_ptr<Function> function(const EntryPoint& entry) override;
  std::span<std::byte> variable(const std::string& symbol) override;
  void* native_handle() override { return module_.get(); }

 private:
  Owned<CUmodule, &Driver::cuModuleUnload> module_;
  std::string name_;
  DemandsBySymbol demands_;
};

}  // namespace kjit::detail
