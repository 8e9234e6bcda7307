#pragma once

#include "runtime/backend/cpu/simt/launch_state.hpp"

namespace kjit::detail {

/// Checks the bounds of the accesses that one block's threads make, and whether they race. The
/// kernel's own code settles the plainest: see the worker's cpu/harness/accesses.hpp.
class BlockChecks {
 public:
  struct Touch {
    unsigned local;
    std::uintptr_t address;
    std::uint64_t bytes;
    const simt::MemoryAccess* access;

    bool has(simt::MemoryAccess::Flags flag) const { return (access->flags & flag) != 0; }
  };

  /// The threads' stacks lie from `stacks` to `stacks_end`.
  BlockChecks(LaunchState& launch, const char* shared, const char* stacks, const char* stacks_end);
  void enter(std::uint64_t block);

  /// False once it has reported.
  bool check(const Touch& touch, simt::Origin origin);

  BlockOrder& order() { return order_; }
  simt::Watch& watch() { return watch_; }
  std::uint64_t plain_writes() const { return watch_.plain_writes; }

 private:
  bool is_in_shared(std::uintptr_t address) const {
    return address - shared_ < simt::shared_start + simt::most_shared_bytes;
  }
  std::uintptr_t start_of(const NamedArray& array) const {
    return array.begin + (array.is_shared ? shared_ : 0);
  }
  bool is_inside(const Touch& touch, const NamedArray& array) const;
  bool check_bounds(const Touch& touch, simt::Origin origin);
  /// For an address whose array is not known.
  bool check_stray(const Touch& touch);
  bool check_history(const Touch& touch);
  bool is_current(Trace trace, bool is_shared) const;
  /// With `records`, the access also goes into the cell.
  bool check_cell(Cell& cell, const Touch& touch, bool records, bool& is_written);

  // In reports.cpp. They give false.
  bool report_outside(const Touch& touch, const NamedArray& array);
  bool report_bad_access(const Touch& touch, const std::string& problem);
  bool report_unwritten(const Touch& touch);
  bool report_race(const Touch& touch, Trace other, bool other_writes);
  std::string describe_place(const Touch& touch) const;

  LaunchState* launch_;
  bool checks_bounds_;
  bool checks_races_;
  std::span<const NamedArray> arrays_;
  std::uintptr_t shared_;
  std::uintptr_t stacks_;
  std::uintptr_t stacks_bytes_;
  Shadow* shadow_;
  std::vector<simt::Extent> extents_;
  simt::Watch watch_;
  BlockOrder order_;
  std::uint64_t block_ = 0;
  /// Pages that are known to be there.
  std::array<std::uintptr_t, 256> mapped_{};
};

}  // namespace kjit::detail
