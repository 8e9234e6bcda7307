#include "compiler/client/jobs/supported_targets.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/artifact/target.hpp"
#include "compiler/client/jobs/runners.hpp"
#include "compiler/client/toolkit/compilers.hpp"
#include "support/fail.hpp"
#include "support/shared_setting.hpp"

namespace kjit {
namespace {

[[noreturn]] void refuse_architecture(const std::string& wanted, const NvrtcDescription& nvrtc) {
  const Toolkit toolkit = find_toolkit();
  fail<CompileError>("NVRTC {} ({}) cannot compile for {}; it knows the architectures {}{}{}",
                     nvrtc.version, toolkit.paths.nvrtc, wanted,
                     fmt::join(nvrtc.architectures, ", "), toolkit.misfit.empty() ? "" : "\n",
                     toolkit.misfit);
}

}  // namespace

NvrtcDescription describe_nvrtc() {
  using Memo = SharedSetting<std::pair<Digest, NvrtcDescription>>;
  const Digest id = find_toolkit().nvrtc_id;
  if (auto [known, description] = Memo::get(); known == id) return description;
  auto description = decode<NvrtcDescription>(
      compiling_runner()
          .run_alone({.kind = Job::Kind::describe_nvrtc}, {"NVRTC's description"})
          .value()
          .result);
  Memo::set({id, description});
  return description;
}

Target target_for_capability(int capability) {
  const NvrtcDescription nvrtc = describe_nvrtc();
  if (const auto target = best_target(capability, nvrtc.architectures)) return *target;
  refuse_architecture(
      fmt::format("a GPU of compute capability {}.{}", capability / 10, capability % 10), nvrtc);
}

void check_supported(const Target& target) {
  if (!target.is_cuda()) return;
  const NvrtcDescription nvrtc = describe_nvrtc();
  if (std::ranges::count(nvrtc.architectures, target.architecture()) == 0)
    refuse_architecture(target.name(), nvrtc);
}

}  // namespace kjit
