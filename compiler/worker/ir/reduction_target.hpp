#pragma once

#include "compiler/worker/ir/operation.hpp"

namespace kjit::ir {

/// What a call of the reducing variant's thread does. Each of a GPU's threads, and each part of a
/// launch on the CPU, begins once, runs any number of logical threads, and ends once. The CPU's
/// harness knows these numbers.
enum class Phase : std::uint8_t { run, begin, end };

/// One atomic in the kernel's code.
struct AtomicSite {
  enum class Spread : std::uint8_t {
    none,    ///< All threads have one address.
    slow,    ///< Neighbouring threads are likely to.
    scatter  ///< Each may have its own.
  };

  Operation operation;
  Spread spread;
  /// Only until it is deferred.
  Instruction* atomic;
};

/// The View of one Reduction.
struct ReductionTarget {
  struct Cell {
    std::uint64_t offset;
    Operation operation;
  };

  unsigned leaf;
  std::vector<AtomicSite> sites{};
  /// Its table is laid out as it is: these cells, again and again. Empty if it can have none.
  std::vector<Cell> cells{};
  std::uint64_t period = 0;
  /// Its place among the kernel's Reductions.
  unsigned number = 0;
};

}  // namespace kjit::ir
