#pragma once

// The Python libraries that do the same work as kjit. Their side is in benchmarks/peers/.

#include "benchmarks/runner/report.hpp"

namespace bench {

/// In microseconds: by row, then by peer.
using PeerTimes = std::map<std::string, std::map<std::string, double>>;

/// Runs each peer that has rows in these suites, and notes its version or its failure in `report`.
PeerTimes run_peers(const std::vector<std::string>& suites, bool has_gpu, Report& report);

/// The row with the peers' times beside it, and with its baseline if that is a peer. A baseline
/// that a faster peer replaces is listed among the peers.
Result with_peers(Result row, const PeerTimes& times);

}  // namespace bench
