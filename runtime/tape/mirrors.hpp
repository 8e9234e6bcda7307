#pragma once

#include "runtime/module/relocation.hpp"
#include "runtime/tape/regions.hpp"

namespace kjit::detail {

/// The gradient of each region, for one backward pass. It is the program's own where that fits, and
/// else a temporary, made at its first use.
class Mirrors {
 public:
  /// With `are_seeds`, the program's gradients are also those of what the work left.
  Mirrors(Regions& regions, bool are_seeds);

  /// The same view of the gradient. The tape must have met the array.
  Elements of(const Elements& array);

  /// Adds the temporaries to the program's gradients.
  void deliver();

 private:
  bool can_serve_itself(const Region& region) const;
  const Move& mirror_of(const Region& region);

  Regions* regions_;
  bool are_seeds_;
  std::map<const Region*, Move> made_;
};

}  // namespace kjit::detail
