#include "runtime/backend/cpu/ptx_variables.hpp"

#include "compiler/artifact/ptx/outline.hpp"
#include "runtime/backend/cpu/simt/mapping.hpp"
#include "support/fail.hpp"

namespace kjit::detail {
namespace {

class PtxVariables : public Library {
 public:
  explicit PtxVariables(const ptx::Outline& outline)
      : memory_(outline.variable_bytes + outline.variable_alignment, "its variables") {
    start_ = memory_.data() +
             (-reinterpret_cast<std::uintptr_t>(memory_.data()) % outline.variable_alignment);
    outline.initialise(start_);
    for (const auto& [name, variable] : outline.variables) {
      if (variable.offset)
        places_.emplace(name, std::span(start_ + *variable.offset, variable.bytes));
    }
  }

  std::unique_ptr<Function> function(const EntryPoint& entry) override {
    fail<LoadError>("{} has not been translated for the CPU", entry.signature.name);
  }

  std::span<std::byte> variable(const std::string& symbol) override {
    const auto found = places_.find(symbol);
    if (found == places_.end()) fail<LoadError>("the PTX gives the variable {} no memory", symbol);
    return found->second;
  }

  std::byte* all_variables() override { return start_; }
  void* native_handle() override { return nullptr; }

 private:
  Mapping memory_;
  std::byte* start_;
  std::map<std::string, std::span<std::byte>> places_;
};

}  // namespace

std::unique_ptr<Library> load_ptx_variables(const Artifact& artifact, const std::string& name) try {
  return std::make_unique<PtxVariables>(ptx::Outline(artifact.binary));
} catch (const LoadError& error) {
  fail<LoadError>("cannot load {} on the CPU: {}", name, error.what());
}

}  // namespace kjit::detail
