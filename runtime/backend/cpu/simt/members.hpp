#pragma once

#include <bit>
#include <cstddef>
#include <iterator>

namespace kjit::detail {

/// The numbers of the set bits, from the lowest: the lanes or the warps in a set.
class Members {
 public:
  using value_type = unsigned;
  using difference_type = std::ptrdiff_t;

  explicit Members(unsigned set = 0) : set_(set) {}

  Members begin() const { return *this; }
  static std::default_sentinel_t end() { return {}; }
  unsigned operator*() const { return static_cast<unsigned>(std::countr_zero(set_)); }
  Members& operator++() {
    set_ &= set_ - 1;
    return *this;
  }
  void operator++(int) { ++*this; }
  bool operator==(std::default_sentinel_t) const { return set_ == 0; }

 private:
  unsigned set_;
};

inline unsigned first_lanes(std::size_t count) { return count >= 32 ? ~0U : (1U << count) - 1; }

}  // namespace kjit::detail
