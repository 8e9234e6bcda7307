#pragma once

// Which candidates a class of launches should run: from a bundle, from the cache, or by tuning.

#include "compiler/client/programs/tuning_store.hpp"
#include "runtime/tuning/contender.hpp"

namespace kjit::detail {

struct Decision {
  enum class Source : std::uint8_t {
    tuned,
    stored,
    /// Nothing is stored, and tuning was not possible.
    none,
  };

  Source source = Source::none;
  /// The best first. The others serve for a launch that it refuses, as its blocks do not divide the
  /// extent.
  std::vector<Space::Index> ranking;
  /// Its candidates and its time.
  TuningResult result{};
};

/// With no `stream`, it only looks.
Decision decide(ContenderMaker& maker, const TuningOptions& options, const TunedLaunch& launch,
                DeviceState& device, const Stream* stream);

TuningResult result_in(const TuningRecord& record);

}  // namespace kjit::detail
