#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kjit/target.hpp"

namespace kjit {

/// Whether a cubin for `architecture` runs on a GPU of `capability` (90 for 9.0). It does on later
/// GPUs of the same major version, but a Tegra shares no cubin with any other GPU.
bool takes_cubin(int capability, int architecture);

/// What to build for a GPU with a compiler that knows `supported`: a cubin that runs there, else
/// PTX. Nothing if the GPU is older than all of them.
std::optional<Target> best_target(int capability, std::span<const int> supported);

/// The same architecture as a cubin or as PTX: `sm_90a` for `compute_90a`.
Target as_kind(const Target& target, Target::Kind kind);

/// What to link for on a GPU, given the targets that its parts chose for it. `plain` is the GPU's
/// usual target. Code for an `a` or an `f` target can be linked only for such a target.
Target link_target(const Target& plain, std::span<const Target> parts);

/// Each once, in order.
std::vector<std::string> names_of(std::span<const Target> targets);

}  // namespace kjit
