#pragma once

#include <cfenv>
#include <cstdint>

namespace kjit {

/// While one exists, its thread rounds to nearest, keeps subnormal numbers, and traps on nothing.
/// The thread's own mode comes back afterwards.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    if (is_known_to_be_set()) [[likely]]
      return;
    must_restore_ = std::fegetenv(&own_) == 0;
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (must_restore_) [[unlikely]]
      std::fesetenv(&own_);
  }

 private:
  /// On x86-64, saving and setting the whole mode takes as long as a small launch.
  static bool is_known_to_be_set() {
#ifdef __x86_64__
    constexpr std::uint32_t sse_flags = 0x3f;
    std::uint32_t sse = 0;
    std::uint16_t x87 = 0;  // The C library rounds by this one in places.
    asm volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(sse), "=m"(x87));
    return (sse & ~sse_flags) == 0x1f80 && x87 == 0x37f;
#else
    return false;
#endif
  }

  std::fenv_t own_;
  bool must_restore_ = false;
};

}  // namespace kjit
