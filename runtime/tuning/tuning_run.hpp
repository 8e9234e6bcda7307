#pragma once

#include "compiler/client/programs/tuning_store.hpp"
#include "runtime/tuning/contender.hpp"

namespace kjit::detail {

/// Tries the candidates for one launch on `stream`, which is not capturing, and answers `question`.
/// The caller's memory is as it was afterwards.
TuningRecord tune(ContenderMaker& maker, const TuningOptions& options, const TunedLaunch& launch,
                  const Stream& stream, Winner question);

}  // namespace kjit::detail
